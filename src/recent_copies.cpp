#include "recent_copies.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>
#include <variant>

#include "cpu/buffer.hpp"
#include "cpu/engine.hpp"
#include "cpu/prepared_copy.hpp"
#include "job.hpp"
#include "per_thread.hpp"
#include "restride/restride.hpp"

namespace restride {
namespace {

constexpr std::size_t kRecentCopies = 4;

/// A copy that needs more scratch than this spends little of its time on its tables.
constexpr std::int64_t kMostKeptScratch = 128 << 10;

/// All that a plan takes from the options.
struct Settings {
  explicit Settings(const CopyOptions& options)
      : threads(options.threads != 0 ? options.threads : get_num_threads()),
        saturates(options.saturate),
        scales(std::holds_alternative<double>(options.scale)),
        shifts(std::holds_alternative<double>(options.shift)) {}

  bool operator==(const Settings&) const = default;

  int threads;
  bool saturates;
  bool scales;
  bool shifts;
};

bool are_alike(const TensorView& a, const TensorView& b) noexcept {
  // With a predicate these stay loops, which are quicker than calls of memcmp.
  const auto equal = [](const auto& x, const auto& y) {
    return std::ranges::equal(x, y, [](std::int64_t i, std::int64_t j) { return i == j; });
  };
  return equal(a.byte_strides(), b.byte_strides()) && equal(a.shape(), b.shape()) && a.dtype() == b.dtype();
}

class RecentCopy {
 public:
  RecentCopy(const TensorView& src, const TensorView& dst, const CopyOptions& options, const cpu::Tuning& tuning)
      : src_(src), dst_(dst), settings_(options), job_(src, dst, options, tuning) {}

  [[nodiscard]] bool serves(const TensorView& src, const TensorView& dst, Settings settings) const noexcept {
    return are_alike(src, src_) && are_alike(dst, dst_) && settings == settings_;
  }

  [[nodiscard]] bool spans_meet(const plan::Pointers& pointers) const noexcept {
    return job_.problem.spans_meet(pointers);
  }

  void run(const plan::Pointers& pointers, const CopyOptions& options) {
    // The first run takes the thread's own scratch, which is likelier to be in the cache.
    if (std::exchange(has_run_, true) && !prepared_) prepare(pointers);
    if (prepared_) return (*prepared_)(pointers);
    cpu::run(job_.problem, job_.schedule, pointers, options);
  }

 private:
  void prepare(const plan::Pointers& pointers) {
    if (!cpu::PreparedCopy::can_repeat(job_.problem, job_.schedule)) return;
    const std::int64_t bytes = cpu::scratch_bytes(job_.problem, job_.schedule);
    if (bytes > kMostKeptScratch) return;
    scratch_ = cpu::Buffer(bytes, nullptr);
    prepared_.emplace(job_.problem, job_.schedule, pointers, scratch_.data());
  }

  /// Their addresses are of no account.
  TensorView src_;
  TensorView dst_;
  Settings settings_;
  Job job_;
  bool has_run_ = false;
  cpu::Buffer scratch_;
  std::optional<cpu::PreparedCopy> prepared_;
};

class RecentCopies {
 public:
  RecentCopies() noexcept {}  // NOLINT(modernize-use-equals-default): that would have all its room zeroed

  /// A new one takes the place of the oldest.
  RecentCopy& find(const TensorView& src, const TensorView& dst, const CopyOptions& options,
                   const cpu::Tuning& tuning) {
    const Settings settings(options);
    for (std::optional<RecentCopy>& copy : copies_) {
      if (copy && copy->serves(src, dst, settings)) return *copy;
    }
    return copies_[made_++ % kRecentCopies].emplace(src, dst, options, tuning);
  }

 private:
  std::array<std::optional<RecentCopy>, kRecentCopies> copies_;
  std::size_t made_ = 0;
};

/// Whether a plan's own checks are all that the copy needs, but for overlap. A caller's executor or allocator might
/// copy something else meanwhile, and so replace a plan that is in use.
bool is_ordinary(const TensorView& src, const TensorView& dst, const CopyOptions& options) noexcept {
  return src.device().is_cpu() && dst.device().is_cpu() && src.data() != nullptr && dst.data() != nullptr &&
         !dst.readonly() && !options.executor && options.memory == nullptr &&
         !std::holds_alternative<TensorView>(options.scale) && !std::holds_alternative<TensorView>(options.shift);
}

}  // namespace

bool try_recent_copy(const TensorView& src, const TensorView& dst, const CopyOptions& options,
                     const cpu::Tuning& tuning) {
  // The smallest have no tables to keep, and allocate nothing.
  const std::int64_t least = src.dtype() == dst.dtype() ? tuning.most_gathered_pieces : 0;
  if (dst.size() <= least || !is_ordinary(src, dst, options)) return false;

  RecentCopy& copy = per_thread<RecentCopies>().find(src, dst, options, tuning);
  const plan::Pointers pointers = plan::make_pointers(src.data(), dst.data(), options);
  if (copy.spans_meet(pointers)) return false;
  copy.run(pointers, options);
  return true;
}

}  // namespace restride
