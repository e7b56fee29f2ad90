// Transpositions whose rows on one side are shorter than a lane.
#include "cpu/copy_checks.hpp"
#include "cpu/kernel_tables.hpp"
#include "cpu/move.hpp"
#include "cpu/processors.hpp"

namespace restride::testing {
namespace {

// The short rows lie in an order that no pitch describes. Both operands have gaps, and end against fences.
TEST_P(Engine, TransposesShortRowsOfEveryLengthInPartialBlocks) {
  const bool has_line_vectors = cpu::move_kernels(GetParam()).has_line_vectors;
  for (const std::int64_t width : {1, 2}) {
    for (std::int64_t across = 2; across * width < cpu::kLaneBytes; ++across) {
      for (const bool splits : {false, true}) {
        Coverage coverage{"in partial blocks"};
        for (std::uint64_t seed = 0; seed < 30; ++seed) {
          Dice dice(seed * 100 + across);
          const Shape shape{across, dice.between(2, 7), dice.between(4, 15), dice.between(2, 5)};
          const std::int64_t row = across * width + dice.pick({1, 20, 70});
          const Strides short_rows{width, row * shape[2], row, row * shape[2] * shape[1] + 3};
          const std::int64_t long_row = width * shape[1] * shape[2] + dice.pick({1, 70});
          const Strides long_rows{long_row * dice.pick({1, -1}), width, width * shape[1], long_row * across + 3};
          const auto view = [&](bool has_short_rows) {
            return TensorView::from_byte_strides(nullptr, DType::opaque(width), shape,
                                                 has_short_rows ? short_rows : long_rows);
          };
          cpu::Tuning tuning = cpu::tune(GetParam(), kProcessors[seed % kProcessors.size()]);
          tuning.most_gathered_pieces = 0;
          ASSERT_NO_FATAL_FAILURE(check_copy(dice, view(splits), view(!splits), tuning, {&coverage}))
              << "seed " << seed;
        }
        SCOPED_TRACE(detail::concat(across, " of ", width, " bytes, ", splits ? "split" : "merged"));
        if (across >= (has_line_vectors ? 7 : cpu::kLeastPartialRow)) coverage.expect_each(10);
      }
    }
  }
}

// No axis is long enough for a pivot.
TEST_P(Engine, TakesPartialBlocksForTilesOfShortAxes) {
  Coverage coverage{"in partial blocks"};
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    Dice dice(seed);
    const auto side = [&] { return dice.between(7, 15); };
    const Shape shape{side(), side(), side(), side(), dice.between(1, 6)};
    const TensorView src = view_in_order(dice, DType::uint8, shape, {0, 1, 2, 3, 4}, 0);
    const auto order = dice.pick<std::vector<std::size_t>>({{2, 1, 3, 0, 4}, {3, 0, 1, 4, 2}, {1, 2, 0, 3, 4}});
    const TensorView dst = view_in_order(dice, src.dtype(), shape, order, 0);
    ASSERT_NO_FATAL_FAILURE(check_copy(dice, src, dst, tuning_for_memory(dice, GetParam()), {&coverage}))
        << "seed " << seed;
  }
  coverage.expect_each(10);
}

}  // namespace
}  // namespace restride::testing
