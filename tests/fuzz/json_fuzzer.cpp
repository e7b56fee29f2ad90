// A document is read exactly when it holds a valid layout or pattern, and is written back the same. The views of a
// layout that was read, however extreme, lead to its own elements.
#include <nlohmann/json.hpp>

#include "fuzz.hpp"
#include "restride/json.hpp"

namespace restride::testing {
namespace {

using nlohmann::json;

/// Builds an object, now and then with a field or an item that is missing or of the wrong type.
class Document {
 public:
  explicit Document(Dice& dice) : dice_(dice) {}

  void add(const char* key, json value) {
    if (dice_.one_in(12)) {
      well_formed_ = false;
      if (dice_.one_in(8)) return;
      json& spoilt = value.is_array() && !value.empty() && dice_.one_in(2) ? value.back() : value;
      spoilt = json::parse(dice_.pick({"null", "2.0", "2.5", "1e300", "\"3\"", "{}", "[[1]]", "9223372036854775808",
                                       "-9223372036854775809", "18446744073709551616"}));
    }
    object_[key] = std::move(value);
  }

  /// Checks that reading into `value` works exactly if it should, and otherwise leaves it alone.
  template <class T>
  bool read_into(T& value, bool valid) const {
    const T before = value;
    const bool read = succeeds([&] { json::parse(object_.dump()).get_to(value); });
    REQUIRE(read == (well_formed_ && valid));
    REQUIRE(read ? json(value) == object_ : value == before);
    return read;
  }

 private:
  Dice& dice_;
  json object_;
  bool well_formed_ = true;
};

Dims some_index(Dice& dice, const Layout& layout) {
  Dims index;
  for (const std::int64_t extent : layout.shape()) index.push_back(dice.pick({0L, extent - 1, extent / 2}));
  return index;
}

/// Where `make` gives a view of `layout`, `origin(view, index)` turns an index of it into one of `layout`.
void check_view(Dice& dice, const Layout& layout, const auto& make, const auto& origin) {
  Layout view;
  if (!succeeds([&] { view = make(); })) return;
  REQUIRE(is_valid(view.offset(), view.shape(), view.strides()));
  if (view.size() == 0) return;
  Dims index = some_index(dice, view);
  const std::int64_t offset = view.offset_of(index);
  origin(view, index);
  REQUIRE(offset == layout.offset_of(index));
}

void check_views(Dice& dice, const Layout& layout) {
  const Shape& shape = layout.shape();
  const auto in_same_order = [&](const Layout& view, Dims& index) {
    REQUIRE(view.size() == layout.size());
    std::int64_t flat = 0;
    for (std::size_t i = 0; i < index.size(); ++i) flat = flat * view.shape()[i] + index[i];
    index = shape;
    for (std::size_t i = index.size(); i-- > 0; flat /= shape[i]) index[i] = flat % shape[i];
  };
  check_view(dice, layout, [&] { return layout.coalesce(); }, in_same_order);
  check_view(dice, layout, [&] { return layout.reshaped(wild_numbers(dice, dice.between(0, 3))); }, in_same_order);
  check_view(dice, layout, [&] { return layout.unsqueeze(wild_number(dice)); }, in_same_order);
  if (layout.rank() == 0) return;

  const std::int64_t axis = dice.between(0, layout.rank() - 1);
  const Wide extent = shape[axis];
  const std::int64_t start = wild_number(dice);
  const std::int64_t step = wild_number(dice);
  check_view(
      dice, layout, [&] { return layout.flip(axis); },
      [&](const Layout&, Dims& index) { index[axis] = shape[axis] - 1 - index[axis]; });
  check_view(
      dice, layout, [&] { return layout.select(axis, start); },
      [&](const Layout&, Dims& index) { index.insert(index.begin() + axis, start); });
  check_view(
      dice, layout, [&] { return layout.slice(axis, start, wild_number(dice), step); },
      [&](const Layout&, Dims& index) {
        const Wide first = std::clamp<Wide>(start < 0 ? start + extent : start, 0, extent - 1);
        index[axis] = static_cast<std::int64_t>(first + Wide{index[axis]} * step);
      });
  check_view(
      dice, layout, [&] { return layout.sliding_window(axis, start, step); },
      [&](const Layout&, Dims& index) {
        index[axis] = index[axis] * step + index.back();
        index.pop_back();
      });
  check_view(
      dice, layout, [&] { return layout.diagonal(start); },
      [&](const Layout&, Dims& index) {
        const std::int64_t i = index.back();
        index.pop_back();
        index.insert(index.begin(), start < 0 ? i : i + start);
        index.insert(index.begin(), start < 0 ? i - start : i);
      });
}

void fuzz_layout(Dice& dice) {
  const std::int64_t offset = wild_number(dice);
  const Shape shape = wild_numbers(dice, wild_rank(dice));
  const Strides strides = wild_numbers(dice, dice.one_in(16) ? wild_rank(dice) : std::ssize(shape));
  Document document(dice);
  document.add("offset", offset);
  document.add("shape", shape);
  document.add("strides", strides);
  Layout layout = Layout::contiguous({7});
  if (document.read_into(layout, is_valid(offset, shape, strides))) check_views(dice, layout);
}

void fuzz_pattern(Dice& dice) {
  const Strides strides = wild_numbers(dice, wild_rank(dice));
  const std::int64_t alignment = wild_number(dice);
  Document document(dice);
  document.add("strides", strides);
  document.add("is_contiguous", dice.one_in(2));
  document.add("alignment", alignment);
  StridePattern pattern = StridePattern::custom({7});
  document.read_into(pattern, strides.size() <= kMaxRank && alignment >= 0 && (alignment & (alignment - 1)) == 0);
  REQUIRE(pattern.access_cost() >= 1);
}

}  // namespace

void fuzz(std::span<const std::uint8_t> input) {
  Dice dice(input);
  dice.one_in(8) ? fuzz_pattern(dice) : fuzz_layout(dice);
}

}  // namespace restride::testing
