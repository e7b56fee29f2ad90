// IndexIter, the walk over a layout's elements. Include restride/layout.hpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "restride/layout.hpp"

namespace restride {

/// A bidirectional range over every element of a layout, in row-major order. It keeps its own copy of the layout.
class IndexIter {
 public:
  struct Item {
    Dims index;
    std::int64_t offset = 0;

    friend bool operator==(const Item&, const Item&) = default;
  };

  /// An odometer: past the last element it rolls over to the first, so that stepping back needs no special case.
  class Iterator {
    struct Arrow {
      Item item;
      const Item* operator->() const noexcept { return &item; }
    };

   public:
    using iterator_category = std::bidirectional_iterator_tag;
    using value_type = Item;
    using difference_type = std::int64_t;
    using pointer = Arrow;
    /// A copy, since `std::reverse_iterator` reads through a temporary; const, so that `auto&` binds to it.
    using reference = const Item;

    Iterator() = default;

    reference operator*() const { return item_; }
    pointer operator->() const { return {item_}; }

    Iterator& operator++() noexcept {
      ++position_;
      for (std::size_t axis = item_.index.size(); axis-- > 0;) {
        const bool carries = item_.index[axis] == layout_->shape()[axis] - 1;
        move_to(axis, carries ? 0 : item_.index[axis] + 1);
        if (!carries) break;
      }
      return *this;
    }

    Iterator& operator--() noexcept {
      --position_;
      for (std::size_t axis = item_.index.size(); axis-- > 0;) {
        const bool borrows = item_.index[axis] == 0;
        move_to(axis, (borrows ? layout_->shape()[axis] : item_.index[axis]) - 1);
        if (!borrows) break;
      }
      return *this;
    }

    Iterator operator++(int) {
      Iterator before = *this;
      ++*this;
      return before;
    }

    Iterator operator--(int) {
      Iterator before = *this;
      --*this;
      return before;
    }

    friend bool operator==(const Iterator& a, const Iterator& b) noexcept { return a.position_ == b.position_; }

   private:
    friend IndexIter;
    Iterator(const Layout& layout, std::int64_t position)
        : layout_(&layout), position_(position), item_{Dims(layout.shape().size(), 0), layout.offset()} {}

    void move_to(std::size_t axis, std::int64_t index) noexcept {
      item_.offset += (index - item_.index[axis]) * layout_->strides()[axis];
      item_.index[axis] = index;
    }

    const Layout* layout_ = nullptr;
    std::int64_t position_ = 0;
    Item item_;
  };

  using value_type = Item;
  using iterator = Iterator;
  using const_iterator = Iterator;

  explicit IndexIter(Layout layout) noexcept : layout_(std::move(layout)) {}

  [[nodiscard]] Iterator begin() const { return {layout_, 0}; }
  [[nodiscard]] Iterator end() const { return {layout_, size()}; }
  [[nodiscard]] auto rbegin() const { return std::reverse_iterator(end()); }
  [[nodiscard]] auto rend() const { return std::reverse_iterator(begin()); }
  [[nodiscard]] std::int64_t size() const noexcept { return layout_.size(); }
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }

 private:
  Layout layout_;
};

}  // namespace restride
