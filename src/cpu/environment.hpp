// Reads the variables that users set.
#pragma once

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <string>

namespace restride::cpu {

/// Empty if the variable is not set.
[[nodiscard]] inline std::string text_in_environment(const char* variable) {
  const char* const value = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): restride never writes to it
  return value != nullptr ? value : "";
}

/// The same in lower case, and without spaces.
[[nodiscard]] inline std::string word_in_environment(const char* variable) {
  std::string word = text_in_environment(variable);
  std::ranges::transform(word, word.begin(), [](unsigned char letter) { return std::tolower(letter); });
  std::erase_if(word, [](unsigned char letter) { return std::isspace(letter) != 0; });
  return word;
}

[[nodiscard]] inline bool is_switched_off(const char* variable) {
  const std::string word = word_in_environment(variable);
  return word == "0" || word == "off" || word == "no" || word == "false";
}

}  // namespace restride::cpu
