// Each thread slides one stretch of the dense bytes. Those nearest its neighbour would be overwritten before it got to
// them, so it saves them first; nothing moves farther than all the gaps together, which bounds how many they are.
#include <cstring>

#include "inplace/pass.hpp"
#include "plan/footprint.hpp"

namespace restride::inplace {
namespace {

class SlidePass {
 public:
  SlidePass(const Gather& gather, Direction direction, const Resources& resources)
      : gather_(gather), forward_(direction == Direction::forward), resources_(resources) {
    const std::int64_t farthest = gather.offset_of(gather.pieces - 1) + gather.piece_bytes - gather.bytes();
    workers_ = resources.workers(gather.bytes(), resources.scratch_bytes / farthest);
    stretch_bytes_ = plan::ceil_div(gather.bytes(), workers_);
    saved_bytes_ = workers_ == 1 ? 0 : std::min(farthest, stretch_bytes_);
  }

  [[nodiscard]] std::int64_t scratch_bytes() const noexcept { return workers_ * saved_bytes_; }

  void operator()(const Memory& memory) const {
    const auto run = [&](auto task) {
      cpu::parallel_for(workers_, [&](int worker) noexcept { task(stretch_of(worker, memory)); }, resources_.executor);
    };
    std::byte* const array = memory.array;
    if (forward_) {
      run([&](const Stretch& s) {
        for_each_run(s.end - s.saved, s.end, [&](std::int64_t dense, std::int64_t spread, std::int64_t bytes) {
          std::memcpy(s.store + (dense - (s.end - s.saved)), array + spread, bytes);
        });
      });
      run([&](const Stretch& s) {
        for_each_run(s.begin, s.end - s.saved, [&](std::int64_t dense, std::int64_t spread, std::int64_t bytes) {
          std::memmove(array + dense, array + spread, bytes);
        });
        std::memcpy(array + s.end - s.saved, s.store, s.saved);
      });
    } else {
      run([&](const Stretch& s) { std::memcpy(s.store, array + s.begin, s.saved); });
      run([&](const Stretch& s) {
        for_each_run(s.begin + s.saved, s.end, [&](std::int64_t dense, std::int64_t spread, std::int64_t bytes) {
          std::memmove(array + spread, array + dense, bytes);
        });
        for_each_run(s.begin, s.begin + s.saved, [&](std::int64_t dense, std::int64_t spread, std::int64_t bytes) {
          std::memcpy(array + spread, s.store + (dense - s.begin), bytes);
        });
      });
    }
  }

 private:
  /// A range of the dense bytes, of which `saved` go by way of `store`.
  struct Stretch {
    std::int64_t begin;
    std::int64_t end;
    std::int64_t saved;
    std::byte* store;
  };

  [[nodiscard]] Stretch stretch_of(int worker, const Memory& memory) const noexcept {
    const std::int64_t begin = std::min(worker * stretch_bytes_, gather_.bytes());
    const std::int64_t end = std::min(begin + stretch_bytes_, gather_.bytes());
    return {begin, end, std::min(saved_bytes_, end - begin), memory.scratch + worker * saved_bytes_};
  }

  /// Calls `move(dense offset, spread offset, bytes)` for the contiguous runs of a range of the dense bytes, in the
  /// order that reads each before it is overwritten.
  template <class Move>
  void for_each_run(std::int64_t begin, std::int64_t end, Move move) const noexcept {
    while (begin < end) {
      const std::int64_t piece = (forward_ ? begin : end - 1) / gather_.piece_bytes;
      const std::int64_t piece_begin = piece * gather_.piece_bytes;
      const std::int64_t first = std::max(begin, piece_begin);
      const std::int64_t last = std::min(end, piece_begin + gather_.piece_bytes);
      move(first, gather_.offset_of(piece) + first - piece_begin, last - first);
      if (forward_) {
        begin = last;
      } else {
        end = first;
      }
    }
  }

  Gather gather_;
  bool forward_;
  const Resources& resources_;
  int workers_;
  std::int64_t stretch_bytes_;
  std::int64_t saved_bytes_;
};

}  // namespace

Pass slide_pass(const Gather& gather, Direction direction, const Resources& resources) {
  const SlidePass pass(gather, direction, resources);
  return {pass.scratch_bytes(), pass};
}

}  // namespace restride::inplace
