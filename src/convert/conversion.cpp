#include "convert/conversion.hpp"

#include "convert/route.hpp"
#include "restride/error.hpp"

namespace restride::convert {
namespace {

void check_arithmetic(DType type) {
  if (is_integer(type.scalar()) || is_float(type.scalar())) return;
  detail::fail(ErrorCode::unsupported_type, "scale and shift need integers or real floats, not ", type);
}

void check_cast(DType from, DType to) {
  if (from.scalar() == Scalar::opaque || to.scalar() == Scalar::opaque) {
    detail::fail(ErrorCode::unsupported_type, "cannot convert ", from, " to ", to, ": ",
                 from.scalar() == Scalar::opaque ? from : to, " can be moved but not converted");
  }
  if (is_complex(from.scalar()) && !is_complex(to.scalar()) && to.scalar() != Scalar::boolean) {
    detail::fail(ErrorCode::unsupported_type, "cannot convert ", from, " to ", to,
                 ": that would drop the imaginary part; copy a view of the real part instead");
  }
}

}  // namespace

Conversion make_conversion(DType from, DType to, bool saturate, bool scaled, bool shifted) {
  Conversion conversion{.from = from, .to = to, .saturate = saturate, .scaled = scaled, .shifted = shifted};
  if (from != to) check_cast(from, to);
  if (conversion.is_affine()) {
    check_arithmetic(from);
    check_arithmetic(to);
    if (!fits_float32(from.scalar()) || !fits_float32(to.scalar())) conversion.compute = DType::float64;
  }
  return conversion;
}

}  // namespace restride::convert
