#include "recent_copies.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <variant>

#include "cpu/repeated_copy.hpp"
#include "job.hpp"
#include "per_thread.hpp"
#include "restride/restride.hpp"

namespace restride {
namespace {

constexpr std::size_t kRecentCopies = 4;

int count_threads(const CopyOptions& options) { return options.threads != 0 ? options.threads : get_num_threads(); }

/// Another thread may change the default at any time.
CopyOptions with_threads(CopyOptions options, int threads) {
  options.threads = threads;
  return options;
}

bool are_alike(const TensorView& a, const TensorView& b) noexcept {
  // With a predicate these stay loops, which are quicker than calls of memcmp.
  const auto equal = [](const auto& x, const auto& y) {
    return std::ranges::equal(x, y, [](std::int64_t i, std::int64_t j) { return i == j; });
  };
  return equal(a.byte_strides(), b.byte_strides()) && equal(a.shape(), b.shape()) && a.dtype() == b.dtype();
}

bool are_alike(const Coefficient& a, const Coefficient& b) noexcept {
  const auto* const view = std::get_if<TensorView>(&a);
  return a.index() == b.index() && (view == nullptr || are_alike(*view, *std::get_if<TensorView>(&b)));
}

class RecentCopy {
 public:
  RecentCopy(const TensorView& src, const TensorView& dst, const CopyOptions& options, const cpu::Tuning& tuning)
      : src_(src),
        dst_(dst),
        scale_(options.scale),
        shift_(options.shift),
        threads_(count_threads(options)),
        saturates_(options.saturate),
        job_(src, dst, with_threads(options, threads_), tuning),
        repeated_(job_.problem, job_.schedule, tuning) {}

  [[nodiscard]] bool serves(const TensorView& src, const TensorView& dst, const CopyOptions& options) const {
    return are_alike(src, src_) && are_alike(dst, dst_) && are_alike(options.scale, scale_) &&
           are_alike(options.shift, shift_) && count_threads(options) == threads_ && options.saturate == saturates_;
  }

  [[nodiscard]] bool spans_meet(const plan::Pointers& pointers) const noexcept {
    return job_.problem.spans_meet(pointers);
  }

  void run(const plan::Pointers& pointers, const CopyOptions& options) { repeated_.run(pointers, options); }

 private:
  /// Their addresses and values are of no account.
  TensorView src_;
  TensorView dst_;
  Coefficient scale_;
  Coefficient shift_;
  int threads_;
  bool saturates_;
  Job job_;
  cpu::RepeatedCopy repeated_;
};

class RecentCopies {
 public:
  RecentCopies() noexcept {}  // NOLINT(modernize-use-equals-default): that would have all its room zeroed

  /// A new one takes the place of the oldest.
  RecentCopy& find(const TensorView& src, const TensorView& dst, const CopyOptions& options,
                   const cpu::Tuning& tuning) {
    for (std::optional<RecentCopy>& copy : copies_) {
      if (copy && copy->serves(src, dst, options)) return *copy;
    }
    return copies_[made_++ % kRecentCopies].emplace(src, dst, options, tuning);
  }

 private:
  std::array<std::optional<RecentCopy>, kRecentCopies> copies_;
  std::size_t made_ = 0;
};

bool is_at_hand(const TensorView& view) noexcept { return view.device().is_cpu() && view.data() != nullptr; }

bool is_ordinary(const Coefficient& coefficient, const TensorView& dst) {
  const auto* const view = std::get_if<TensorView>(&coefficient);
  return view == nullptr || (is_at_hand(*view) && !may_overlap(*view, dst));
}

/// Whether a plan's own checks are all that the copy needs, if the spans of its operands do not meet. A caller's
/// executor or allocator might copy something else meanwhile, and so replace a plan that is in use.
bool is_ordinary(const TensorView& src, const TensorView& dst, const CopyOptions& options) {
  return is_at_hand(src) && is_at_hand(dst) && !dst.readonly() && takes_own_resources(options) &&
         is_ordinary(options.scale, dst) && is_ordinary(options.shift, dst);
}

}  // namespace

bool try_recent_copy(const TensorView& src, const TensorView& dst, const CopyOptions& options,
                     const cpu::Tuning& tuning) {
  if (!is_worth_keeping(src, dst, tuning) || !is_ordinary(src, dst, options)) return false;

  RecentCopy& copy = per_thread<RecentCopies>().find(src, dst, options, tuning);
  const plan::Pointers pointers = plan::make_pointers(src.data(), dst.data(), options);
  if (copy.spans_meet(pointers)) return false;
  copy.run(pointers, options);
  return true;
}

}  // namespace restride
