// A pattern is accepted exactly when a second, naive reading of the grammar accepts it, and then `rearrange` agrees
// with a loop over its names. With sizes that are wrong it writes nothing.
#include <cctype>
#include <map>
#include <numeric>
#include <optional>
#include <string>

#include "fuzz.hpp"
#include "restride/rearrange.hpp"

namespace restride::testing {
namespace {

/// An input that spells out its pattern has this many bytes before it, for the dice.
constexpr std::size_t kScriptBytes = 16;
constexpr std::int64_t kMostElements = 500;

using Group = std::vector<std::string>;
using Side = std::vector<Group>;
using Extents = std::map<std::string, std::int64_t>;

bool is_name(const std::string& word) {
  const auto is_letter = [](unsigned char byte) { return byte >= 0x80 || std::isalpha(byte) != 0; };
  const auto is_allowed = [&](unsigned char byte) { return is_letter(byte) || std::isdigit(byte) != 0 || byte == '_'; };
  return is_letter(word.front()) && word.back() != '_' && std::ranges::all_of(word, is_allowed);
}

struct Reading {
  Side groups;
  /// Sorted.
  Group names;
  /// The position in `groups` of an ellipsis outside parentheses.
  std::optional<std::size_t> bare_ellipsis;
};

std::optional<Reading> read_side(const std::string& text) {
  Reading side;
  std::string word;
  int depth = 0;
  for (const char byte : text + ' ') {
    if (std::string_view(" \t\n\r()").find(byte) == std::string_view::npos) {
      word += byte;
      continue;
    }
    if (word == "…") word = "...";
    if (word == "..." && depth == 0) side.bare_ellipsis = side.groups.size();
    if (!word.empty() && depth == 0) side.groups.emplace_back();
    if (!word.empty() && word != std::string(word.size() - 1, '0') + '1') {
      if (word != "..." && !is_name(word)) return std::nullopt;
      side.groups.back().push_back(word);
      side.names.push_back(word);
    }
    word.clear();
    if (byte == '(') side.groups.emplace_back();
    depth += (byte == '(' ? 1 : 0) - (byte == ')' ? 1 : 0);
    if (depth < 0 || depth > 1) return std::nullopt;
  }
  std::ranges::sort(side.names);
  if (depth != 0 || std::ranges::adjacent_find(side.names) != side.names.end()) return std::nullopt;
  return side;
}

/// Gives the ellipsis `rank` names, which no pattern could hold: "0", "1" and so on.
Side expand(const Reading& side, std::int64_t rank) {
  Side result;
  for (std::size_t i = 0; i < side.groups.size(); ++i) {
    if (i != side.bare_ellipsis) result.emplace_back();
    for (const std::string& name : side.groups[i]) {
      for (std::int64_t n = 0; n < (name == "..." ? rank : 1); ++n) {
        if (i == side.bare_ellipsis) result.emplace_back();
        result.back().push_back(name == "..." ? std::to_string(n) : name);
      }
    }
  }
  return result;
}

Shape shape_of(const Side& side, const Extents& extents) {
  Shape shape;
  for (const Group& group : side) {
    shape.push_back(1);
    for (const std::string& name : group) shape.back() *= extents.at(name);
  }
  return shape;
}

/// For each element of a side in row-major order, the sum of its coordinates times the names' `weights`.
std::vector<std::int64_t> list_elements(const Side& side, const Extents& extents, const Extents& weights) {
  std::vector<std::int64_t> sums{0};
  for (const Group& group : side) {
    for (const std::string& name : group) {
      const std::int64_t extent = extents.at(name);
      const std::int64_t weight = weights.at(name);
      if (extent == 1) continue;
      for (const std::int64_t sum : std::exchange(sums, {})) {
        for (std::int64_t i = 0; i < extent; ++i) sums.push_back(sum + i * weight);
      }
    }
  }
  return sums;
}

void check_rearrange(Dice& dice, const std::string& pattern, const Side& left, const Side& right) {
  Extents extents;
  Extents weights;
  AxisSizes sizes;
  std::int64_t count = 1;
  for (const Group& group : left) {
    const std::int64_t inferred = dice.between(0, std::ssize(group));
    for (std::int64_t i = 0; i < std::ssize(group); ++i) {
      const bool given = i != inferred && is_name(group[i]);
      const std::int64_t extent = count > kMostElements ? 1 : dice.between(group.size() == 1 ? 0 : 1, 5);
      extents[group[i]] = extent;
      weights[group[i]] = count;
      count *= std::max<std::int64_t>(extent, 1);
      if (given) sizes.emplace_back(group[i], extent);
    }
  }
  const Shape shape = shape_of(left, extents);
  const Shape result_shape = shape_of(right, extents);
  if (shape.size() > kMaxRank) return;
  if (result_shape.size() > kMaxRank) return REQUIRE(!succeeds([&] { (void)rearranged_shape(shape, pattern, sizes); }));
  REQUIRE(rearranged_shape(shape, pattern, sizes) == result_shape);

  const std::vector<std::int64_t> in = list_elements(left, extents, weights);
  const std::vector<std::int64_t> blank(in.size(), -1);
  std::vector<std::int64_t> out = blank;
  const auto run = [&] {
    rearrange({in.data(), Layout::contiguous(shape)}, pattern, sizes, {out.data(), Layout::contiguous(result_shape)},
              {.threads = 1});
  };
  run();
  REQUIRE(out == list_elements(right, extents, weights));

  if (sizes.empty()) return;
  sizes[dice.between(0, std::ssize(sizes) - 1)].second = wild_number(dice);
  out = blank;
  REQUIRE(succeeds(run) ? std::ranges::count(out, -1) == 0 : out == blank);
}

/// Whatever is accepted for an extreme shape keeps the number of elements, here modulo 2^64.
void check_wild_shape(Dice& dice, const std::string& pattern, const Side& left) {
  const Shape shape = wild_numbers(dice, std::ssize(left));
  AxisSizes sizes;
  for (const Group& group : left) {
    for (std::size_t i = 1; i < group.size(); ++i) sizes.emplace_back(group[i], wild_number(dice));
  }
  succeeds([&] {
    const Shape result = rearranged_shape(shape, pattern, sizes);
    REQUIRE(std::ranges::none_of(result, [](std::int64_t extent) { return extent < 0; }));
    REQUIRE(detail::count_elements(result) == detail::count_elements(shape));
    const TensorView src = TensorView::from_byte_strides(nullptr, {}, shape, wild_numbers(dice, std::ssize(shape)));
    const TensorView dst = TensorView::from_byte_strides(nullptr, {}, result, wild_numbers(dice, std::ssize(result)));
    REQUIRE(succeeds([&] { rearrange(src, pattern, sizes, dst); }) == (src.size() == 0));
  });
}

/// Raw bytes are seldom a valid pattern, so half of the inputs choose one that nearly always is.
std::string compose_pattern(Dice& dice) {
  const Group words{"a", "...", "b2", "c_d", "1", "é", "f", "g"};
  std::vector<std::size_t> order(dice.between(0, std::ssize(words)));
  std::iota(order.begin(), order.end(), 0);
  std::string pattern;
  for (const bool is_left : {true, false}) {
    dice.shuffle(order);
    bool open = false;
    for (const std::size_t i : order) {
      const bool may_group = !is_left || words[i] != "...";
      const bool closes = open && (!may_group || dice.one_in(3));
      const bool opens = (!open || closes) && may_group && dice.one_in(2);
      pattern += detail::concat(closes ? ")" : "", opens ? "(" : "", words[i], ' ');
      open = opens || (open && !closes);
    }
    pattern += detail::concat(open ? ")" : "", is_left ? "->" : "");
  }
  return pattern;
}

}  // namespace

void fuzz(std::span<const std::uint8_t> input) {
  if (input.size() < kScriptBytes) return;
  const bool is_spelt = input[0] % 2 == 0;
  Dice dice(input.subspan(1, is_spelt ? kScriptBytes - 1 : std::dynamic_extent));
  const std::string pattern = is_spelt ? std::string(input.begin() + kScriptBytes, input.end()) : compose_pattern(dice);

  const std::size_t arrow = pattern.find("->");
  const std::optional<Reading> left = read_side(pattern.substr(0, arrow));
  const std::optional<Reading> right = arrow == std::string::npos ? std::nullopt : read_side(pattern.substr(arrow + 2));
  const bool has_ellipsis = left && std::ranges::count(left->names, "...") != 0;
  const bool valid = pattern.size() <= kMaxPatternLength && left && right && left->names == right->names &&
                     has_ellipsis == left->bare_ellipsis.has_value();
  REQUIRE(succeeds([&] { (void)pattern_axes(pattern); }) == valid);
  if (!valid) return;

  const std::int64_t ellipsis_rank = wild_rank(dice);
  if (dice.one_in(4)) return check_wild_shape(dice, pattern, expand(*left, ellipsis_rank));
  check_rearrange(dice, pattern, expand(*left, ellipsis_rank), expand(*right, ellipsis_rank));
}

}  // namespace restride::testing
