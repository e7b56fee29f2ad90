// Random views on fenced memory, random tunings, and the plain loop that the engine is compared with.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory_resource>
#include <numeric>
#include <stdexcept>
#include <vector>

#include "cpu/processors.hpp"
#include "cpu/tuning.hpp"
#include "plan/footprint.hpp"
#include "restride/tensor_view.hpp"
#include "support/dice.hpp"

namespace restride::testing {

/// Random bytes between two pages that fault when touched.
class FencedMemory {
 public:
  FencedMemory(std::int64_t least_bytes, Dice& dice)
      : page_(static_cast<std::size_t>(getpagesize())),
        size_((static_cast<std::size_t>(least_bytes) / page_ + 1) * page_),
        mapping_(
            static_cast<std::byte*>(mmap(nullptr, size_ + 2 * page_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {
    if (mprotect(begin(), size_, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
    dice.fill(begin(), size_);
  }
  FencedMemory(const FencedMemory&) = delete;
  ~FencedMemory() { munmap(mapping_, size_ + 2 * page_); }

  [[nodiscard]] std::byte* begin() const { return mapping_ + page_; }
  [[nodiscard]] std::byte* end() const { return begin() + size_; }

  /// Puts a view's span against either fence, or a few bytes off the first.
  [[nodiscard]] TensorView place(const TensorView& view, Dice& dice) const {
    const Bounds bounds = view.byte_bounds();
    const std::int64_t slack = static_cast<std::int64_t>(size_) - (bounds.end - bounds.begin);
    const auto skipped = dice.pick<std::int64_t>({0, slack, std::min(slack, dice.between(1, 64))});
    return TensorView::from_byte_strides(begin() + skipped - bounds.begin, view.dtype(), view.shape(),
                                         view.byte_strides());
  }

 private:
  std::size_t page_;
  std::size_t size_;
  std::byte* mapping_;
};

inline std::int64_t span_bytes(const TensorView& view) { return view.byte_bounds().end - view.byte_bounds().begin; }

/// Two layouts, each placed in memory of its own.
struct FencedOperands {
  FencedOperands(const TensorView& src_layout, const TensorView& dst_layout, Dice& dice)
      : src_memory(span_bytes(src_layout), dice),
        dst_memory(span_bytes(dst_layout), dice),
        src(src_memory.place(src_layout, dice)),
        dst(dst_memory.place(dst_layout, dice)) {}

  FencedMemory src_memory;
  FencedMemory dst_memory;
  TensorView src;
  TensorView dst;
};

/// Checks that nothing is written just past a block, and counts the blocks.
class CanaryResource : public std::pmr::memory_resource {
 public:
  int allocations = 0;

 private:
  static constexpr std::size_t kCanaryBytes = 4096;

  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    ++allocations;
    return std::memset(std::pmr::new_delete_resource()->allocate(bytes + kCanaryBytes, alignment), 0x5A,
                       bytes + kCanaryBytes);
  }
  void do_deallocate(void* block, std::size_t bytes, std::size_t alignment) override {
    const char* const canary = static_cast<char*>(block) + bytes;
    if (std::count(canary, canary + kCanaryBytes, 0x5A) != kCanaryBytes) throw std::logic_error("scratch overran");
    std::pmr::new_delete_resource()->deallocate(block, bytes + kCanaryBytes, alignment);
  }
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

/// Mixes the extents that matter: channels, vector lengths and their neighbours, and long ones.
inline Shape random_shape(Dice& dice, std::int64_t most_elements) {
  Shape shape;
  const std::int64_t rank = dice.one_in(8) ? dice.between(0, 16) : dice.between(1, 4);
  for (std::int64_t room = most_elements; std::ssize(shape) < rank; room /= shape.back()) {
    const std::int64_t wanted = rank > 4 ? dice.between(1, 3)
                                         : dice.pick({dice.between(1, 5), dice.between(6, 40), dice.between(41, 700),
                                                      (std::int64_t{8} << dice.between(0, 4)) + dice.between(-1, 1)});
    shape.push_back(std::min(wanted, room));
  }
  if (dice.one_in(2)) std::reverse(shape.begin(), shape.end());
  return shape;
}

/// With no address. Permuted, padded, stepped and flipped; an input may also broadcast, or overlap itself.
inline TensorView random_view(Dice& dice, DType dtype, const Shape& shape, bool is_input) {
  std::vector<std::size_t> order(shape.size());
  std::iota(order.rbegin(), order.rend(), 0);
  if (!dice.one_in(3)) dice.shuffle(order);
  const bool plain = dice.one_in(is_input ? 3 : 2);
  Strides strides(shape);
  std::int64_t stride = dtype.size();
  for (const std::size_t axis : order) {
    if (!plain && stride < 50'000) {
      if (dice.one_in(6)) stride *= dice.between(2, 3);
      if (dice.one_in(6)) stride += dice.between(1, 9) * (dice.one_in(3) ? 1 : dtype.size());
    }
    strides[axis] = !plain && dice.one_in(4) ? -stride : stride;
    if (!plain && is_input && dice.one_in(8)) {
      strides[axis] = dice.one_in(4) ? dtype.size() : 0;
    } else {
      stride *= shape[axis];
    }
  }
  return TensorView::from_byte_strides(nullptr, dtype, shape, strides);
}

/// Dense but for some padding, with its axes in `order`, fastest first, and some of them flipped. Each cell
/// along axis 0 is followed by `gap` bytes.
inline TensorView view_in_order(Dice& dice, DType dtype, const Shape& shape, const std::vector<std::size_t>& order,
                                std::int64_t gap) {
  Strides strides(shape.size(), 0);
  std::int64_t stride = dtype.size();
  for (const std::size_t axis : order) {
    strides[axis] = axis != 0 && dice.one_in(6) ? -stride : stride;
    stride = stride * shape[axis] + (axis == 0 ? gap : 0);
    if (axis != 0 && dice.one_in(4)) stride = plan::round_up(stride, dice.pick({1, 7, 64, 64, 1024, 8192}));
  }
  return TensorView::from_byte_strides(nullptr, dtype, shape, strides);
}

/// Mostly, one under which a small copy is tiled, threaded, prefetched or streamed as a large one would be.
inline cpu::Tuning random_tuning(Dice& dice, cpu::Isa isa) {
  cpu::Tuning tuning = cpu::tune(isa, kProcessors[dice.between(0, kProcessors.size() - 1)]);
  if (dice.one_in(8)) return tuning;
  tuning.most_gathered_pieces = 0;
  tuning.most_short_conversions = 9999;
  if (!dice.one_in(10)) tuning.untiled_bytes = 0;
  tuning.bytes_per_thread = 1;
  tuning.prefetch_bytes = dice.one_in(4) ? tuning.prefetch_bytes : 0;
  tuning.sure_l3_bytes = 0;
  tuning.ragged_stream_bytes = 0;
  tuning.follows_strides = false;
  tuning.near_l3_bytes = dice.pick({0, 0, 0, 1 << 20});
  tuning.stream_bytes = dice.one_in(3) ? tuning.stream_bytes : 0;
  tuning.thread_strip_bytes = dice.one_in(2) ? tuning.thread_strip_bytes : 0;
  tuning.stream_row_bytes = dice.pick({0, 64});
  tuning.stream_plane_bytes = dice.pick({0, 9999});
  tuning.streams_only_from_planes = false;
  tuning.most_threads_storing_plainly = 0;
  tuning.unstaged.traffic = tuning.unstaged.sequential_traffic = dice.one_in(4) ? 0 : INT64_MAX;
  tuning.unstaged.shared_traffic = tuning.unstaged.widening_traffic = 0;
  tuning.unstaged.least_wide_cell = 0;
  tuning.unstaged.least_joined_run = tuning.unstaged.least_run = dice.pick({0, 256});
  tuning.unstaged.least_pieced_row = tuning.unstaged.least_run;
  tuning.unstaged.least_sweep = 300;
  tuning.strips.avoids_staging = dice.one_in(2);
  tuning.strips.relayed_bytes = dice.pick({0, 200'000});
  tuning.strips.exchanged = {};
  tuning.fits_moves_in_page = dice.one_in(2);
  tuning.cached_strip_bytes = dice.one_in(2) ? 0 : INT64_MAX;
  tuning.plain_strip_bytes = tuning.least_cached_row = tuning.least_cached_cell = 0;
  tuning.relays_shared_columns = true;
  tuning.strips.widest_widened = INT64_MAX;
  tuning.untiled_traffic = tuning.untiled_row_traffic = tuning.lone_untiled_traffic = dice.one_in(12) ? 1 << 18 : 0;
  tuning.widest_lengthened = dice.one_in(6) ? INT64_MAX : 0;
  tuning.moves.squares = {dice.one_in(2), dice.pick({1, 2, 4}), dice.pick({64, 256}), dice.pick({8, 99}),
                          dice.pick({0, 12})};
  tuning.moves.takes_bands = tuning.limits_streamed_runs = tuning.moves.squares.is_always;
  tuning.moves.least_libc_row = 1000;
  tuning.moves.streams_parts = tuning.strips.streams_parts = tuning.moves.takes_bands;
  if (tuning.lane_strips) tuning.lane_strips->least_row = tuning.lane_strips->least_column = 0;
  if (dice.one_in(3)) return tuning;
  tuning.unstaged.wide = {dice.between(1, 40'000), dice.between(1000, 4000)};
  tuning.unstaged.columns = {dice.between(1, 600), dice.between(100, 1000), dice.between(0, 20'000)};
  tuning.unstaged.outlet = {dice.between(1, 2000), dice.between(200, 2000), 0, dice.between(0, 9000),
                            dice.between(0, 20'000)};
  for (plan::TileGoals* goals : {&tuning.cached, &tuning.streamed}) {
    *goals = {dice.between(1, 200), dice.between(1, 200), dice.between(0, 2000), dice.between(0, 1000),
              dice.between(0, 20'000)};
  }
  tuning.plain_pump_step = tuning.streamed_pump_step = tuning.uncached_pump_step = dice.between(1, 1000);
  const auto size = [&] {
    return cpu::StripSize{dice.between(1, 400), dice.between(1, 400), dice.between(1, 200), dice.between(1, 20'000)};
  };
  tuning.strips = {.src_run = dice.between(1, 500),
                   .short_src_run = dice.between(1, 100),
                   .least_read = dice.pick({0, 0, 4000}),
                   .joined_columns = tuning.strips.joined_columns / 16,
                   .prefetched = size(),
                   .banded = size(),
                   .narrowed = size(),
                   .stepped = size(),
                   .most_stored_span = tuning.moves.streams_parts ? 0 : INT64_MAX,
                   .streamed_apart = {.dst_run = 300, .rows = 100, .bytes = 9000},
                   .least_row = dice.pick({0, 0, 9999}),
                   .least_wrapped_row = dice.pick({128, 256}),
                   .avoids_staging = dice.one_in(2),
                   .relayed_bytes = dice.pick<std::int64_t>({0, dice.between(1, 200'000)}),
                   .widest_banded = {dice.pick({1, 2}), dice.pick({0, 4, 16})},
                   .widest_crowded = {dice.pick({1, 2}), dice.pick({0, 4, 16})},
                   .least_banded_pitch = dice.pick({0, 99'999}),
                   .l2_way_bytes = dice.pick({1, 65'536}),
                   .l2_crowding_rows = dice.pick({2, 2, 9999}),
                   .piece = dice.between(1, 300),
                   .turn = dice.between(1, 2000),
                   .lead = dice.between(0, 5000),
                   .most_rows_abreast = dice.pick({0, 8, 16}),
                   .minds_slices = tuning.moves.minds_slices,
                   .streams_parts = tuning.moves.streams_parts,
                   .prefetches = tuning.moves.prefetches};
  return tuning;
}

/// One under which any copy is taken to outgrow the caches.
inline cpu::Tuning tuning_for_memory(Dice& dice, cpu::Isa isa) {
  cpu::Tuning tuning = random_tuning(dice, isa);
  tuning.untiled_traffic = tuning.untiled_row_traffic = tuning.lone_untiled_traffic = 0;
  tuning.untiled_bytes = tuning.prefetch_bytes = tuning.near_l3_bytes = tuning.stream_bytes = 0;
  tuning.ragged_stream_bytes = tuning.plain_strip_bytes = tuning.least_cached_row = 0;
  tuning.unstaged.shared_traffic = tuning.unstaged.widening_traffic = 0;
  tuning.follows_strides = false;
  tuning.bytes_per_thread = 1;
  tuning.strips.least_row = 0;
  return tuning;
}

/// Calls `visit(address...)` with each element of views of one shape.
template <class Visit, class... Views>
void for_each_element(const Shape& shape, const Visit& visit, const Views&... views) {
  std::vector<std::int64_t> index(shape.size());
  const auto address = [&](const TensorView& view) {
    return static_cast<std::byte*>(view.data()) +
           std::inner_product(index.begin(), index.end(), view.byte_strides().begin(), std::int64_t{0});
  };
  for (std::int64_t left = std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies()); left > 0;
       --left) {
    visit(address(views)...);
    for (std::size_t axis = shape.size(); axis-- > 0 && ++index[axis] == shape[axis];) index[axis] = 0;
  }
}

}  // namespace restride::testing
