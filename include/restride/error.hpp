// The one exception type, and how its messages are put together.
#pragma once

#include <cstdio>
#include <exception>
#include <iosfwd>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "restride/export.h"

namespace restride {

/// The numbers are fixed: they are also the C API's statuses.
enum class ErrorCode : int {
  invalid_argument = 1,
  out_of_range,        ///< An axis, an index, or a layout that leaves its buffer.
  unsupported_type,    ///< A dtype that the operation cannot take.
  overflow,            ///< A size, span or stride that its integer type cannot hold.
  read_only,           ///< A write to a read-only view.
  overlap,             ///< A destination that overlaps itself, or may.
  unsupported_device,  ///< Memory that the operation cannot reach.
  out_of_memory,
  bad_dlpack,      ///< A malformed DLPack tensor, or a view that DLPack cannot express.
  work_limit,      ///< An exact answer would take too long.
  needs_copy,      ///< No view has the shape asked for.
  device_failure,  ///< The GPU's runtime reported an error, perhaps of earlier work.
};

/// `what()` names the operation, the cause and the offending values.
class RESTRIDE_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  [[nodiscard]] ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

namespace detail {

template <class Part>
void append(std::string& text, const Part& part) {
  if constexpr (std::is_convertible_v<const Part&, std::string_view>) {
    text += std::string_view(part);
  } else if constexpr (std::is_same_v<Part, char>) {
    text += part;
  } else {
    using std::to_string;
    text += to_string(part);
  }
}

/// Joins text, numbers and anything with a `to_string`.
template <class... Parts>
[[nodiscard]] std::string concat(const Parts&... parts) {
  std::string text;
  (append(text, parts), ...);
  return text;
}

// The linker keeps one copy of each inline function, and it may be the one built with -fno-exceptions. So that copy
// throws too if any part of the program can; otherwise the C API would terminate where it should return a status.
#ifdef __cpp_exceptions
[[noreturn, gnu::used]] inline void throw_error(ErrorCode code, std::string&& message) {
  throw Error(code, std::string(std::move(message)));
}
#else
[[gnu::weak]] void throw_error(ErrorCode code, std::string&& message);
#endif

/// Throws an `Error` whose message is the parts joined, or terminates in a program without exceptions.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorCode code, const Parts&... parts) {
  std::string message = concat(parts...);
#ifndef __cpp_exceptions
  if (throw_error == nullptr) {
    std::fprintf(stderr, "restride: %s\n", message.c_str());
    std::terminate();
  }
#endif
  throw_error(code, std::move(message));
  std::terminate();
}

/// What is wrong with an input, if anything. A check returns one so that its throwing and `try_` forms can share it.
struct Flaw {
  ErrorCode code{};
  const char* cause = nullptr;

  explicit operator bool() const noexcept { return cause != nullptr; }
};

/// Opts a type with a `to_string` into `operator<<`.
template <class T>
inline constexpr bool kPrintable = false;

}  // namespace detail

/// Prints any of the vocabulary's types. A template, so that no header need include <ostream>.
template <class Traits, class T>
  requires detail::kPrintable<T>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const T& value) {
  return out << to_string(value);
}

}  // namespace restride
