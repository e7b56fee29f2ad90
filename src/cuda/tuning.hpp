// The numbers that decide how the GPU does a copy, as measured on an H100. Tests pass their own, so that inputs of a
// few kilobytes take the paths of gigabytes.
#pragma once

#include <cstdint>

namespace restride::cuda {

struct Tuning {
  /// Fewer elements are gathered: that takes no planning, and half as long to start.
  std::int64_t least_tiled_elements = 200 << 10;
  /// Shared rows of whole vectors that become this many bytes are gathered too, if their numbers had at most two.
  std::int64_t gathered_row_bytes = 1024;

  /// Larger tiles have longer runs and fewer tables per byte; smaller ones let more blocks share a multiprocessor.
  std::int64_t most_tile_bytes = 36 << 10;
  /// A small copy lowers that limit, as far as this, until it has enough tiles to reach every multiprocessor.
  std::int64_t least_tile_bytes = 4 << 10;
  std::int64_t wanted_tiles = 256;
  /// Long runs of the destination are cut into rows, as a thread looks up its columns once for all the rows it writes.
  std::int64_t most_row_bytes = 1536;

  /// The destination's part-written sectors are prefetched if its runs have no more bytes than this. A gather asks for
  /// all its sectors, and a tile for the ends of its rows.
  std::int64_t most_prefetched_gather = 256;
  std::int64_t most_prefetched_tile = 4096;

  /// Larger copies take several launches, so that kernels can count in 32 bits, with room for a block past the end.
  std::int64_t most_launch_elements = (std::int64_t{1} << 31) - 4096;
  /// The size of each piece of a copy between host and GPU; at most `kPinnedBytes`.
  std::int64_t piece_bytes = kPinnedBytes;

  /// Of each of the two pinned buffers that a thread uses. Larger ones mean fewer waits, and more memory locked.
  static constexpr std::int64_t kPinnedBytes = 8 << 20;
  /// How much of a GPU's memory is kept for later temporaries, out of the reach of other libraries.
  static constexpr std::int64_t kKeptDeviceBytes = 64 << 20;
};

inline constexpr Tuning kDefaultTuning{};

}  // namespace restride::cuda
