#include "rearrange/pattern.hpp"

#include <algorithm>

#include "restride/error.hpp"
#include "restride/rearrange.hpp"

namespace restride::patterns {
namespace {

constexpr std::string_view kArrow = "->";
constexpr std::string_view kSpaces = " \t\n\r";
constexpr std::string_view kWordEnds = " \t\n\r()";
constexpr std::string_view kEllipsisCharacter = "\xE2\x80\xA6";  // U+2026 in UTF-8

bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

/// All of UTF-8 beyond ASCII counts as letters.
bool is_letter(char byte) {
  return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') || static_cast<unsigned char>(byte) >= 0x80;
}

void check_name(std::string_view name) {
  const auto allowed = [](char byte) { return is_letter(byte) || is_digit(byte) || byte == '_'; };
  if (is_letter(name.front()) && name.back() != '_' && std::ranges::all_of(name, allowed)) return;
  refuse("'", name,
         "' is not an axis name, which has only letters, digits and underscores, starts with a letter and does not end "
         "with an underscore");
}

/// Adds a name or an ellipsis; `1` adds nothing.
void add_word(Side& side, std::string_view word, std::string_view which) {
  if (std::ranges::all_of(word, is_digit)) {
    if (word.find_first_not_of('0') == word.size() - 1 && word.back() == '1') return;
    refuse("the only number that can stand for an axis is 1, not ", word, "; name the axis and give its size");
  }
  if (word == kEllipsisCharacter) word = kEllipsis;
  if (word != kEllipsis) check_name(word);
  if (side.find(word) >= 0) refuse("axis '", word, "' appears twice on the ", which);
  side.names.push_back(word);
}

Side parse_side(std::string_view text, std::string_view which) {
  Side side;
  bool in_parentheses = false;
  int first_name = 0;
  for (std::size_t at = 0; (at = text.find_first_not_of(kSpaces, at)) != std::string_view::npos;) {
    const char next = text[at];
    if (next == '(' || next == ')') {
      if (next == '(' && in_parentheses) refuse("parentheses are nested on the ", which);
      if (next == ')' && !in_parentheses) refuse("a ')' on the ", which, " has no '('");
      in_parentheses = next == '(';
      ++at;
    } else {
      const std::string_view word = text.substr(at, text.find_first_of(kWordEnds, at) - at);
      add_word(side, word, which);
      at += word.size();
    }
    if (in_parentheses) continue;
    const int end_name = static_cast<int>(side.names.size());
    side.groups.push_back(
        {first_name, end_name, next != ')' && end_name > first_name && side.names.back() == kEllipsis});
    first_name = end_name;
  }
  if (in_parentheses) refuse("a '(' on the ", which, " has no ')'");
  return side;
}

void check_all_appear(const Side& side, const Side& other, std::string_view which) {
  for (const std::string_view name : side.names) {
    if (other.find(name) < 0) refuse("axis '", name, "' appears only on the ", which);
  }
}

}  // namespace

int Side::find(std::string_view name) const noexcept {
  const auto* const found = std::ranges::find(names, name);
  return found == names.end() ? -1 : static_cast<int>(found - names.begin());
}

Pattern parse(std::string_view text) {
  if (text.size() > kMaxPatternLength) {
    refuse("the pattern has ", text.size(), " bytes, and the limit is ", kMaxPatternLength);
  }
  const std::size_t arrow = text.find(kArrow);
  if (arrow == std::string_view::npos || arrow != text.rfind(kArrow)) refuse("a pattern needs exactly one '->'");
  Pattern pattern{parse_side(text.substr(0, arrow), "left"), parse_side(text.substr(arrow + kArrow.size()), "right")};
  check_all_appear(pattern.left, pattern.right, "left");
  check_all_appear(pattern.right, pattern.left, "right");
  if (pattern.left.find(kEllipsis) >= 0 && std::ranges::none_of(pattern.left.groups, &Group::is_bare_ellipsis)) {
    refuse("'...' cannot be in parentheses on the left");
  }
  return pattern;
}

}  // namespace restride::patterns
