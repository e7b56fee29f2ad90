// Must compile, with a warning for each of the last two statements and no other.
#include <restride/dlpack.hpp>

void look_at(const restride::TensorView& view);

void keep_views(restride::dlpack::DLManagedTensorVersioned* (*produce)()) {
  look_at(restride::from_dlpack(produce()));
  restride::Tensor kept = restride::from_dlpack(produce());
  kept = restride::from_dlpack(produce());
  restride::TensorView view = kept;
  view = kept;

  const restride::TensorView dangling = restride::from_dlpack(produce());  // expected-warning 1+ {{keep the Tensor}}
  view = restride::from_dlpack(produce());                                 // expected-warning 1+ {{keep the Tensor}}
}
