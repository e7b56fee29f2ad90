// A fixed-size array for code that runs on both host and device.
#pragma once

#include <cstddef>

#if defined(__CUDACC__) || defined(__HIPCC__)
#define RESTRIDE_HOST_DEVICE __host__ __device__
#else
#define RESTRIDE_HOST_DEVICE
#endif

namespace restride {

/// An aggregate like `std::array`, whose members device code cannot call.
template <class T, std::size_t N>
struct Array {
  using value_type = T;

  T data_[N];

  RESTRIDE_HOST_DEVICE static constexpr std::size_t size() noexcept { return N; }
  RESTRIDE_HOST_DEVICE constexpr T* data() noexcept { return data_; }
  RESTRIDE_HOST_DEVICE constexpr const T* data() const noexcept { return data_; }
  RESTRIDE_HOST_DEVICE constexpr T* begin() noexcept { return data_; }
  RESTRIDE_HOST_DEVICE constexpr const T* begin() const noexcept { return data_; }
  RESTRIDE_HOST_DEVICE constexpr T* end() noexcept { return data_ + N; }
  RESTRIDE_HOST_DEVICE constexpr const T* end() const noexcept { return data_ + N; }
  RESTRIDE_HOST_DEVICE constexpr T& operator[](std::size_t i) noexcept { return data_[i]; }
  RESTRIDE_HOST_DEVICE constexpr const T& operator[](std::size_t i) const noexcept { return data_[i]; }
  RESTRIDE_HOST_DEVICE constexpr T& back() noexcept { return data_[N - 1]; }
  RESTRIDE_HOST_DEVICE constexpr const T& back() const noexcept { return data_[N - 1]; }

  RESTRIDE_HOST_DEVICE constexpr void fill(const T& value) {
    for (T& item : data_) item = value;
  }

  RESTRIDE_HOST_DEVICE friend constexpr bool operator==(const Array& a, const Array& b) {
    for (std::size_t i = 0; i < N; ++i) {
      if (!(a[i] == b[i])) return false;
    }
    return true;
  }
};

template <class T, class... Rest>
Array(T, Rest...) -> Array<T, 1 + sizeof...(Rest)>;

}  // namespace restride
