// The GPU's own casts against the rules that the CPU follows, for every input.
#include <cuda_runtime.h>

#include <cstdint>
#include <stdexcept>

#include "cuda/checks.hpp"
#include "cuda/kernels/hubs.hpp"
#include "restride/error.hpp"

namespace restride::testing {
namespace {

using convert::Mode;
using convert::Number;
using convert::reinterpret;

constexpr unsigned long long kNoInput = ~0ULL;
__managed__ unsigned long long first_wrong_input;

template <class T>
__device__ bool is_same_number(T a, T b) {
  using Bits = cuda::Bits<sizeof(T)>;
  return reinterpret<Bits>(a) == reinterpret<Bits>(b) ||
         (isnan(convert::cast<float, Mode::plain>(a)) && isnan(convert::cast<float, Mode::plain>(b)));
}

/// Each place in the word gets another input, and in the end it has had them all.
template <Scalar kTo, Mode kMode>
__device__ bool fills_word_rightly(std::uint32_t input) {
  constexpr int kWidth = cuda::kWidthOf<kTo>;
  float values[4 / kWidth];
  for (int i = 0; i < 4 / kWidth; ++i) values[i] = reinterpret<float>(input * (1 + i * 0x9E3779B8U));
  cuda::Vector<4> word = {};
  if (!cuda::leave_by_words<kTo>(kTo, kMode, values, word)) return true;
  for (int i = 0; i < 4 / kWidth; ++i) {
    const auto result = reinterpret<Number<kTo>>(cuda::extract<kWidth>(word, i));
    if (!is_same_number(result, convert::cast<Number<kTo>, kMode>(values[i]))) return false;
  }
  return true;
}

template <Scalar kFrom, Scalar kTo, Mode kMode>
__global__ void compare(std::uint64_t step) {
  using From = Number<kFrom>;
  using To = Number<kTo>;
  const std::uint64_t first = (std::uint64_t{blockIdx.x} * blockDim.x + threadIdx.x) * step;
  for (std::uint64_t input = first; input >> (8 * sizeof(From)) == 0; input += step * gridDim.x * blockDim.x) {
    const auto value = reinterpret<From>(static_cast<cuda::Bits<sizeof(From)>>(input));
    bool is_right = is_same_number(cuda::cast_natively<To, kMode>(value), convert::cast<To, kMode>(value));
    if constexpr (kFrom == Scalar::float32)
      is_right &= fills_word_rightly<kTo, kMode>(static_cast<std::uint32_t>(input));
    if (!is_right) atomicMin(&first_wrong_input, input);
  }
}

template <Scalar kFrom, Scalar kTo, Mode kMode>
void check_cast(Effort effort) {
  first_wrong_input = kNoInput;
  compare<kFrom, kTo, kMode><<<1024, 256>>>(effort == Effort::full ? 1 : 4099);
  if (cudaGetLastError() != cudaSuccess || cudaDeviceSynchronize() != cudaSuccess) {
    throw std::runtime_error("the comparison did not run");
  }
  if (const std::uint64_t input = first_wrong_input; input != kNoInput) {
    throw std::runtime_error(detail::concat(DType(kFrom), " with the bits ", input, " to ", DType(kTo), " in mode ",
                                            static_cast<int>(kMode), " is wrong"));
  }
}

template <Scalar... kTypes>
void check_floats(Effort effort) {
  (check_cast<kTypes, Scalar::float32, Mode::plain>(effort), ...);
  (check_cast<kTypes, Scalar::float32, Mode::saturate>(effort), ...);
  (check_cast<Scalar::float32, kTypes, Mode::plain>(effort), ...);
  (check_cast<Scalar::float32, kTypes, Mode::saturate>(effort), ...);
}

template <Scalar... kTypes>
void check_integers(Effort effort) {
  (check_cast<Scalar::float32, kTypes, Mode::plain>(effort), ...);
  (check_cast<Scalar::float32, kTypes, Mode::quantise>(effort), ...);
}

}  // namespace

void native_casts_follow_the_rules(Effort effort) {
  check_floats<Scalar::float16, Scalar::bfloat16, Scalar::float8_e4m3fn, Scalar::float8_e5m2>(effort);
  check_integers<Scalar::int8, Scalar::uint8, Scalar::int16, Scalar::uint16>(effort);
}

}  // namespace restride::testing
