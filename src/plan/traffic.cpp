#include "plan/traffic.hpp"

#include "plan/footprint.hpp"

namespace restride::plan {

double count_line_traffic(std::span<const Axis> loops, std::int64_t src_width, std::int64_t dst_width,
                          std::int64_t cache_bytes) noexcept {
  const auto lines = [&](std::size_t depth) {
    return static_cast<double>(Footprint(loops.first(depth), kSrc, src_width).lines()) +
           static_cast<double>(Footprint(loops.first(depth), kDst, dst_width).lines());
  };
  // A loop loads each of its lines once if one pass of its body fits.
  std::size_t depth = 0;
  while (depth < loops.size() && lines(depth) * kLineBytes <= static_cast<double>(cache_bytes)) ++depth;
  return lines(depth) * static_cast<double>(count_elements(loops.subspan(depth)));
}

}  // namespace restride::plan
