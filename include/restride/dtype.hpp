// What an element is: a number type with its byte order, or bytes that can only be moved.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "restride/dlpack_abi.hpp"
#include "restride/error.hpp"

namespace restride {

/// The number types that restride converts between, and `opaque` for all else.
enum class Scalar : std::uint8_t {
  boolean,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float16,
  bfloat16,
  float32,
  float64,
  float8_e4m3fn,
  float8_e5m2,
  complex64,
  complex128,
  opaque,
};

namespace detail {

struct ScalarInfo {
  std::string_view name;
  std::string_view aliases;  // Each between spaces: safetensors', C's and PyTorch's spellings.
  std::uint8_t code;
  std::uint8_t bits;
};

/// In the order of `Scalar`.
inline constexpr ScalarInfo kScalars[] = {
    {"bool", " boolean ", dlpack::kDLBool, 8},
    {"int8", " i8 ", dlpack::kDLInt, 8},
    {"int16", " i16 ", dlpack::kDLInt, 16},
    {"int32", " i32 ", dlpack::kDLInt, 32},
    {"int64", " i64 ", dlpack::kDLInt, 64},
    {"uint8", " u8 ", dlpack::kDLUInt, 8},
    {"uint16", " u16 ", dlpack::kDLUInt, 16},
    {"uint32", " u32 ", dlpack::kDLUInt, 32},
    {"uint64", " u64 ", dlpack::kDLUInt, 64},
    {"float16", " f16 fp16 half ", dlpack::kDLFloat, 16},
    {"bfloat16", " bf16 ", dlpack::kDLBfloat, 16},
    {"float32", " f32 fp32 single ", dlpack::kDLFloat, 32},
    {"float64", " f64 fp64 double ", dlpack::kDLFloat, 64},
    {"float8_e4m3fn", " f8_e4m3 f8_e4m3fn fp8_e4m3 e4m3fn e4m3 ", dlpack::kDLFloat8_e4m3fn, 8},
    {"float8_e5m2", " f8_e5m2 fp8_e5m2 e5m2 ", dlpack::kDLFloat8_e5m2, 8},
    {"complex64", " c64 ", dlpack::kDLComplex, 64},
    {"complex128", " c128 ", dlpack::kDLComplex, 128},
};

/// In the order of DLPack's type codes. Those from `kDLFloat8_e3m4` on have their width in their name.
inline constexpr std::string_view kTypeCodeNames[] = {"int",
                                                      "uint",
                                                      "float",
                                                      "handle",
                                                      "bfloat",
                                                      "complex",
                                                      "bool",
                                                      "float8_e3m4",
                                                      "float8_e4m3",
                                                      "float8_e4m3b11fnuz",
                                                      "float8_e4m3fn",
                                                      "float8_e4m3fnuz",
                                                      "float8_e5m2",
                                                      "float8_e5m2fnuz",
                                                      "float8_e8m0fnu",
                                                      "float6_e2m3fn",
                                                      "float6_e3m2fn",
                                                      "float4_e2m1fn"};

/// `std::complex` and its likes, told by shape because <complex> is slow to compile.
template <class T, class Part>
concept ComplexOf = std::is_same_v<typename T::value_type, Part> && sizeof(T) == 2 * sizeof(Part) &&
                    requires(const T& value) { value.imag(); };

}  // namespace detail

/// A small value type. It can also carry any DLPack type that is no `Scalar`; `scalar()` is then `opaque`.
class DType {
 public:
  static const DType boolean, int8, int16, int32, int64, uint8, uint16, uint32, uint64, float16, bfloat16, float32,
      float64, float8_e4m3fn, float8_e5m2, complex64, complex128;

  /// One opaque byte.
  constexpr DType() noexcept = default;

  /// In native byte order.
  constexpr DType(Scalar scalar) : scalar_(scalar) {
    if (scalar >= Scalar::opaque) detail::fail(ErrorCode::invalid_argument, "DType: an opaque type needs a size");
    const detail::ScalarInfo& info = detail::kScalars[static_cast<std::size_t>(scalar)];
    dlpack_ = {info.code, info.bits, 1};
    size_ = info.bits / 8;
  }

  /// `bytes` bytes that can be moved but not converted.
  [[nodiscard]] static constexpr DType opaque(std::int64_t bytes) {
    if (bytes < 1) detail::fail(ErrorCode::invalid_argument, "DType::opaque: the size is ", bytes, ", not at least 1");
    DType result;
    result.size_ = bytes;
    return result;
  }

  /// The number type that `T` is; any other trivially copyable type is opaque.
  template <class T>
  [[nodiscard]] static constexpr DType of() {
    using Plain = std::remove_cv_t<T>;
    static_assert(std::is_trivially_copyable_v<Plain>, "elements are moved as bytes");
    if constexpr (std::is_same_v<Plain, bool>) return Scalar::boolean;
    if constexpr (std::is_integral_v<Plain> && sizeof(T) <= 8) {
      return from_dlpack({std::is_signed_v<Plain> ? dlpack::kDLInt : dlpack::kDLUInt, 8 * sizeof(T), 1});
    }
    if constexpr (std::is_same_v<Plain, float>) return Scalar::float32;
    if constexpr (std::is_same_v<Plain, double>) return Scalar::float64;
    if constexpr (detail::ComplexOf<Plain, float>) return Scalar::complex64;
    if constexpr (detail::ComplexOf<Plain, double>) return Scalar::complex128;
    // Before version 13, GCC defines the macro on every architecture but has the type in C++ only on x86.
#if defined(__FLT16_MAX__) && !defined(__CUDACC__) && (defined(__x86_64__) || defined(__clang__) || __GNUC__ >= 13)
    if constexpr (std::is_same_v<Plain, _Float16>) return Scalar::float16;
#endif
    return opaque(sizeof(T));
  }

  /// Any type with at least one bit; lanes make a wider element. `padded` is DLPack's flag that each element of a
  /// sub-byte type has whole bytes to itself.
  [[nodiscard]] static constexpr DType from_dlpack(dlpack::DLDataType type, bool padded = false) {
    const std::int64_t bits = std::int64_t{type.bits} * type.lanes;
    if (bits == 0) {
      detail::fail(ErrorCode::bad_dlpack, "DType: ", type.lanes, " lanes of ", type.bits, " bits make no element");
    }
    DType result = opaque((bits + 7) / 8);
    result.dlpack_ = type;
    result.padded_ = padded && bits % 8 != 0;
    for (std::size_t i = 0; type.lanes == 1 && i < std::size(detail::kScalars); ++i) {
      if (detail::kScalars[i].code == type.code && detail::kScalars[i].bits == type.bits) {
        result.scalar_ = static_cast<Scalar>(i);
      }
    }
    return result;
  }

  /// The same, from the official header's `DLDataType`.
  template <class Official>
    requires requires(Official type) { type.lanes; }
  [[nodiscard]] static constexpr DType from_dlpack(Official type, bool padded = false) {
    return from_dlpack({type.code, type.bits, type.lanes}, padded);
  }

  /// A number type by its name or a common short form (`bfloat16`, `bf16`, `BF16`, `half`). Widths count bits.
  [[nodiscard]] static DType parse(std::string_view text) {
    if (const std::optional<DType> dtype = try_parse(text)) return *dtype;
    std::string names;
    for (const detail::ScalarInfo& info : detail::kScalars)
      names += detail::concat(names.empty() ? "" : ", ", info.name);
    detail::fail(ErrorCode::unsupported_type, "dtype: '", text, "' is not one of ", names);
  }

  [[nodiscard]] static std::optional<DType> try_parse(std::string_view text) {
    if (text.find(' ') != std::string_view::npos) return std::nullopt;
    std::string word;
    for (const char c : text) word += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    const std::string spaced = detail::concat(' ', word, ' ');
    for (std::size_t i = 0; i < std::size(detail::kScalars); ++i) {
      const detail::ScalarInfo& info = detail::kScalars[i];
      if (info.name == word || info.aliases.find(spaced) != std::string_view::npos) return static_cast<Scalar>(i);
    }
    return std::nullopt;
  }

  [[nodiscard]] constexpr Scalar scalar() const noexcept { return scalar_; }
  /// Bytes per element, rounded up for packed types.
  [[nodiscard]] constexpr std::int64_t size() const noexcept { return size_; }
  /// Whether the bytes are not in native order. Never for one-byte or opaque types.
  [[nodiscard]] constexpr bool is_swapped() const noexcept { return swapped_; }
  /// Whether elements share bytes, as DLPack's sub-byte types do. They have no addresses, so can only be passed on.
  [[nodiscard]] constexpr bool is_packed() const noexcept { return dlpack_.bits * dlpack_.lanes % 8 != 0 && !padded_; }
  /// Whether this is a sub-byte type whose elements each have whole bytes.
  [[nodiscard]] constexpr bool is_padded() const noexcept { return padded_; }

  /// The same type in the other byte order, if it has one.
  [[nodiscard]] constexpr DType swapped() const noexcept {
    DType result = *this;
    result.swapped_ = !swapped_ && size_ > 1 && scalar_ != Scalar::opaque;
    return result;
  }

  [[nodiscard]] constexpr DType native() const noexcept { return swapped_ ? swapped() : *this; }

  /// Nothing for `opaque(n)` and for swapped bytes, which DLPack cannot express.
  [[nodiscard]] constexpr std::optional<dlpack::DLDataType> to_dlpack() const noexcept {
    if (swapped_ || dlpack_.lanes == 0) return std::nullopt;
    return dlpack_;
  }

  /// `float32`, `opaque(12)`, `float4_e2m1fn`, `int8x4`. It leaves out the byte order, which `to_string` gives.
  [[nodiscard]] std::string name() const {
    if (scalar_ != Scalar::opaque) return std::string(detail::kScalars[static_cast<std::size_t>(scalar_)].name);
    if (dlpack_.lanes == 0) return detail::concat("opaque(", size_, ")");
    std::string text = dlpack_.code < std::size(detail::kTypeCodeNames)
                           ? std::string(detail::kTypeCodeNames[dlpack_.code])
                           : detail::concat("dlpack(code=", dlpack_.code, ", bits=", dlpack_.bits, ")");
    if (dlpack_.code < dlpack::kDLFloat8_e3m4) detail::append(text, dlpack_.bits);
    return dlpack_.lanes == 1 ? text : detail::concat(text, "x", dlpack_.lanes);
  }

  friend constexpr bool operator==(const DType&, const DType&) = default;

 private:
  std::int64_t size_ = 1;
  dlpack::DLDataType dlpack_{};  // No lanes for `opaque(n)`.
  Scalar scalar_ = Scalar::opaque;
  bool swapped_ = false;
  bool padded_ = false;
};

inline constexpr DType DType::boolean = Scalar::boolean;
inline constexpr DType DType::int8 = Scalar::int8;
inline constexpr DType DType::int16 = Scalar::int16;
inline constexpr DType DType::int32 = Scalar::int32;
inline constexpr DType DType::int64 = Scalar::int64;
inline constexpr DType DType::uint8 = Scalar::uint8;
inline constexpr DType DType::uint16 = Scalar::uint16;
inline constexpr DType DType::uint32 = Scalar::uint32;
inline constexpr DType DType::uint64 = Scalar::uint64;
inline constexpr DType DType::float16 = Scalar::float16;
inline constexpr DType DType::bfloat16 = Scalar::bfloat16;
inline constexpr DType DType::float32 = Scalar::float32;
inline constexpr DType DType::float64 = Scalar::float64;
inline constexpr DType DType::float8_e4m3fn = Scalar::float8_e4m3fn;
inline constexpr DType DType::float8_e5m2 = Scalar::float8_e5m2;
inline constexpr DType DType::complex64 = Scalar::complex64;
inline constexpr DType DType::complex128 = Scalar::complex128;

/// The name, and the byte order where it is not native: `big-endian float32`.
[[nodiscard]] inline std::string to_string(const DType& dtype) {
  if (!dtype.is_swapped()) return dtype.name();
  return detail::concat(std::endian::native == std::endian::little ? "big" : "little", "-endian ", dtype.name());
}

template <>
inline constexpr bool detail::kPrintable<DType> = true;

}  // namespace restride

template <>
struct std::hash<restride::DType> {
  std::size_t operator()(const restride::DType& dtype) const noexcept {
    return (static_cast<size_t>(dtype.size()) << 8U) | (static_cast<size_t>(dtype.scalar()) << 1U) |
           static_cast<size_t>(dtype.is_swapped());
  }
};
