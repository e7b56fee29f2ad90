// A vector that allocates nothing while it is short.
#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <new>
#include <type_traits>
#include <utility>

namespace restride::detail {

/// Like `std::vector`, for trivially copyable `T`, with room for `N` items inside itself.
template <class T, std::size_t N>
class SmallVector {
  static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= __STDCPP_DEFAULT_NEW_ALIGNMENT__);

 public:
  using value_type = T;
  using size_type = std::size_t;
  using difference_type = std::ptrdiff_t;
  using reference = T&;
  using const_reference = const T&;
  using iterator = T*;
  using const_iterator = const T*;

  SmallVector() noexcept {}  // Not `= default`, which would have `{}` zero the storage.
  explicit SmallVector(size_type count, const T& value = T()) { resize(count, value); }
  SmallVector(std::initializer_list<T> items) { append(items.begin(), items.end()); }
  SmallVector(const SmallVector& other) { append(other.begin(), other.end()); }
  SmallVector(SmallVector&& other) noexcept { take(other); }
  ~SmallVector() { release(); }

  template <class Iterator>
    requires(!std::is_integral_v<Iterator>)
  SmallVector(Iterator first, const std::type_identity_t<Iterator>& last) {  // NOLINT(performance-*)
    append(std::move(first), last);
  }

  SmallVector& operator=(const SmallVector& other) {
    if (this != &other) {
      clear();
      append(other.begin(), other.end());
    }
    return *this;
  }

  SmallVector& operator=(SmallVector&& other) noexcept {
    if (this != &other) {
      release();
      take(other);
    }
    return *this;
  }

  [[nodiscard]] size_type size() const noexcept { return size_; }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] T* data() noexcept { return data_; }
  [[nodiscard]] const T* data() const noexcept { return data_; }
  [[nodiscard]] T* begin() noexcept { return data_; }
  [[nodiscard]] const T* begin() const noexcept { return data_; }
  [[nodiscard]] T* end() noexcept { return data_ + size_; }
  [[nodiscard]] const T* end() const noexcept { return data_ + size_; }
  [[nodiscard]] const T* cbegin() const noexcept { return begin(); }
  [[nodiscard]] const T* cend() const noexcept { return end(); }
  [[nodiscard]] auto rbegin() noexcept { return std::reverse_iterator(end()); }
  [[nodiscard]] auto rbegin() const noexcept { return std::reverse_iterator(end()); }
  [[nodiscard]] auto rend() noexcept { return std::reverse_iterator(begin()); }
  [[nodiscard]] auto rend() const noexcept { return std::reverse_iterator(begin()); }
  [[nodiscard]] T& operator[](size_type i) noexcept { return data_[i]; }
  [[nodiscard]] const T& operator[](size_type i) const noexcept { return data_[i]; }
  [[nodiscard]] T& front() noexcept { return data_[0]; }
  [[nodiscard]] const T& front() const noexcept { return data_[0]; }
  [[nodiscard]] T& back() noexcept { return data_[size_ - 1]; }
  [[nodiscard]] const T& back() const noexcept { return data_[size_ - 1]; }

  void reserve(size_type capacity) {
    if (capacity > capacity_) grow(capacity);
  }

  void resize(size_type count, T value = T()) {
    reserve(count);
    for (size_type i = size_; i < count; ++i) data_[i] = value;
    size_ = count;
  }

  void clear() noexcept { size_ = 0; }
  void pop_back() noexcept { --size_; }

  // Items come by value, as they may live in the storage that is about to move.
  void push_back(T value) {
    reserve(size_ + 1);
    data_[size_++] = value;
  }

  T* insert(const T* position, T value) { return insert(position, 1, value); }

  T* insert(const T* position, size_type count, T value) {
    const difference_type index = position - data_;
    resize(size_ + count, value);
    std::copy_backward(data_ + index, end() - count, end());
    std::fill_n(data_ + index, count, value);
    return data_ + index;
  }

  T* erase(const T* position) noexcept { return erase(position, position + 1); }

  T* erase(const T* first, const T* last) noexcept {
    T* const gap = data_ + (first - data_);
    std::copy(gap + (last - first), end(), gap);
    size_ -= static_cast<size_type>(last - first);
    return gap;
  }

  friend bool operator==(const SmallVector& a, const SmallVector& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  template <class Iterator>
  void append(Iterator first, const Iterator& last) {
    for (; first != last; ++first) push_back(*first);
  }

  [[gnu::noinline]] void grow(size_type least) {
    const size_type capacity = std::max(least, 2 * capacity_);
    size_type bytes = 0;
    if (__builtin_mul_overflow(capacity, sizeof(T), &bytes)) bytes = ~size_type{0} / 2;  // Refused by `new`.
    T* const heap = static_cast<T*>(::operator new(bytes));
    std::copy_n(data_, size_, heap);
    release();
    data_ = heap;
    capacity_ = capacity;
  }

  void release() noexcept {
    if (data_ != local()) ::operator delete(data_);
  }

  void take(SmallVector& other) noexcept {
    size_ = other.size_;
    capacity_ = other.capacity_;
    if (other.data_ == other.local()) {
      data_ = local();
      for (size_type i = 0; i < size_ && i < N; ++i) data_[i] = other.data_[i];
    } else {
      data_ = other.data_;
    }
    other.data_ = other.local();
    other.size_ = 0;
    other.capacity_ = N;
  }

  T* local() noexcept { return reinterpret_cast<T*>(storage_); }

  alignas(T) std::byte storage_[N * sizeof(T)];
  T* data_ = local();
  size_type size_ = 0;
  size_type capacity_ = N;
};

}  // namespace restride::detail
