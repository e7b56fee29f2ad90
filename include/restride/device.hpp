// Where a tensor's memory is.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "restride/error.hpp"

namespace restride {

/// DLPack's device codes. Any other number can be carried too.
enum class DeviceType : std::int32_t {
  cpu = 1,
  cuda = 2,
  cuda_host = 3,
  opencl = 4,
  vulkan = 7,
  metal = 8,
  vpi = 9,
  rocm = 10,
  rocm_host = 11,
  ext_dev = 12,
  cuda_managed = 13,
  oneapi = 14,
  webgpu = 15,
  hexagon = 16,
  maia = 17,
  trn = 18,
};

struct Device {
  DeviceType type = DeviceType::cpu;
  std::int32_t id = 0;

  /// Whether the CPU can address this memory: its own, pinned or managed.
  [[nodiscard]] constexpr bool is_cpu() const noexcept {
    return type == DeviceType::cpu || type == DeviceType::cuda_host || type == DeviceType::rocm_host ||
           type == DeviceType::cuda_managed;
  }

  friend constexpr bool operator==(const Device&, const Device&) = default;
};

/// `cpu`, `cuda:0`.
[[nodiscard]] inline std::string to_string(const Device& device) {
  static constexpr std::string_view kNames[] = {
      "",     "cpu",       "cuda",    "cuda_host",    "opencl", "",       "",        "vulkan", "metal", "vpi",
      "rocm", "rocm_host", "ext_dev", "cuda_managed", "oneapi", "webgpu", "hexagon", "maia",   "trn"};
  if (device == Device{}) return "cpu";
  const auto code = static_cast<std::size_t>(device.type);
  if (code < std::size(kNames) && !kNames[code].empty()) return detail::concat(kNames[code], ":", device.id);
  return detail::concat("device_type_", static_cast<std::int32_t>(device.type), ":", device.id);
}

template <>
inline constexpr bool detail::kPrintable<Device> = true;

}  // namespace restride
