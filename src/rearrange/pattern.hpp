// The grammar of einops' rearrange patterns.
#pragma once

#include <string_view>

#include "restride/detail/small_vector.hpp"
#include "restride/error.hpp"

namespace restride::patterns {

inline constexpr std::string_view kEllipsis = "...";

/// What stands for one axis of a tensor: a name, a parenthesised list of them, or `1`, which is the empty list.
/// A bare ellipsis is the exception, and stands for any number of axes.
struct Group {
  int first_name;
  int end_name;
  bool is_bare_ellipsis;
};

struct Side {
  /// Views of the pattern's text, or `kEllipsis`. No name is there twice.
  detail::SmallVector<std::string_view, 12> names;
  detail::SmallVector<Group, 8> groups;

  /// The position in `names`, or -1.
  [[nodiscard]] int find(std::string_view name) const noexcept;
};

/// Both sides have the same names, and an ellipsis on the left is bare.
struct Pattern {
  Side left;
  Side right;
};

/// Throws `Error` with the cause alone: the caller adds the operation and the pattern.
[[noreturn]] void refuse(const auto&... cause) { detail::fail(ErrorCode::invalid_argument, cause...); }

/// Refuses text that is not a pattern.
[[nodiscard]] Pattern parse(std::string_view text);

}  // namespace restride::patterns
