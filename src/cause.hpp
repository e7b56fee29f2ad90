// Lets an operation that is built on `copy` report errors under its own name.
#pragma once

#include <string_view>

#include "restride/error.hpp"

namespace restride {

[[nodiscard]] inline std::string_view cause_of(const Error& error) noexcept {
  constexpr std::string_view kPrefix = "copy: ";
  const std::string_view message = error.what();
  return message.starts_with(kPrefix) ? message.substr(kPrefix.size()) : message;
}

}  // namespace restride
