// Layouts and stride patterns to and from nlohmann/json, which no other header needs.
#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>

#include "restride/error.hpp"
#include "restride/layout.hpp"
#include "restride/shape.hpp"
#include "restride/stride_pattern.hpp"

namespace restride {
namespace detail {

/// Reads an object's fields strictly, where nlohmann/json would turn 2.5 into 2 and 2^63 into a negative number.
template <class Json>
struct JsonFields {
  const char* type;
  const Json& object;

  [[nodiscard]] std::int64_t integer(const char* key) const { return to_integer(key, field(key)); }

  [[nodiscard]] Dims integers(const char* key) const {
    const Json& list = field(key);
    if (!list.is_array()) refuse(key, list, "a list");
    Dims result;
    for (const Json& item : list) result.push_back(to_integer(key, item));
    return result;
  }

  [[nodiscard]] bool boolean(const char* key) const {
    const Json& value = field(key);
    if (!value.is_boolean()) refuse(key, value, "true or false");
    return value.template get<bool>();
  }

  [[nodiscard]] const Json& field(const char* key) const {
    if (!object.contains(key)) {
      fail(ErrorCode::invalid_argument, "from_json: a ", type, " needs an object with the key '", key, "'");
    }
    return object[key];
  }

  [[nodiscard]] std::int64_t to_integer(const char* key, const Json& value) const {
    if (!value.is_number_integer() || (value.is_number_unsigned() && value.template get<std::uint64_t>() > INT64_MAX)) {
      refuse(key, value, "a signed 64-bit integer");
    }
    return value.template get<std::int64_t>();
  }

  [[noreturn]] void refuse(const char* key, const Json& value, const char* wanted) const {
    fail(ErrorCode::invalid_argument, "from_json: a ", type, "'s '", key, "' holds ",
         value.is_number() ? value.dump() : concat("a JSON ", value.type_name()), ", which is not ", wanted);
  }
};

}  // namespace detail

/// `{"offset", "shape", "strides"}`.
template <class Json>
void to_json(Json& json, const Layout& layout) {
  json = {{"offset", layout.offset()}, {"shape", layout.shape()}, {"strides", layout.strides()}};
}

/// Validates as the constructor does; an error leaves `layout` unchanged.
template <class Json>
void from_json(const Json& json, Layout& layout) {
  const detail::JsonFields<Json> fields{"Layout", json};
  layout = Layout{fields.integer("offset"), fields.integers("shape"), fields.integers("strides")};
}

/// `{"strides", "is_contiguous", "alignment"}`.
template <class Json>
void to_json(Json& json, const StridePattern& pattern) {
  json = {{"strides", pattern.strides}, {"is_contiguous", pattern.is_contiguous}, {"alignment", pattern.alignment}};
}

template <class Json>
void from_json(const Json& json, StridePattern& pattern) {
  const detail::JsonFields<Json> fields{"StridePattern", json};
  StridePattern result = StridePattern::custom(fields.integers("strides"));
  result.is_contiguous = fields.boolean("is_contiguous");
  pattern = result.with_alignment(fields.integer("alignment"));
}

}  // namespace restride
