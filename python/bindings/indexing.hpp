// NumPy's basic indexing.
#pragma once

#include "arguments.hpp"
#include "restride/layout.hpp"

namespace restride::python {

/// `layout[key]`, where the key is an integer, a slice, `...`, None, or a tuple of them.
[[nodiscard]] Layout index_layout(Layout layout, nb::handle key);

/// `layout` with one axis cut by a Python slice.
[[nodiscard]] Layout slice_layout(const Layout& layout, std::int64_t axis, nb::handle slice);

}  // namespace restride::python
