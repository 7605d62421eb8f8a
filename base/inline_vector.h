// A vector with a fixed capacity and no heap, for shapes and other short lists.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdlib>
#include <initializer_list>
#include <iterator>

namespace quench {

/// Growing past `Capacity` aborts, so lengths that come from a file are checked before they get
/// here.
template <class T, size_t Capacity>
class InlineVector {
 public:
  using value_type = T;
  static constexpr size_t kCapacity = Capacity;

  InlineVector() = default;
  InlineVector(std::initializer_list<T> values) : InlineVector(values.begin(), values.end()) {}
  InlineVector(size_t count, const T& value) {
    while (size_ < count) {
      push_back(value);
    }
  }
  template <std::input_iterator Iterator>
  InlineVector(Iterator first, Iterator last) {
    for (; first != last; ++first) {
      push_back(T(*first));
    }
  }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return values_.data(); }
  const T* data() const { return values_.data(); }
  T* begin() { return data(); }
  const T* begin() const { return data(); }
  T* end() { return data() + size_; }
  const T* end() const { return data() + size_; }
  T& operator[](size_t index) { return values_[index]; }
  const T& operator[](size_t index) const { return values_[index]; }
  T& front() { return values_[0]; }
  const T& front() const { return values_[0]; }
  T& back() { return values_[size_ - 1]; }
  const T& back() const { return values_[size_ - 1]; }

  void push_back(T value) {
    if (size_ == Capacity) {
      std::abort();
    }
    values_[size_++] = std::move(value);
  }
  void pop_back() { --size_; }
  void insert(size_t index, T value) {
    push_back(std::move(value));
    std::rotate(begin() + index, end() - 1, end());
  }
  void erase(size_t index) {
    std::rotate(begin() + index, begin() + index + 1, end());
    pop_back();
  }

  friend bool operator==(const InlineVector& left, const InlineVector& right) {
    return std::equal(left.begin(), left.end(), right.begin(), right.end());
  }

 private:
  std::array<T, Capacity> values_{};
  size_t size_ = 0;
};

}  // namespace quench
