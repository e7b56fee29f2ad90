// Splits and merges rows of cells that have up to `kMostBlockChannels` channels, without line vectors.
#include "cpu/kernels/bytes.hpp"

#if defined(RESTRIDE_HAS_LOOK_UP) && !defined(RESTRIDE_HAS_LINE_VECTORS)

#include "cpu/kernels/channel_loops.hpp"
#include "cpu/kernels/nest.hpp"
#include "cpu/kernels/plane_rings.hpp"

namespace restride::cpu::RESTRIDE_TARGET {
namespace {

ChannelLoops find_loops(const FewChannels& program) noexcept {
  if (program.width == 1) return find_channel_loops<1>(program.channels);
  if (program.width == 2) return find_channel_loops<2>(program.channels);
  return (program.width == 4 ? find_channel_loops<4> : find_channel_loops<8>)(program.channels);
}

/// The first place along a plane from which stores are aligned, if they advance `pace` times as fast; or -1.
std::int64_t find_aligned(const std::byte* out, std::int64_t pace, std::int64_t width) noexcept {
  const std::uintptr_t mask = (shifts_by_lane(pace * width) ? kLaneBytes : kVectorBytes) - 1;
  for (std::int64_t at = 0; at < kVectorBytes; at += width) {
    if ((reinterpret_cast<std::uintptr_t>(out + pace * at) & mask) == 0) return at;
  }
  return -1;
}

/// The first and last blocks of each row overlap their neighbours, so that the stores between them are aligned.
void move_long_rows(const FewChannels& program, const ChannelLoops& loops, const std::byte* from, std::byte* to,
                    Progress& progress) noexcept {
  const bool splits = program.change == FewChannels::Change::split;
  const int channels = program.channels;
  const std::int64_t pitch = program.plane_pitch;
  const std::int64_t length = program.cells * program.width;
  const std::int64_t in_pace = splits ? channels : 1;
  const std::int64_t out_pace = splits ? 1 : channels;
  const std::int64_t batch = bytes::lesser(progress.batch(channels * kVectorBytes), length) * kVectorBytes;
  const ChannelLoops::Store store_rows = splits ? loops.split : loops.merge;

  for_each_position(program.nest, 0, from, to, [&](const std::byte* in, std::byte* out) {
    const auto store = [&](std::int64_t begin, std::int64_t end) {
      begin = bytes::lesser(begin, end - kVectorBytes);
      store_rows(in + in_pace * begin, out + out_pace * begin, pitch, end - begin, {1, 0, 0});
      progress.add(channels * (end - begin));
    };
    std::int64_t at = 0;
    if (program.streams && splits) {
      store(0, kLine);
      const auto stream = channels <= 3 ? stream_planes<4 * kLine, 3> : stream_planes<2 * kLine, kMostBlockChannels>;
      at = stream(loops.split, channels, in, out, pitch, length);
    } else if (const std::int64_t aligned = find_aligned(out, out_pace, program.width); aligned >= 0) {
      if (aligned != 0) store(0, kVectorBytes);
      const std::int64_t streamed = program.streams ? (length - aligned) / kVectorBytes * kVectorBytes : 0;
      if (streamed != 0) loops.stream(in + aligned, out + channels * aligned, pitch, streamed);
      at = aligned + streamed;
    }
    for (; at < length; at += batch) store(at, bytes::lesser(at + batch, length));
  });
}

}  // namespace

void move_channel_rows(const FewChannels& program, const std::byte* from, std::byte* to, Pump* pump) noexcept {
  const ChannelLoops loops = find_loops(program);
  const std::int64_t length = program.cells * program.width;
  Progress progress(pump);
  if (length >= kLeastAlignedRow) return move_long_rows(program, loops, from, to, progress);

  const ChannelLoops::Store store_rows = program.change == FewChannels::Change::split ? loops.split : loops.merge;
  const Loop rows = program.nest.loops[0];
  for_each_stretch(program.nest, program.channels * length, from, to, progress,
                   [&](const std::byte* in, std::byte* out, std::int64_t count) {
                     store_rows(in, out, program.plane_pitch, length, {count, rows.from, rows.to});
                   });
}

}  // namespace restride::cpu::RESTRIDE_TARGET

#endif
