#include "cpu/converter.hpp"

#include <algorithm>
#include <cstring>

#include "convert/route.hpp"
#include "cpu/kernel_tables.hpp"

namespace restride::cpu {
namespace {

using convert::Mode;

/// The size of each of the two buffers between steps. Larger means fewer calls, and less of L1 for the caller's tile.
constexpr int kStageBytes = 2048;

Mode mode_of(const convert::Conversion& conversion) noexcept {
  return conversion.saturate ? Mode::saturate : Mode::plain;
}

Coefficients advanced(Coefficients coefficients, std::int64_t bytes) noexcept {
  if (coefficients.uniform || coefficients.values == nullptr) return coefficients;
  return {static_cast<const std::byte*>(coefficients.values) + bytes, false};
}

}  // namespace

/// Appends steps to a converter, keeping track of the type that they have reached.
class Converter::Builder {
 public:
  Builder(Converter& converter, Isa isa, Scalar start) noexcept
      : converter_(converter), isa_(isa), kernels_(convert_kernels(isa)), type_(start) {}

  void swap_bytes() noexcept { append(kernels_.swap_bytes[static_cast<int>(type_)], type_); }

  void cast(Scalar to, Mode mode) noexcept {
    if (const ConvertKernel kernel = cast_kernel(isa_, type_, {to, mode})) return append(kernel, to);
    convert::for_each_hop(type_, to, mode,
                          [this](Scalar from, convert::Hop hop) { append(cast_kernel(isa_, from, hop), hop.to); });
  }

  /// With the casts on either side of it.
  void arithmetic(const convert::Conversion& conversion) noexcept {
    const Scalar to = conversion.to.scalar();
    if (const ConvertKernel whole = line_kernels(isa_, type_, to, conversion.saturate, true).store)
      return append(whole, to);
    const Scalar compute = conversion.compute.scalar();
    const auto kernel = [&] {
      return kernels_.arithmetic[static_cast<int>(type_)][conversion.scaled][conversion.shifted];
    };
    if (compute != Scalar::float32 || kernel() == nullptr) cast(compute, Mode::plain);
    append(kernel(), compute);
    cast(to, convert::is_integer(to) ? Mode::quantise : mode_of(conversion));
  }

 private:
  void append(ConvertKernel kernel, Scalar result) noexcept {
    // The step before this one now ends in a buffer.
    if (converter_.step_count_ > 0) {
      converter_.batch_ = std::min(converter_.batch_, kStageBytes / static_cast<int>(DType(type_).size()));
    }
    converter_.steps_[converter_.step_count_++] = kernel;
    type_ = result;
  }

  Converter& converter_;
  Isa isa_;
  const ConvertKernels& kernels_;
  Scalar type_;
};

Converter::Converter(const convert::Conversion& conversion, Isa isa) noexcept
    : batch_(kStageBytes),
      src_size_(conversion.from.size()),
      dst_size_(conversion.to.size()),
      scales_(conversion.scaled),
      shifts_(conversion.shifted) {
  if (conversion.is_identity()) return;
  Scalar from = conversion.from.scalar();
  Scalar to = conversion.to.scalar();
  if (convert::is_complex(from) && convert::is_complex(to)) {
    from = convert::part_of(from);
    to = convert::part_of(to);
    parts_ = 2;
    src_size_ /= 2;
    dst_size_ /= 2;
  }

  Builder builder(*this, isa, from);
  if (conversion.from.is_swapped()) builder.swap_bytes();
  if (conversion.is_affine()) {
    builder.arithmetic(conversion);
    coefficient_size_ = conversion.compute.size();
  } else {
    builder.cast(to, mode_of(conversion));
  }
  if (conversion.to.is_swapped()) builder.swap_bytes();
}

void Converter::operator()(const std::byte* src, std::byte* dst, std::int64_t count, Coefficients scale,
                           Coefficients shift) const noexcept {
  const Affine affine{scales_ ? scale : Coefficients{}, shifts_ ? shift : Coefficients{}};
  if (count != 0) (*this)(StandardFloatMode(), src, dst, count, affine);
}

void Converter::run_chain(const std::byte* src, std::byte* dst, std::int64_t count,
                          const Affine& whole) const noexcept {
  if (step_count_ == 0) {
    std::memcpy(dst, src, static_cast<std::size_t>(count * src_size_));
    return;
  }
  alignas(64) std::array<std::array<std::byte, kStageBytes>, 2> stages;
  for (std::int64_t done = 0; done < count; done += batch_) {
    const std::int64_t batch = std::min<std::int64_t>(batch_, count - done);
    const Affine affine{advanced(whole.scale, done * coefficient_size_),
                        advanced(whole.shift, done * coefficient_size_)};
    const std::byte* input = src + done * src_size_;
    for (int step = 0; step + 1 < step_count_; ++step) {
      std::byte* const output = stages[step & 1].data();
      steps_[step](input, output, batch, affine);
      input = output;
    }
    steps_[step_count_ - 1](input, dst + done * dst_size_, batch, affine);
  }
}

}  // namespace restride::cpu
