// The source of every choice in a random test.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <random>
#include <span>
#include <vector>

namespace restride::testing {

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}
  /// Loaded dice, by which a fuzzer steers a test: choices are read from `script` for as long as it lasts.
  explicit Dice(std::span<const std::uint8_t> script) : script_(script) {}

  std::int64_t between(std::int64_t low, std::int64_t high) {
    const auto most = static_cast<std::uint64_t>(high - low);
    return low + static_cast<std::int64_t>(roll(most) % (most + 1));
  }
  std::int64_t any() { return static_cast<std::int64_t>(roll(UINT64_MAX)); }
  bool one_in(std::int64_t n) { return between(1, n) == 1; }
  template <class T>
  T pick(std::initializer_list<T> items) {
    return items.begin()[between(0, std::ssize(items) - 1)];
  }
  void shuffle(std::vector<std::size_t>& items) {
    if (script_.empty()) return std::shuffle(items.begin(), items.end(), engine_);
    for (std::int64_t i = std::ssize(items) - 1; i > 0; --i) std::swap(items[i], items[between(0, i)]);
  }
  void fill(std::byte* bytes, std::size_t count) {
    for (std::size_t i = 0; i < count; i += 8) {
      const std::uint64_t word = engine_();
      std::memcpy(bytes + i, &word, std::min<std::size_t>(8, count - i));
    }
  }

 private:
  /// Has at least as many bits as `most`.
  std::uint64_t roll(std::uint64_t most) {
    if (script_.empty()) return engine_();
    std::uint64_t value = 0;
    for (; most != 0 && !script_.empty(); most >>= 8, script_ = script_.subspan(1)) value = value << 8 | script_[0];
    return value;
  }

  std::mt19937_64 engine_;
  std::span<const std::uint8_t> script_;
};

}  // namespace restride::testing
