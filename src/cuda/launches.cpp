#include "cuda/launches.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>

#include "cuda/gathering.hpp"
#include "cuda/kernels/catalogue.hpp"
#include "cuda/recipe.hpp"
#include "cuda/runtime.hpp"
#include "cuda/tiling.hpp"

namespace restride::cuda {

using detail::concat;
using plan::Axis;
using plan::kDst;
using plan::kSrc;
using plan::Operand;

namespace {

/// The tile kernel's tables hold offsets in 48 bits.
constexpr std::int64_t kMostTiledOffset = std::int64_t{1} << 46;

const std::byte* pointer_of(const Work& work, Operand operand) {
  const std::byte* const pointers[] = {work.pointers.src, work.pointers.dst, work.pointers.scale, work.pointers.shift};
  return pointers[operand];
}

/// The low bits of the address at which an operand's axes start.
std::int64_t place_in_line(const Work& work, Operand operand) {
  const auto address = reinterpret_cast<std::uintptr_t>(pointer_of(work, operand)) + work.origin[operand];
  return static_cast<std::int64_t>(address % kLineBytes);
}

/// The union of the bits of that address and of the strides from `first_axis` on; its lowest is their alignment.
std::int64_t offsets_of(const Work& work, Operand operand, std::size_t first_axis = 0) {
  std::int64_t offsets = place_in_line(work, operand);
  for (std::size_t a = first_axis; a < work.axes.size(); ++a) offsets |= work.axes[a].stride[operand];
  return offsets;
}

/// Makes the elements of a plain move the widest that its shared rows and its alignment allow.
void widen(Work& work) {
  plan::Axes& axes = work.axes;
  if (axes.empty() || axes[0].stride[kSrc] != work.conversion.to.size() ||
      axes[0].stride[kDst] != axes[0].stride[kSrc]) {
    axes.insert(axes.begin(), {1, {}});
  }
  const std::int64_t row_bytes = axes[0].extent * work.conversion.to.size();
  const std::int64_t offsets = row_bytes | offsets_of(work, kSrc, 1) | offsets_of(work, kDst, 1) | kVectorBytes;
  const std::int64_t width = std::int64_t{1} << std::countr_zero(static_cast<std::uint64_t>(offsets));
  axes[0] = {row_bytes / width, {width, width}};
  work.conversion.from = work.conversion.to = DType::opaque(width);
}

/// Between complex types, each part is converted as a real number.
void split_complex(Work& work) {
  convert::Conversion& conversion = work.conversion;
  if (!convert::is_complex(conversion.from.scalar()) || !convert::is_complex(conversion.to.scalar())) return;
  for (DType* const type : {&conversion.from, &conversion.to}) {
    const DType part = convert::part_of(type->scalar());
    *type = type->is_swapped() ? part.swapped() : part;
  }
  work.axes.push_back({2, {conversion.from.size(), conversion.to.size()}});
}

/// Wrapping to an integer of the same size changes no bit.
void drop_signedness(convert::Conversion& conversion) {
  const bool wraps = convert::is_integer(conversion.from.scalar()) && convert::is_integer(conversion.to.scalar()) &&
                     conversion.is_plain() && !conversion.is_affine();
  if (wraps && conversion.from.size() == conversion.to.size()) conversion.from = conversion.to;
}

void normalise(Work& work) {
  drop_signedness(work.conversion);
  simplify(work.axes, work.origin);
  work.conversion.is_identity() ? widen(work) : split_complex(work);
  simplify(work.axes, work.origin);
}

/// The bytes of the first axis if it is contiguous on both sides, or else of one element.
std::int64_t shared_row_bytes(const Work& work) {
  const std::int64_t width = work.conversion.to.size();
  const bool shared = !work.axes.empty() && work.axes[0].stride[kSrc] == width && work.axes[0].stride[kDst] == width;
  return shared ? work.axes[0].extent * width : width;
}

bool is_one_transfer(const Work& work) {
  return work.conversion.is_identity() &&
         shared_row_bytes(work) == count_elements(work.axes) * work.conversion.to.size();
}

/// Fills in all but the geometry.
void bind_operands(const Work& work, Launch& launch) {
  Arguments& arguments = launch.arguments;
  arguments.src = work.pointers.src;
  arguments.dst = work.pointers.dst;
  std::ranges::copy(work.origin, arguments.origin);
  const Bounds readable = reach_of(work.axes, kSrc, work.conversion.from.size());
  arguments.src_begin = work.origin[kSrc] + readable.begin;
  arguments.src_end = work.origin[kSrc] + readable.end;
  const std::int64_t start = place_in_line(work, kSrc);
  arguments.ragged = ((start + readable.begin) | (start + readable.end)) % kVectorBytes != 0;
  launch.kernel.width = static_cast<int>(work.conversion.to.size());
  if (work.conversion.is_identity()) return;

  arguments.recipe = make_recipe(work.conversion, offsets_of(work, kSrc), offsets_of(work, kDst));
  launch.kernel.hub = choose_hub(arguments.recipe);
  for (const Operand operand : {plan::kScale, plan::kShift}) {
    const std::size_t which = operand - plan::kScale;
    if (!arguments.recipe.applies[which]) continue;
    CoefficientSource& source = arguments.coefficients[which];
    source.encoding = make_encoding(work.coefficient_types[which], offsets_of(work, operand));
    if (!work.inlined[which]) {
      source.data = pointer_of(work, operand);
    } else {
      const std::int64_t bytes = work.origin[operand] + reach_of(work.axes, operand, sizeof(std::uint64_t)).end;
      std::memcpy(source.values, pointer_of(work, operand), static_cast<std::size_t>(bytes));
    }
  }
}

/// Whether the numbers on both sides are real, and can each be read or written in one access.
bool has_plain_numbers(const Recipe& recipe) {
  return !recipe.from.bytewise && !recipe.to.bytewise && !recipe.from.paired && !recipe.to.paired;
}

/// The bytes of the first axis on its narrower side, if it is whole aligned vectors on both and has one scale and one
/// shift; otherwise 0.
std::int64_t vector_row_bytes(const Work& work, const Launch& launch) {
  if (work.axes.empty() || !has_plain_numbers(launch.arguments.recipe)) return 0;
  const Axis& row = work.axes[0];
  const plan::Offsets widths{work.conversion.from.size(), work.conversion.to.size(), 0, 0};
  const int length = vector_length(launch.kernel.hub, launch.kernel.width);
  const auto is_aligned = [&](Operand side) {
    return offsets_of(work, side, 1) % std::min<std::int64_t>(length * widths[side], kVectorBytes) == 0;
  };
  const bool whole = row.stride == widths && row.extent % length == 0 && is_aligned(kSrc) && is_aligned(kDst);
  return whole ? row.extent * std::min(widths[kSrc], widths[kDst]) : 0;
}

bool suits_tiles(const Work& work, const Launch& launch, const Tuning& tuning) {
  const std::int64_t width = work.conversion.to.size();
  if (!work.reads_gaps || !has_plain_numbers(launch.arguments.recipe)) return false;
  // Tiles keep up with memory if they move more bytes for each element, or convert nothing.
  const bool gains_by_vectors = launch.kernel.hub != kNoHub && width == 1 && work.conversion.from.size() <= 2;
  if (gains_by_vectors && vector_row_bytes(work, launch) >= tuning.gathered_row_bytes) return false;
  const std::int64_t dst_end = work.origin[kDst] + reach_of(work.axes, kDst, width).end;
  return count_elements(work.axes) >= tuning.least_tiled_elements &&
         row_length(work.axes, kDst, width) * width >= kSectorBytes &&
         std::max({-launch.arguments.src_begin, launch.arguments.src_end, -work.origin[kDst], dst_end}) <
             kMostTiledOffset;
}

TileProblem make_tile_problem(const Work& work, const KernelName& kernel, const Tuning& tuning) {
  const convert::Conversion& conversion = work.conversion;
  const std::int64_t bytes = count_elements(work.axes) * std::max(conversion.from.size(), conversion.to.size());
  const auto coefficient_bytes = static_cast<int>(conversion.compute.size());
  return {work.axes,
          {conversion.from.size(), conversion.to.size()},
          {place_in_line(work, kSrc), place_in_line(work, kDst)},
          vector_length(kernel.hub, kernel.width),
          kernel.hub != kNoHub,
          {conversion.scaled ? coefficient_bytes : 0, conversion.shifted ? coefficient_bytes : 0},
          std::clamp(bytes / tuning.wanted_tiles, tuning.least_tile_bytes, tuning.most_tile_bytes),
          tuning.most_row_bytes};
}

/// Whether the destination has runs of up to `most_bytes`, with gaps that begin or end within a sector.
bool splits_sectors(const Work& work, std::int64_t most_bytes) {
  const std::int64_t width = work.conversion.to.size();
  const std::size_t rank = count_contiguous(work.axes, kDst, width);
  const std::int64_t run_bytes = row_length(work.axes, kDst, width) * width;
  return rank < work.axes.size() && run_bytes <= most_bytes &&
         (run_bytes | offsets_of(work, kDst, rank)) % kSectorBytes != 0;
}

void prepare_gather(const Work& work, const Tuning& tuning, Launch& launch) {
  launch.arguments.splits_sectors = splits_sectors(work, tuning.most_prefetched_gather);
  KernelName& kernel = launch.kernel;
  plan::Axes axes = work.axes;
  if (kernel.hub != kNoHub && (kernel.width > 1 || vector_row_bytes(work, launch) == 0)) kernel.width = kAnyWidth;
  if (const int length = cell_length(kernel.hub, kernel.width); length > 1) {
    axes[0] = {axes[0].extent / length, {axes[0].stride[kSrc] * length, axes[0].stride[kDst] * length}};
  }
  Geometry& geometry = launch.arguments.geometry;
  deal_cells(axes, cells_per_thread(kernel.hub, kernel.width), geometry);
  launch.blocks = static_cast<std::int32_t>(plan::ceil_div(geometry.grid.count, kBlockThreads));
}

/// Returns the tile, if there is one.
const TileLayout* prepare(const Work& work, const Tuning& tuning, Launch& launch) {
  bind_operands(work, launch);
  if (suits_tiles(work, launch, tuning)) {
    const TileProblem problem = make_tile_problem(work, launch.kernel, tuning);
    if (const std::optional<TileLayout>& layout = choose_tile(problem)) {
      launch.arguments.geometry = layout->geometry;
      launch.arguments.splits_sectors = splits_sectors(work, tuning.most_prefetched_tile);
      launch.kernel.tiled = true;
      launch.blocks = layout->geometry.grid.count;
      launch.shared_bytes = static_cast<std::int32_t>(layout->shared_bytes);
      return &*layout;
    }
  }
  prepare_gather(work, tuning, launch);
  return nullptr;
}

/// Calls `visit(launch, tile)`.
template <class Visit>
void for_each_launch(Work& work, const Tuning& tuning, const Visit& visit) {
  const auto longest_if_too_large = [&](const plan::Axes& axes) -> std::optional<std::size_t> {
    if (count_elements(axes) <= tuning.most_launch_elements) return std::nullopt;
    return std::ranges::max_element(axes, {}, &Axis::extent) - axes.begin();
  };
  for_each_piece(work, longest_if_too_large, [&](Work piece) {
    simplify(piece.axes, piece.origin);
    Launch launch{};
    const TileLayout* const tile = prepare(piece, tuning, launch);
    visit(launch, tile);
  });
}

}  // namespace

void enqueue(Work work, const Tuning& tuning, Stream stream) {
  normalise(work);
  if (is_one_transfer(work)) {
    return runtime::transfer(work.pointers.src + work.origin[kSrc], work.pointers.dst + work.origin[kDst],
                             shared_row_bytes(work), stream);
  }
  for_each_launch(work, tuning, [&](const Launch& launch, const TileLayout*) { runtime::launch(launch, stream); });
}

Report describe_launches(Work work, const Tuning& tuning) {
  normalise(work);
  if (is_one_transfer(work)) return {{"kernel", "none: one cudaMemcpyAsync"}};
  Report lines;
  std::int64_t launches = 0;
  std::int64_t blocks = 0;
  for_each_launch(work, tuning, [&](const Launch& launch, const TileLayout* tile) {
    blocks += launch.blocks;
    if (launches++ > 0) return;
    const KernelName& kernel = launch.kernel;
    lines.emplace_back(
        "kernel", concat(kernel.tiled ? "tiles in shared memory" : "gather",
                         kernel.hub == kNoHub
                             ? concat(", moving ", kernel.width, "-byte elements")
                             : concat(", converting ", !kernel.tiled && kernel.width != kAnyWidth ? "vectors " : "",
                                      "through ", DType(kernel.hub))));
    if (tile == nullptr) return;
    lines.emplace_back("tile", concat(Shape(tile->extents.rbegin(), tile->extents.rend()), "; runs of ",
                                      tile->geometry.tile.run_bytes, " bytes read and ", tile->dst_run_bytes,
                                      " written; ", tile->shared_bytes, " bytes of shared memory"));
  });
  lines.emplace_back("blocks", concat(blocks, " of ", kBlockThreads, " threads",
                                      launches > 1 ? concat(", in ", launches, " launches") : ""));
  return lines;
}

}  // namespace restride::cuda
