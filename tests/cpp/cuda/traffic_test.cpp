// How well the kernels use global and shared memory on the scoreboard's shapes.
#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <utility>

#include "cuda/emulator.hpp"
#include "cuda/engine.hpp"
#include "cuda/memory.hpp"
#include "restride/restride.hpp"

namespace restride::testing {
namespace {

/// A case shrinks until it has no more than this on its wider side: a few of the largest tiles. A matrix has no other
/// axes to lose, and needs more for its edges not to outweigh its middle.
constexpr std::int64_t kMostBytes = 150'000;
constexpr std::int64_t kMostMatrixBytes = 450'000;

struct Case {
  std::string family;
  std::string name;
  DType from;
  DType to;
  Shape shape;
  std::vector<std::string> index;
  Dims axes;

  [[nodiscard]] Layout source() const;
};

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream in(text == "-" ? "" : text);
  for (std::string part; std::getline(in, part, separator);) parts.push_back(part);
  return parts;
}

Dims numbers(const std::string& text) {
  Dims result;
  for (const std::string& part : split(text, ',')) result.push_back(std::stoll(part));
  return result;
}

Layout Case::source() const {
  Layout layout = Layout::contiguous(shape);
  for (int axis = 0; axis < std::ssize(index); ++axis) {
    const std::vector<std::string> parts = split(index[axis], ':');
    const auto part = [&](std::size_t i) {
      return i < parts.size() && !parts[i].empty() ? std::optional<std::int64_t>(std::stoll(parts[i])) : std::nullopt;
    };
    layout = layout.slice(axis, part(0), part(1), part(2).value_or(1));
  }
  return axes.empty() ? layout : layout.permute(axes);
}

/// Keeps each extent's remainder by 32, and so every alignment, for as long as it can.
void scale_down(Case& c) {
  const auto rank = static_cast<int>(c.shape.size());
  // The fastest axis of either side shrinks last, as only those set the length of runs.
  const auto slack = [&](int axis) {
    const bool fastest = axis == rank - 1 || (!c.axes.empty() && axis == c.axes.back());
    return fastest ? c.shape[axis] / 128 : c.shape[axis] - (c.index.empty() ? 1 : 3);
  };
  while (c.source().size() * std::max(c.from.size(), c.to.size()) >
         (c.family == "matrix" ? kMostMatrixBytes : kMostBytes)) {
    int axis = 0;
    for (int other = 1; other < rank; ++other) axis = slack(other) > slack(axis) ? other : axis;
    if (slack(axis) == 0) return;
    std::int64_t& extent = c.shape[axis];
    extent -= extent >= 128 ? extent / 128 * 32 : (extent + 3) / 4;
  }
}

std::vector<Case> read_cases() {
  std::vector<Case> cases;
  std::ifstream file(RESTRIDE_SCOREBOARD_CASES);
  for (std::string line; std::getline(file, line);) {
    const std::vector<std::string> cells = split(line, '\t');
    if (cells.size() < 7 || cells[0] == "family" || cells[0] == "small") continue;
    const DType from = DType::parse(cells[2]);
    cases.push_back({cells[0], cells[1], from, cells[6] == "-" ? from : DType::parse(cells[6]), numbers(cells[3]),
                     split(cells[4], ','), numbers(cells[5])});
  }
  return cases;
}

struct Usage {
  /// The tensors' bytes, over those of the sectors touched.
  double by_block;
  double by_warp;
  /// Passes of shared memory, over those needed without conflicts.
  double conflicts;
};

/// `share` is the part of the case that made the traffic.
Usage usage_of(const Case& c, const emulator::Traffic& traffic, double share = 1) {
  const auto bytes = static_cast<double>(c.source().size() * (c.from.size() + c.to.size()));
  const double sectors = share * bytes / cuda::kSectorBytes;
  const auto ratio = [](double a, std::int64_t b) { return b == 0 ? 1 : a / static_cast<double>(b); };
  return {ratio(sectors, traffic.sectors_by_block), ratio(sectors, traffic.sectors_by_warp),
          ratio(static_cast<double>(traffic.shared_passes), traffic.least_shared_passes)};
}

/// Also checks the result.
Usage measure(const Case& c, std::int64_t least_tiled_elements = 0) {
  Dice dice(41);
  const Layout layout = c.source();
  const std::int64_t lead = (layout.offset() - layout.offset_from_low_addr_ptr_to_logical_ptr()) * c.from.size();
  const Memory src({nullptr, c.from, layout}, DeviceType::cuda, dice, lead);
  const Memory dst(dense(c.to, layout.shape()), DeviceType::cuda, dice);
  emulator::Traffic traffic;
  emulator::state().traffic = &traffic;
  cuda::copy(src.view(), dst.view(), {}, {.least_tiled_elements = least_tiled_elements, .wanted_tiles = 1});
  copy(src.modelled(), dst.modelled());
  dst.verify(nullptr, c.name, c.from != c.to);
  emulator::state().traffic = nullptr;
  return usage_of(c, traffic);
}

void expect_good(const Case& c, const Usage& usage) {
  SCOPED_TRACE(c.name + " as " + to_string(c.shape));
  if (c.family == "hptt" || c.family == "matrix") {
    EXPECT_GE(usage.by_block, 0.9);
    EXPECT_GE(usage.by_warp, 0.8);
    EXPECT_LE(usage.conflicts, 1.5);
  } else {
    // The least is that of every second element, which can use only half of what it reads.
    EXPECT_GE(usage.by_warp, 0.65);
    EXPECT_LE(usage.conflicts, 2.5);
  }
}

TEST(Traffic, ScoreboardShapesScaledDown) {
  std::vector<Case> cases = read_cases();
  ASSERT_GE(cases.size(), 90);
  for (Case& c : cases) {
    scale_down(c);
    expect_good(c, measure(c));
  }
}

/// These have the very tiles that a GPU would get.
TEST(Traffic, FirstBlockOfTheScoreboardShapes) {
  constexpr std::int64_t kRoom = 1 << 30;
  const std::shared_ptr<void> src = cuda::allocate_shared(0, kRoom);
  const std::shared_ptr<void> dst = cuda::allocate_shared(0, kRoom);
  static int blocks = 0;
  emulator::state().tamper = [](cuda::Launch& launch) { blocks = std::exchange(launch.blocks, 1); };
  for (const Case& c : read_cases()) {
    emulator::Traffic traffic;
    emulator::state().traffic = &traffic;
    copy(TensorView(src.get(), c.from, c.source(), {DeviceType::cuda}),
         TensorView(dst.get(), c.to, Layout::contiguous(c.source().shape()), {DeviceType::cuda}));
    cuda::synchronize(0, nullptr);
    expect_good(c, usage_of(c, traffic, 1.0 / blocks));
  }
  emulator::state().traffic = nullptr;
  emulator::state().tamper = nullptr;
}

TEST(Traffic, GatheringFinishesTheSourcesSectorsWithinABlock) {
  const Case reversal{"", "reversal", DType::float32, DType::float32, {32, 40, 32}, {}, {2, 1, 0}};
  EXPECT_GT(measure(reversal, 1 << 30).by_block, 0.9);
}

TEST(Traffic, GatheringCutsLongAxesToFinishThoseSectors) {
  for (const DType type : {DType::uint8, DType::float16, DType::float32}) {
    const Case transposition{"", "transposition", type, type, {1024, 256}, {}, {1, 0}};
    EXPECT_GT(measure(transposition, 1 << 30).by_block, type.size() == 1 ? 0.2 : 0.6) << type;
  }
}

TEST(Traffic, OnlyPartWrittenSectorsArePrefetched) {
  Dice dice(42);
  const Memory src(permuted(DType::float32, {48, 200}, {1, 0}), DeviceType::cuda, dice);
  const auto count = [&](const Strides& strides, std::int64_t least_tiled_elements) {
    const Memory dst(TensorView::from_byte_strides(nullptr, DType::float32, {200, 48}, strides), DeviceType::cuda,
                     dice);
    emulator::Traffic traffic;
    emulator::state().traffic = &traffic;
    cuda::copy(src.view(), dst.view(), {}, {.least_tiled_elements = least_tiled_elements});
    copy(src.modelled(), dst.modelled());
    dst.verify(nullptr, "with gaps");
    emulator::state().traffic = nullptr;
    return traffic.prefetches;
  };
  for (const std::int64_t least_tiled_elements : {0, 1 << 30}) {
    EXPECT_EQ(count({192, 4}, least_tiled_elements), 0) << "no gaps";
    EXPECT_EQ(count({256, 4}, least_tiled_elements), 0) << "gaps of whole sectors";
    EXPECT_GE(count({384, 8}, least_tiled_elements), 200 * 48) << "stepped";
    // Seven rows in eight start within a sector, and end within one.
    EXPECT_GE(count({196, 4}, least_tiled_elements), 2 * 175) << "padded";
  }
}

TEST(Traffic, WorseKernelsScoreWorse) {
  const Case transposition{"", "transposition", DType::float32, DType::float32, {128, 128}, {}, {1, 0}};
  EXPECT_LT(measure(transposition, 1 << 30).by_warp, 0.5);
  emulator::state().tamper = [](cuda::Launch& launch) { launch.arguments.geometry.tile.lanes.swizzle_mask = 0; };
  EXPECT_GT(measure(transposition).conflicts, 2.5);
  emulator::state().tamper = nullptr;
}

}  // namespace
}  // namespace restride::testing
