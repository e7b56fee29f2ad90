// Copies between the host and the GPU. A piece crosses dense, in the host's own order and type; the GPU does the rest.
// Unless it is dense and pinned already, it goes through one of two pinned buffers, so that the CPU fills or empties
// one while the other is in transit.
#pragma once

#include "cuda/streams.hpp"
#include "cuda/tuning.hpp"
#include "cuda/work.hpp"
#include "restride/options.hpp"

namespace restride::cuda {

// Both use the current device, and the stream, threads and host memory that `options` names.

/// The source is on the host. Returns when it has all been read. One that fits the buffers goes through them unless it
/// `is_known_pinned`, as the host then need not wait for the stream.
void upload(Work work, bool is_known_pinned, const CopyOptions& options, const Tuning& tuning);

/// The destination is on the host. Returns when it has all been written.
void download(Work work, const CopyOptions& options, const Tuning& tuning);

/// Throws unless the host may wait for the stream.
void check_not_capturing(Stream stream);

/// `restride::copy` between views on the host, with the threads and memory that `options` names.
void copy_on_host(const TensorView& src, const TensorView& dst, const CopyOptions& options);

}  // namespace restride::cuda
