#include "rearrange/binding.hpp"

#include <algorithm>
#include <string>

#include "restride/error.hpp"

namespace restride::patterns {
namespace {

constexpr std::int64_t kUnknown = -1;

class Binder {
 public:
  Binder(const Pattern& pattern, const Shape& shape) : left_(pattern.left), right_(pattern.right), shape_(shape) {
    named_.resize(left_.names.size(), {kUnknown, {}, {}});
    const int rank = static_cast<int>(shape.size());
    const bool has_ellipsis = left_.find(kEllipsis) >= 0;
    const int listed = static_cast<int>(left_.groups.size()) - (has_ellipsis ? 1 : 0);
    ellipsis_rank_ = rank - listed;
    if (has_ellipsis ? rank < listed : rank != listed) {
      refuse("the left side has ", has_ellipsis ? "at least " : "", listed, " axes, but the source has ", rank);
    }
  }

  void set_size(std::string_view name, std::int64_t size) {
    const int index = name == kEllipsis ? -1 : left_.find(name);
    if (index < 0) refuse("a size is given for '", name, "', which is not an axis of the pattern");
    if (size < 0) refuse("the size of axis '", name, "' is negative: ", size);
    if (named_[index].extent != kUnknown) refuse("the size of axis '", name, "' is given twice");
    named_[index].extent = size;
  }

  Binding finish() && {
    int axis = 0;
    for (const Group& group : left_.groups) {
      if (group.is_bare_ellipsis) {
        ellipsis_start_ = axis;
        axis += ellipsis_rank_;
      } else {
        split(group, axis++);
      }
    }
    for (const Group& group : right_.groups) {
      if (group.is_bare_ellipsis) {
        for (int i = 0; i < ellipsis_rank_; ++i) join(unnamed(i), new_result_axis());
      } else {
        join(group);
      }
    }
    return std::move(binding_);
  }

 private:
  /// A group as it might be written, with the sizes that are known: `(h=3 w)`.
  [[nodiscard]] std::string spell(const Group& group) const {
    std::string text;
    for (int i = group.first_name; i < group.end_name; ++i) {
      if (!text.empty()) text += ' ';
      text += left_.names[i];
      if (named_[i].extent != kUnknown) text += '=' + std::to_string(named_[i].extent);
    }
    return '(' + text + ')';
  }

  /// Finds the extents and places of the names that make up one axis of the source.
  void split(const Group& group, int axis) {
    const std::int64_t extent = shape_[axis];
    const auto mismatch = [&](std::string_view why) {
      refuse("axis ", axis, " of the source, of extent ", extent, ", cannot be read as ", spell(group), ": ", why);
    };
    if (extent < 0) mismatch("extents cannot be negative");
    std::int64_t known = 1;
    ElementaryAxis* unknown = nullptr;
    for (int i = group.first_name; i < group.end_name; ++i) {
      if (named_[i].extent != kUnknown) {
        if (__builtin_mul_overflow(known, named_[i].extent, &known)) mismatch("the sizes multiply past 64 bits");
      } else if (std::exchange(unknown, &named_[i]) != nullptr) {
        mismatch("give sizes for all of its axes but one");
      }
    }
    if (unknown == nullptr) {
      if (known != extent) mismatch("that has extent " + std::to_string(known));
    } else {
      if (known == 0) mismatch("a size cannot be inferred beside a size of 0");
      if (extent % known != 0) mismatch("it is not a multiple of " + std::to_string(known));
      unknown->extent = extent / known;
    }
    std::int64_t step = extent == 0 ? 0 : 1;
    for (int i = group.end_name; i-- > group.first_name; step *= named_[i].extent) named_[i].in_source = {axis, step};
  }

  [[nodiscard]] ElementaryAxis unnamed(int i) const {
    return {shape_[ellipsis_start_ + i], {ellipsis_start_ + i, 1}, {}};
  }

  int new_result_axis() {
    const int axis = static_cast<int>(binding_.result_shape.size());
    if (axis == kMaxRank) refuse("the result would have more than ", kMaxRank, " axes");
    binding_.result_shape.push_back(1);
    return axis;
  }

  /// Makes an axis of the result from a group, fastest name first.
  void join(const Group& group) {
    const int axis = new_result_axis();
    for (int name = group.end_name; name-- > group.first_name;) {
      if (right_.names[name] == kEllipsis) {
        for (int i = ellipsis_rank_; i-- > 0;) join(unnamed(i), axis);
      } else {
        join(named_[left_.find(right_.names[name])], axis);
      }
    }
  }

  /// Makes `part` the slowest part so far of an axis of the result.
  void join(ElementaryAxis part, int axis) {
    if (part.extent < 0) refuse("extents cannot be negative");
    std::int64_t& extent = binding_.result_shape[axis];
    part.in_result = {axis, extent};
    if (__builtin_mul_overflow(extent, part.extent, &extent)) {
      detail::fail(ErrorCode::overflow, "the extent of axis ", axis, " of the result does not fit in 64 bits");
    }
    if (part.extent != 1) binding_.axes.push_back(part);
  }

  const Side& left_;
  const Side& right_;
  const Shape& shape_;
  /// One for each of the left side's names.
  detail::SmallVector<ElementaryAxis, 12> named_;
  int ellipsis_start_ = 0;
  int ellipsis_rank_ = 0;
  Binding binding_;
};

}  // namespace

Binding bind(const Pattern& pattern, const Shape& shape, const AxisSizes& sizes) {
  Binder binder(pattern, shape);
  for (const auto& [name, size] : sizes) binder.set_size(name, size);
  return std::move(binder).finish();
}

}  // namespace restride::patterns
