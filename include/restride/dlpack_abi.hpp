// DLPack 1.3's types in restride's namespace, where they can sit beside any version of the official header.
#pragma once

#include <cstdint>

namespace restride::dlpack {

using std::int32_t, std::int64_t, std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t;

#include "restride/detail/dlpack_declarations.h"

inline constexpr uint32_t kMajorVersion = 1;
inline constexpr uint32_t kMinorVersion = 3;

inline constexpr uint64_t kFlagReadOnly = 1;
/// The producer made a copy, which the consumer alone holds.
inline constexpr uint64_t kFlagIsCopied = 2;
/// Elements of a sub-byte type have whole bytes each; otherwise they are packed.
inline constexpr uint64_t kFlagIsSubbyteTypePadded = 4;

constexpr bool operator==(const DLDataType& a, const DLDataType& b) noexcept {
  return a.code == b.code && a.bits == b.bits && a.lanes == b.lanes;
}

}  // namespace restride::dlpack
