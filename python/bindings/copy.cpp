#include "bindings.hpp"
#include "job.hpp"
#include "order.hpp"
#include "public_function.hpp"
#include "python_function.hpp"
#include "restride/restride.hpp"

namespace restride::python {
namespace {

nb::object copy_array(nb::handle src, nb::handle out, nb::handle dtype, nb::handle order, nb::handle scale,
                      nb::handle shift, nb::handle saturate, nb::handle threads) {
  return Job("copy", src, {out, dtype, order, scale, shift, saturate, threads}).run(restride::copy);
}

nb::object explain_copy(nb::handle src, nb::handle out, nb::handle dtype, nb::handle order, nb::handle scale,
                        nb::handle shift, nb::handle saturate, nb::handle threads) {
  static PythonFunction report("restride._display", "Report");
  return report(to_str(Job("explain", src, {out, dtype, order, scale, shift, saturate, threads}).explain()));
}

nb::object ascontiguous(nb::handle src, nb::handle order) {
  const Job job("ascontiguous", src, {.order = order});
  const TensorView& source = job.source();
  if (is_dense_in(to_axis_order(order, source.rank(), &source, "ascontiguous"), source)) return nb::borrow(src);
  return job.run(restride::copy);
}

}  // namespace

void bind_copy(nb::module_& module) {
  def_public<copy_array>(
      module,
      "copy(src, out=None, *, dtype=None, order='C', scale=None, shift=None, saturate=False, threads=None)\n--\n\n"
      "Copies `src` into `out`, to whose shape it broadcasts, or into a new array of the same kind; returns that.\n\n"
      "dtype: the new array's; a name, or a dtype of NumPy, PyTorch or JAX. None keeps that of `src`.\n"
      "order: the new array's; 'C', 'F', 'K' (as `src`), or the axes from slowest to fastest.\n"
      "scale, shift: numbers, or arrays that broadcast to the result, which is then `src * scale + shift`.\n"
      "saturate: clamp values that would otherwise wrap or become infinite.\n"
      "threads: the most to use; None means `get_num_threads()`.");
  def_public<explain_copy>(
      module,
      "explain(src, out=None, *, dtype=None, order='C', scale=None, shift=None, saturate=False, threads=None)\n--\n\n"
      "Reports the plan that `copy` would run with the same arguments. Touches no element.");
  def_public<ascontiguous>(
      module,
      "ascontiguous(src, order='C')\n--\n\n"
      "`src` itself if it is dense in that order, which is as in `copy`; otherwise a copy that is.");
}

}  // namespace restride::python
