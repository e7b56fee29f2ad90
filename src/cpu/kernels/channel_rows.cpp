#include "cpu/kernels/channel_rows.hpp"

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

/// Moves a long row a stretch at a time. Places and lengths are in bytes along a plane.
class LongRow {
 public:
  LongRow(const FewChannels& program, const ChannelLoops& loops, Progress& progress) noexcept
      : program_(program),
        loops_(loops),
        progress_(progress),
        splits_(program.change == FewChannels::Change::split),
        length_(program.cells * program.width),
        batch_(program.is_crowded
                   ? kStagedRun
                   : bytes::lesser(progress.batch(program.channels * kVectorBytes), length_) * kVectorBytes) {}

  /// The first and last blocks overlap their neighbours, so that the stores between them are aligned.
  void operator()(const std::byte* in, std::byte* out) noexcept {
    const int channels = program_.channels;
    std::int64_t at = 0;
    if (program_.streams && splits_) {
      move(in, out, 0, kLine);
      const auto stream = channels <= 3 ? stream_planes<4 * kLine, 3> : stream_planes<2 * kLine, kMostBlockChannels>;
      at = stream(loops_.split, program_, in, out, length_);
    } else if (const std::int64_t aligned = find_aligned(out, splits_ ? 1 : channels, program_.width); aligned >= 0) {
      if (aligned != 0) move(in, out, 0, kVectorBytes);
      at = aligned;
      const std::int64_t end = program_.streams ? length_ - (length_ - at) % kVectorBytes : at;
      for (; at < end; at = bytes::lesser(at + batch_, end)) move(in, out, at, bytes::lesser(at + batch_, end), true);
    }
    for (; at < length_; at += batch_) move(in, out, at, bytes::lesser(at + batch_, length_));
  }

 private:
  /// Of each crowded plane. Much less would be slow where they queue in L2 too.
  static constexpr std::int64_t kStagedRun = 8 * kLine;
  static constexpr std::int64_t kStagedPitch = kStagedRun + kLine;

  void move(const std::byte* in, std::byte* out, std::int64_t begin, std::int64_t end, bool streams = false) noexcept {
    begin = bytes::lesser(begin, end - kVectorBytes);
    const std::int64_t length = end - begin;
    const int channels = program_.channels;
    std::int64_t pitch = program_.plane_pitch;
    if (!splits_) {
      in += begin;
      if (program_.is_crowded) {
        copy_planes({in, pitch}, {staged_, kStagedPitch}, length, streams);
        in = staged_;
        pitch = kStagedPitch;
      }
      out += channels * begin;
      streams ? loops_.stream(in, out, pitch, length) : loops_.merge(in, out, pitch, length, kOnce);
    } else if (program_.is_crowded) {
      loops_.split(in + channels * begin, staged_, kStagedPitch, length, kOnce);
      copy_planes({staged_, kStagedPitch}, {out + begin, pitch}, length, false);
    } else {
      loops_.split(in + channels * begin, out + begin, pitch, length, kOnce);
    }
    progress_.add(channels * length);
  }

  void copy_planes(SpacedRows<const std::byte> from, SpacedRows<std::byte> to, std::int64_t length,
                   bool prefetches) const noexcept {
    const std::int64_t last = length - kVectorBytes;
    for (int i = 0; i < program_.channels; ++i) {
      const std::byte* const in = from.take();
      std::byte* const out = to.take();
#pragma GCC unroll 1
      for (std::int64_t at = 0; at < last; at += kVectorBytes) {
        if (prefetches) __builtin_prefetch(in + at + kStagedRun);
        bytes::store(out + at, bytes::load<kVectorBytes>(in + at));
      }
      bytes::store(out + last, bytes::load<kVectorBytes>(in + last));
    }
  }

  const FewChannels& program_;
  const ChannelLoops& loops_;
  Progress& progress_;
  bool splits_;
  std::int64_t length_;
  std::int64_t batch_;
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): see target.hpp
  alignas(kLine) std::byte staged_[kMostBlockChannels * kStagedPitch];
};

}  // namespace

void move_channel_rows(const FewChannels& program, const std::byte* from, std::byte* to, Pump* pump) noexcept {
  const ChannelLoops loops = find_loops(program);
  const std::int64_t length = program.cells * program.width;
  Progress progress(pump);
  if (length >= (program.is_crowded ? 2 * kLine : kLeastAlignedRow)) {
    LongRow row(program, loops, progress);
    return for_each_position(program.nest, 0, from, to, [&](const std::byte* in, std::byte* out) { row(in, out); });
  }

  const ChannelLoops::Store store_rows = program.change == FewChannels::Change::split ? loops.split : loops.merge;
  const Loop rows = program.nest.loops[0];
  for_each_stretch(program.nest, program.channels * length, from, to, progress,
                   [&](const std::byte* in, std::byte* out, std::int64_t count) {
                     store_rows(in, out, program.plane_pitch, length, {count, rows.from, rows.to});
                   });
}

}  // namespace restride::cpu::RESTRIDE_TARGET

#endif
