// A cycle may hold most of the array, so threads cannot just take one each. Instead a few scattered chunks, the cuts,
// are saved first. That breaks every long cycle into paths from one cut to the next, which threads follow
// independently. The cycles that no cut fell on are short, and each goes to the thread that meets its lowest chunk.
#include <bit>
#include <cstring>
#include <utility>

#include "inplace/pass.hpp"
#include "plan/footprint.hpp"

namespace restride::inplace {
namespace {

using plan::ceil_div;

/// More cuts balance the threads better, and are more to copy twice.
constexpr std::int64_t kCutsPerWorker = 64;
/// How much of the next chunk is prefetched while one moves. The hardware's prefetcher takes over from there.
constexpr std::int64_t kPrefetchBytes = 1024;

/// `Gather::offset_of` in units of chunks, and without division: it runs at least once for every chunk.
class ChunkSources {
 public:
  explicit ChunkSources(const Gather& gather, std::int64_t parts) : first_(gather.first / gather.piece_bytes * parts) {
    if (parts > 1) add(parts, 1);
    for (auto axis = gather.axes.rbegin(); axis != gather.axes.rend(); ++axis) {
      add(axis->extent, axis->byte_stride / gather.piece_bytes * parts);
    }
  }

  std::int64_t operator()(std::int64_t chunk) const noexcept {
    std::int64_t source = first_;
    for (const Digit& digit : digits_) {
      // The estimate is the quotient, or one less.
      auto quotient = static_cast<std::int64_t>(
          static_cast<unsigned __int128>(digit.reciprocal) * static_cast<std::uint64_t>(chunk) >> 64);
      quotient += chunk - quotient * digit.extent >= digit.extent ? 1 : 0;
      source += (chunk - quotient * digit.extent) * digit.stride;
      chunk = quotient;
    }
    return source;
  }

 private:
  struct Digit {
    std::int64_t extent;
    std::int64_t stride;
    std::uint64_t reciprocal;
  };

  void add(std::int64_t extent, std::int64_t stride) {
    digits_.push_back({extent, stride, ~std::uint64_t{0} / extent});
  }

  std::int64_t first_;
  detail::SmallVector<Digit, 8> digits_;
};

/// A piece that is too long is divided into parts; here each of those is a chunk. Scratch holds a bit for each chunk
/// that has moved, and then a slot for each cut or worker.
class ChunkPass {
 public:
  ChunkPass(const Gather& gather, const Resources& resources)
      : resources_(resources),
        piece_bytes_(gather.piece_bytes),
        parts_(ceil_div(piece_bytes_, resources.tuning.most_chunk_bytes)),
        chunk_bytes_(ceil_div(piece_bytes_, parts_)),
        chunks_(gather.pieces * parts_),
        bitmap_bytes_(8 * ceil_div(chunks_, 64)),
        source_of_(gather, parts_) {
    const std::int64_t slots = (resources.scratch_bytes - bitmap_bytes_) / chunk_bytes_;
    workers_ = resources.workers(gather.bytes(), slots);
    if (workers_ == 1) return;
    const std::int64_t most_cuts = std::min({kCutsPerWorker * workers_, slots, ceil_div(chunks_, 4)});
    cut_spacing_bits_ = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(chunks_ / most_cuts)));
    cuts_ = chunks_ >> cut_spacing_bits_;
  }

  [[nodiscard]] std::int64_t scratch_bytes() const noexcept {
    return bitmap_bytes_ + std::max<std::int64_t>(cuts_, workers_) * chunk_bytes_;
  }

  void operator()(const Memory& memory) const {
    std::memset(memory.scratch, 0, bitmap_bytes_);
    for (std::int64_t i = 0; i < cuts_; ++i) save(cut(i), i, memory);
    resources_.share_out(workers_, cuts_, 1, [&](int, std::int64_t i) {
      follow(cut(i), memory, [&](std::int64_t chunk) {
        const std::int64_t block = chunk >> cut_spacing_bits_;
        return block < cuts_ && cut(block) == chunk ? slot(memory, block) : nullptr;
      });
    });
    const std::int64_t grain = ceil_div(resources_.tuning.bytes_per_thread, chunk_bytes_);
    resources_.share_out(workers_, chunks_, grain, [&](int worker, std::int64_t start) {
      if (has_moved(start, memory) || !leads_cycle(start)) return;
      prefetch(source_of_(start), memory);
      save(start, worker, memory);
      follow(start, memory, [&](std::int64_t chunk) { return chunk == start ? slot(memory, worker) : nullptr; });
    });
  }

 private:
  /// One in each block of chunks, at a place that follows no pattern a permutation of axes could share.
  [[nodiscard]] std::int64_t cut(std::int64_t block) const noexcept {
    constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
    const std::uint64_t hash = static_cast<std::uint64_t>(block * block + 1) * kGoldenRatio;
    return (block << cut_spacing_bits_) + static_cast<std::int64_t>(hash >> (64 - cut_spacing_bits_));
  }

  /// Whether a chunk has to move, and is the lowest of its cycle.
  [[nodiscard]] bool leads_cycle(std::int64_t start) const noexcept {
    std::int64_t chunk = source_of_(start);
    if (chunk == start) return false;
    while (chunk > start) chunk = source_of_(chunk);
    return chunk == start;
  }

  /// Fills `hole` from its source, and that from its own, until a source for which `saved` gives a copy.
  template <class Saved>
  void follow(std::int64_t hole, const Memory& memory, Saved saved) const noexcept {
    const std::int64_t bytes = size_of(hole);
    for (std::int64_t source = source_of_(hole);;) {
      word_of(hole, memory).fetch_or(bit_of(hole), std::memory_order_relaxed);
      if (const std::byte* const last = saved(source)) {
        std::memcpy(address(hole, memory), last, bytes);
        return;
      }
      const std::int64_t next = source_of_(source);
      prefetch(next, memory);
      std::memcpy(address(hole, memory), address(source, memory), bytes);
      hole = std::exchange(source, next);
    }
  }

  /// Parts differ in size by a byte at most.
  [[nodiscard]] std::int64_t offset_of(std::int64_t chunk) const noexcept {
    if (parts_ == 1) return chunk * piece_bytes_;
    const std::int64_t part = chunk % parts_;
    return chunk / parts_ * piece_bytes_ + piece_bytes_ / parts_ * part + std::min(part, piece_bytes_ % parts_);
  }
  [[nodiscard]] std::int64_t size_of(std::int64_t chunk) const noexcept {
    return offset_of(chunk + 1) - offset_of(chunk);
  }
  [[nodiscard]] std::byte* address(std::int64_t chunk, const Memory& memory) const noexcept {
    return memory.array + offset_of(chunk);
  }
  [[nodiscard]] std::byte* slot(const Memory& memory, std::int64_t index) const noexcept {
    return memory.scratch + bitmap_bytes_ + index * chunk_bytes_;
  }

  void save(std::int64_t chunk, std::int64_t slot_index, const Memory& memory) const noexcept {
    std::memcpy(slot(memory, slot_index), address(chunk, memory), size_of(chunk));
  }

  [[gnu::always_inline]] void prefetch(std::int64_t chunk, const Memory& memory) const noexcept {
    const std::byte* const first = address(chunk, memory);
    const std::int64_t bytes = std::min(chunk_bytes_, kPrefetchBytes);
    for (std::int64_t at = 0; at < bytes; at += plan::kLineBytes) __builtin_prefetch(first + at);
    __builtin_prefetch(first + bytes - 1);
  }

  static std::atomic_ref<std::uint64_t> word_of(std::int64_t chunk, const Memory& memory) noexcept {
    return std::atomic_ref(reinterpret_cast<std::uint64_t*>(memory.scratch)[chunk >> 6]);
  }
  static std::uint64_t bit_of(std::int64_t chunk) noexcept { return std::uint64_t{1} << (chunk & 63); }
  static bool has_moved(std::int64_t chunk, const Memory& memory) noexcept {
    return (word_of(chunk, memory).load(std::memory_order_relaxed) & bit_of(chunk)) != 0;
  }

  const Resources& resources_;
  std::int64_t piece_bytes_;
  std::int64_t parts_;
  std::int64_t chunk_bytes_;
  std::int64_t chunks_;
  std::int64_t bitmap_bytes_;
  ChunkSources source_of_;
  int workers_ = 1;
  int cut_spacing_bits_ = 1;
  std::int64_t cuts_ = 0;
};

}  // namespace

Pass chunk_pass(const Gather& gather, const Resources& resources) {
  const ChunkPass pass(gather, resources);
  return {pass.scratch_bytes(), pass};
}

}  // namespace restride::inplace
