#include "restride/rearrange.hpp"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "bindings.hpp"
#include "job.hpp"
#include "numpy.hpp"
#include "public_function.hpp"
#include "python_function.hpp"
#include "rearrange/binding.hpp"
#include "restride/permute_inplace.hpp"
#include "streams.hpp"

namespace restride::python {
namespace {

constexpr std::pair<std::string_view, nb::handle Keywords::*> kCopyKeywords[] = {
    {"out", &Keywords::out},        {"dtype", &Keywords::dtype}, {"order", &Keywords::order},
    {"scale", &Keywords::scale},    {"shift", &Keywords::shift}, {"saturate", &Keywords::saturate},
    {"threads", &Keywords::threads}};

nb::object rearrange_array(nb::handle src, nb::handle pattern_object, nb::handle given) {
  const std::string_view pattern = to_text(pattern_object, "rearrange", "pattern");
  const std::vector<std::string> axes = pattern_axes(pattern);
  AxisSizes sizes;
  Keywords keywords;
  for (const auto [key, value] : nb::borrow<nb::dict>(given)) {
    const std::string name(to_text(key, "rearrange", "keyword"));
    const auto* const option =
        std::ranges::find_if(kCopyKeywords, [&](const auto& known) { return known.first == name; });
    if (std::ranges::find(axes, name) != axes.end()) {
      sizes.emplace_back(name, to_integer(value, "rearrange", name.c_str()));
    } else if (option != std::end(kCopyKeywords)) {
      keywords.*option->second = value;
    } else {
      fail(ErrorCode::unsupported_type, "rearrange: \"", pattern, "\" has no axis '", name,
           "', and copy has no such keyword");
    }
  }
  const Job job("rearrange", src, keywords);
  const Shape shape = rearranged_shape(job.source().shape(), pattern, sizes);
  return job.run([&](const TensorView& from, const TensorView& to,
                     const CopyOptions& options) { rearrange(from, pattern, sizes, to, options); },
                 &shape);
}

nb::object permute_array(nb::handle object, nb::handle axes, nb::handle threads) {
  constexpr const char* kOperation = "permute_inplace";
  const Array array = import_array(object, kOperation);
  check_record_destination(array, kOperation);
  const Dims order = to_dims(axes, kOperation, "axes");
  const CopyOptions options{.threads = threads.is_none() ? 0 : to_thread_count(threads, kOperation)};
  on_behalf_of(kOperation, [&] { make_ready_on_host(array); });
  const TensorView result = [&] {
    const LongWork scope(array.tensor, array.tensor);
    return permute_inplace(array.tensor, order, options);
  }();
  report_write(array);
  return alias_like(object, array, result);
}

/// The result's shape and the elementary axes, for rearranging a file one block at a time.
nb::tuple bind_pattern(nb::handle shape_object, nb::handle pattern_object, const nb::dict& given) {
  const Shape shape = to_dims(shape_object, "rearrange", "shape");
  const std::string_view pattern = to_text(pattern_object, "rearrange", "pattern");
  AxisSizes sizes;
  for (const auto [name, size] : nb::borrow<nb::dict>(given)) {
    sizes.emplace_back(to_text(name, "rearrange", "axis"), to_integer(size, "rearrange", "size"));
  }
  const Shape result_shape = rearranged_shape(shape, pattern, sizes);  // First, for its fuller error messages.
  nb::list axes;
  for (const auto& [extent, in_source, in_result] : patterns::bind(patterns::parse(pattern), shape, sizes).axes) {
    axes.append(nb::make_tuple(extent, in_source.axis, in_source.step, in_result.axis, in_result.step));
  }
  return nb::make_tuple(to_tuple(result_shape), axes);
}

}  // namespace

void bind_rearrange(nb::module_& module) {
  module.def("bind_pattern", &bind_pattern);
  module.def("pattern_axes", [](nb::handle pattern) {
    nb::list names;
    for (const std::string& name : pattern_axes(to_text(pattern, "rearrange", "pattern"))) names.append(to_str(name));
    return names;
  });
  def_public<rearrange_array>(
      module,
      "rearrange(src, pattern, /, **keywords)\n--\n\n"
      "Splits, reorders and joins axes as an einops pattern says, in one pass, into new memory or `out`.\n\n"
      "A keyword that names an axis of the pattern is its size. Any other is one of `copy`'s, and applies to the "
      "result's shape.");
  def_public<permute_array>(
      module,
      "permute_inplace(array, axes, *, threads=None)\n--\n\n"
      "Reorders a dense array's own memory, and returns a row-major array on it that equals the old "
      "`array.transpose(axes)`.\n\n"
      "`array` and its other views then show the elements in their new places.");
}

}  // namespace restride::python
