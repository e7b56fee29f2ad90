#include "cuda/staging.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <list>
#include <mutex>

#include "cuda/launches.hpp"
#include "cuda/resources.hpp"
#include "job.hpp"
#include "restride/restride.hpp"

namespace restride::cuda {

using plan::Axis;
using plan::kDst;
using plan::kSrc;
using plan::Operand;

namespace {

struct PinnedBuffer {
  std::byte* data = nullptr;
  /// Follows the last transfer from or into it, which may belong to an earlier call.
  runtime::Event idle = nullptr;
};

/// Two buffers for one call. Pinning and unpinning are slow and may stall the device, so they come from a pool that
/// grows to the most calls that were ever in progress at once, and is never freed.
class Lease {
 public:
  Lease() {
    const int device = runtime::current_device();
    const std::lock_guard lock(pool().mutex);
    std::list<Pair>& spare = pool().spare;
    const auto found = std::ranges::find(spare, device, &Pair::device);
    if (found == spare.end()) {
      held_.push_back({device, {}});
    } else {
      held_.splice(held_.end(), spare, found);
    }
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() {
    const std::lock_guard lock(pool().mutex);
    pool().spare.splice(pool().spare.begin(), held_);
  }

  void prepare() {
    for (PinnedBuffer& buffer : held_.front().buffers) {
      if (buffer.idle == nullptr) buffer.idle = runtime::create_event();
      if (buffer.data == nullptr) buffer.data = static_cast<std::byte*>(runtime::allocate_pinned(Tuning::kPinnedBytes));
    }
  }

  /// The buffer that was not used last, once it is idle.
  const PinnedBuffer& next() {
    Pair& pair = held_.front();
    std::swap(pair.buffers[0], pair.buffers[1]);
    runtime::wait_for_event(pair.buffers[0].idle);
    return pair.buffers[0];
  }

 private:
  struct Pair {
    int device;
    std::array<PinnedBuffer, 2> buffers;
  };
  struct Pool {
    std::mutex mutex;
    std::list<Pair> spare;
  };

  static Pool& pool() {
    static Pool& pool = *new Pool;
    return pool;
  }

  std::list<Pair> held_;
};

/// Of the element where the axes start, in the source or the destination.
std::byte* address_of(const Work& work, Operand side) {
  return const_cast<std::byte*>(side == kSrc ? work.pointers.src : work.pointers.dst) + work.origin[side];
}

/// The elements of a piece on the host: as they lie there, and dense in the same order. Broadcast axes are left out.
struct HostPiece {
  /// Also gives `piece` the dense strides, with their signs as they were.
  HostPiece(Work& piece, Operand host)
      : type(DType::opaque((host == kSrc ? piece.conversion.from : piece.conversion.to).size())),
        first(address_of(piece, host) + reach_of(piece.axes, host, 0).begin),
        bytes(type.size()) {
    for (const std::size_t a : order_by_stride(piece.axes, host)) {
      Axis& axis = piece.axes[a];
      if (axis.stride[host] == 0 || axis.extent == 1) continue;
      shape.push_back(axis.extent);
      strides.push_back(std::abs(axis.stride[host]));
      dense_strides.push_back(bytes);
      axis.stride[host] = axis.stride[host] < 0 ? -bytes : bytes;
      bytes *= axis.extent;
    }
    piece.origin[host] = -reach_of(piece.axes, host, 0).begin;
  }

  [[nodiscard]] TensorView in_place() const { return TensorView::from_byte_strides(first, type, shape, strides); }
  [[nodiscard]] TensorView dense_in(const PinnedBuffer& buffer) const {
    return TensorView::from_byte_strides(buffer.data, type, shape, dense_strides);
  }

  DType type;
  std::byte* first;
  std::int64_t bytes;
  Shape shape;
  Strides strides;
  Strides dense_strides;
};

std::int64_t count_distinct(const plan::Axes& axes, Operand host) {
  std::int64_t count = 1;
  for (const Axis& axis : axes) count *= axis.stride[host] == 0 ? 1 : axis.extent;
  return count;
}

CopyOptions host_options(const CopyOptions& options) {
  return {.threads = options.threads, .executor = options.executor, .memory = options.memory};
}

void copy_past_cache(const TensorView& src, const TensorView& dst, const CopyOptions& options) {
  cpu::Tuning tuning = cpu::default_tuning();
  tuning.bypasses_cache = true;
  restride::copy(src, dst, host_options(options), tuning);
}

/// Whether the GPU can fetch or deliver the host's elements where they are.
bool is_pinned_block(Work work, Operand host) {
  const HostPiece whole(work, host);
  return whole.strides == whole.dense_strides && runtime::is_pinned(whole.first, whole.bytes);
}

/// Whether the elements on the GPU are just the bytes that cross.
bool crosses_as_it_is(Work work, Operand host) {
  (void)HostPiece(work, host);
  const auto is_alike = [](const Axis& axis) { return axis.extent == 1 || axis.stride[kSrc] == axis.stride[kDst]; };
  return work.conversion.is_identity() && std::ranges::all_of(work.axes, is_alike);
}

/// Calls `cross(on_host, on_gpu)` to queue each piece's transfer, and queues the kernels between that and the operand
/// on the GPU. Pieces are cut across the host's slowest axes, so that its runs stay long.
template <class Cross>
void for_each_transfer(Work& work, Operand host, Stream stream, const Tuning& tuning, const Cross& cross) {
  const std::int64_t width = (host == kSrc ? work.conversion.from : work.conversion.to).size();
  const std::int64_t room = std::max<std::int64_t>(tuning.piece_bytes / width, 1);
  const auto slowest_if_too_large = [&](const plan::Axes& axes) {
    std::optional<std::size_t> slowest;
    if (count_distinct(axes, host) <= room) return slowest;
    for (const std::size_t a : order_by_stride(axes, host)) {
      if (axes[a].extent > 1 && axes[a].stride[host] != 0) slowest = a;
    }
    return slowest;
  };

  const bool as_it_is = crosses_as_it_is(work, host);
  Temporary temporary;
  if (!as_it_is) temporary.allocate(std::min(count_distinct(work.axes, host), room) * width, stream);
  work.reads_gaps = true;
  try {
    for_each_piece(work, slowest_if_too_large, [&](Work piece) {
      const HostPiece on_host(piece, host);
      if (as_it_is) return cross(on_host, address_of(piece, host == kSrc ? kDst : kSrc));
      if (host == kSrc) {
        piece.pointers.src = temporary.data();
        cross(on_host, temporary.data());
        enqueue(piece, tuning, stream);
      } else {
        piece.pointers.dst = temporary.data();
        enqueue(piece, tuning, stream);
        cross(on_host, temporary.data());
      }
    });
    temporary.release();
  } catch (...) {
    // A transfer may be under way that no event follows, and its memory is about to go back to the pool or the caller.
    ignoring_failure([&] { runtime::wait_for_stream(stream); });
    throw;
  }
}

}  // namespace

void upload(Work work, bool is_known_pinned, const CopyOptions& options, const Tuning& tuning) {
  const Stream stream = options.stream;
  check_not_capturing(stream);
  const bool fits_buffers = count_distinct(work.axes, kSrc) * work.conversion.from.size() <= 2 * tuning.piece_bytes;
  if ((is_known_pinned || !fits_buffers) && is_pinned_block(work, kSrc)) {
    for_each_transfer(work, kSrc, stream, tuning, [&](const HostPiece& on_host, std::byte* on_gpu) {
      runtime::transfer(on_host.first, on_gpu, on_host.bytes, stream);
    });
    return runtime::wait_for_stream(stream);
  }

  // Work on the stream may still be writing it.
  if (is_known_pinned) runtime::wait_for_stream(stream);
  Lease lease;
  lease.prepare();
  for_each_transfer(work, kSrc, stream, tuning, [&](const HostPiece& on_host, std::byte* on_gpu) {
    const PinnedBuffer& buffer = lease.next();
    // A GPU fetches from the cores' caches at half the speed that it does from memory.
    copy_past_cache(on_host.in_place(), on_host.dense_in(buffer), options);
    runtime::transfer(buffer.data, on_gpu, on_host.bytes, stream);
    runtime::record(buffer.idle, stream);
  });
}

void download(Work work, const CopyOptions& options, const Tuning& tuning) {
  const Stream stream = options.stream;
  check_not_capturing(stream);
  if (is_pinned_block(work, kDst)) {
    for_each_transfer(work, kDst, stream, tuning, [&](const HostPiece& on_host, const std::byte* on_gpu) {
      runtime::transfer(on_gpu, on_host.first, on_host.bytes, stream);
    });
    return runtime::wait_for_stream(stream);
  }

  Lease lease;
  lease.prepare();
  // Each piece might stay in the cache, but not all of them.
  const bool is_large = count_elements(work.axes) * work.conversion.to.size() > tuning.piece_bytes;
  const auto deliver = is_large ? copy_past_cache : copy_on_host;
  std::optional<std::pair<HostPiece, PinnedBuffer>> in_transit;
  const auto receive = [&] {
    if (!in_transit) return;
    const auto& [on_host, buffer] = *in_transit;
    runtime::wait_for_event(buffer.idle);
    deliver(on_host.dense_in(buffer), on_host.in_place(), options);
  };
  for_each_transfer(work, kDst, stream, tuning, [&](const HostPiece& on_host, const std::byte* on_gpu) {
    const PinnedBuffer& buffer = lease.next();
    runtime::transfer(on_gpu, buffer.data, on_host.bytes, stream);
    runtime::record(buffer.idle, stream);
    receive();
    in_transit.emplace(on_host, buffer);
  });
  receive();
}

void check_not_capturing(Stream stream) {
  if (!runtime::is_capturing(stream)) return;
  detail::fail(ErrorCode::invalid_argument,
               "the stream is capturing a graph, which cannot hold the CPU's part in a copy from or to host memory; "
               "move the data to the GPU before the capture");
}

void copy_on_host(const TensorView& src, const TensorView& dst, const CopyOptions& options) {
  restride::copy(src, dst, host_options(options));
}

}  // namespace restride::cuda
