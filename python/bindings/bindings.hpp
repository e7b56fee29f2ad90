// The topics that make up the extension module.
#pragma once

#include "arguments.hpp"

namespace restride::python {

void bind_errors(nb::module_& module);
void bind_layout(nb::module_& module);
void bind_stride_pattern(nb::module_& module);
void bind_element_type(nb::module_& module);
void bind_tensor(nb::module_& module);
void bind_numpy(nb::module_& module);
void bind_torch(nb::module_& module);
void bind_capsule(nb::module_& module);
void bind_dlpack(nb::module_& module);
void bind_copy(nb::module_& module);
void bind_rearrange(nb::module_& module);
void bind_overlap(nb::module_& module);
void bind_threads(nb::module_& module);

/// Gives a class its public name, which is the one that pickles store.
inline void make_public(nb::handle type) { type.attr("__module__") = "restride"; }

}  // namespace restride::python
