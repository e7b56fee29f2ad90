// The topics that make up the extension module.
#pragma once

#include <nanobind/nanobind.h>

namespace restride::python {

void bind_layout(nanobind::module_& module);
void bind_stride_pattern(nanobind::module_& module);
void bind_element_type(nanobind::module_& module);
void bind_tensor(nanobind::module_& module);
void bind_numpy(nanobind::module_& module);
void bind_dlpack(nanobind::module_& module);
void bind_copy(nanobind::module_& module);
void bind_rearrange(nanobind::module_& module);
void bind_overlap(nanobind::module_& module);
void bind_threads(nanobind::module_& module);

/// Gives a class its public name, which is the one that pickles store.
inline void make_public(nanobind::handle type) { type.attr("__module__") = "restride"; }

}  // namespace restride::python
