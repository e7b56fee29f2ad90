#include "restride/overlap.hpp"

#include <optional>

#include "array.hpp"
#include "bindings.hpp"
#include "numpy.hpp"
#include "public_function.hpp"

namespace restride::python {
namespace {

// Guesses before giving up. A caller who asks outright will wait longer than a copy does: a fraction of a second.
constexpr std::int64_t kWorkLimit = 10'000'000;

nb::object arrays_overlap(nb::handle a, nb::handle b, nb::handle work_limit) {
  const Array first = import_array(a, "overlaps");
  const Array second = import_array(b, "overlaps");
  const std::int64_t limit = work_limit.is_none() ? kWorkLimit : to_integer(work_limit, "overlaps", "work_limit");
  if (limit < 0) fail(ErrorCode::invalid_argument, "overlaps: work_limit is ", limit, ", not at least 0");
  const Overlap answer = overlaps(seen_from_mapping_of(second, first).value_or(first.tensor), second.tensor, limit);
  if (answer == Overlap::unknown) {
    fail(ErrorCode::work_limit, "overlaps: no answer within the work limit of ", limit, " for ", first.tensor, " and ",
         second.tensor);
  }
  return nb::bool_(answer == Overlap::yes);
}

}  // namespace

void bind_overlap(nb::module_& module) {
  def_public<arrays_overlap>(
      module,
      "overlaps(a, b, *, work_limit=None)\n--\n\n"
      "Whether some byte belongs to an element of both arrays.\n\n"
      "The answer is exact. Where it would take more than `work_limit` guesses, the call raises ValueError.");
}

}  // namespace restride::python
