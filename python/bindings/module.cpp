#include "bindings.hpp"

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param): the macro chooses.
  using namespace restride::python;
  // Other libraries may rightly hold a tensor until the process ends.
  nb::set_leak_warnings(false);
  module.attr("__version__") = RESTRIDE_VERSION;
  bind_errors(module);
  bind_layout(module);
  bind_stride_pattern(module);
  bind_element_type(module);
  bind_tensor(module);
  bind_numpy(module);
  bind_torch(module);
  bind_capsule(module);
  bind_dlpack(module);
  bind_copy(module);
  bind_rearrange(module);
  bind_overlap(module);
  bind_threads(module);
}
