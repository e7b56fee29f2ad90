// The vocabulary alone, in a program without exceptions or RTTI that includes the official DLPack header last.
#include <restride/constant_shape.hpp>
#include <restride/dlpack.hpp>
#include <restride/mdspan.hpp>
#include <restride/overlap.hpp>
#include <restride/stride_pattern.hpp>
#if __has_include(<dlpack/dlpack.h>)
#include <dlpack/dlpack.h>
#else
using restride::dlpack::DLManagedTensor;
#endif

#include "check.h"

int main() {
  using namespace restride;
  const Layout columns = Layout::column_major({2, 3});
  CHECK(!Layout::try_make(0, {-1}, {1}) && !columns.try_reshape({6}) && !columns.try_broadcast_as({3, 2}));
  CHECK(columns.transpose().try_reshape({-1}) == Layout::contiguous({6}));
  CHECK(IndexIter(columns).rbegin()->offset == 5 && StridePattern::of(columns).is_contiguous);
  CHECK(ConstantShape<3>(columns).index(1) == 2 &&
        ConstantShape<2, std::int64_t>(Array<std::int64_t, 1>{7}).back() == 7);
  CHECK(!DType::try_parse("float33") && !TensorView::try_from_byte_strides(nullptr, DType::int8, {1}, {}));

  float storage[6] = {};
  const TensorView view(storage, columns);
  DLManagedTensor* const managed = to_dlpack<DLManagedTensor>(view);
  CHECK(overlaps(from_dlpack(managed->dl_tensor), view) == Overlap::yes && self_overlaps(view) == Overlap::no);
  managed->dl_tensor.ndim = -1;
  CHECK(!try_from_dlpack(managed->dl_tensor) && !try_from_dlpack(managed));

  // Any other error terminates.
  std::set_terminate([] { std::_Exit(EXIT_SUCCESS); });
  static_cast<void>(columns.reshaped({6}));
  return EXIT_FAILURE;
}
