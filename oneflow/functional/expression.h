#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "oneflow/functional/operand.h"
#include "oneflow/schema/value.h"

// Python's meaning for the expressions of ops.yaml, once they are printed as C++. Overloading picks between numbers,
// lists and tensors, so the generator needs no type inference.
namespace oneflow::expression {

Tensor operator+(const Operand& a, const Operand& b);
Tensor operator-(const Operand& a, const Operand& b);
Tensor operator*(const Operand& a, const Operand& b);
Tensor operator&(const Operand& a, const Operand& b);
Tensor operator|(const Operand& a, const Operand& b);
Tensor operator^(const Operand& a, const Operand& b);
Tensor operator==(const Operand& a, const Operand& b);
Tensor operator!=(const Operand& a, const Operand& b);
Tensor operator<(const Operand& a, const Operand& b);
Tensor operator<=(const Operand& a, const Operand& b);
Tensor operator>(const Operand& a, const Operand& b);
Tensor operator>=(const Operand& a, const Operand& b);
Tensor operator-(const Tensor& a);
Tensor operator~(const Tensor& a);

inline double divide(double a, double b) { return a / b; }
inline double power(double a, double b) { return std::pow(a, b); }
int64_t floor_divide(int64_t a, int64_t b);
inline int64_t modulo(int64_t a, int64_t b) { return a - floor_divide(a, b) * b; }

Tensor divide(const Operand& a, const Operand& b);
Tensor power(const Operand& a, const Operand& b);
Tensor floor_divide(const Operand& a, const Operand& b);
Tensor modulo(const Operand& a, const Operand& b);
Tensor matmul(const Tensor& a, const Tensor& b);

// bool(), int() and float(). They wait for a tensor's value.
inline bool to_bool(bool value) { return value; }
bool to_bool(const Tensor& tensor);
int64_t to_int(const Tensor& tensor);
int64_t to_int(double value);
double to_float(const Tensor& tensor);
inline double to_float(double value) { return value; }

struct None {
  operator Tensor() const { return {}; }
};

template <class T>
bool is_none(const T& value) {
  if constexpr (requires { value.empty(); }) {
    return value.empty();
  } else {
    return !value;
  }
}

// Lists hold either integers or tensors.
template <class Item>
using ListOf =
    std::conditional_t<std::is_convertible_v<Item, Tensor> || std::is_same_v<Item, TensorList>, TensorList, Dims>;

inline void extend(Dims& list, int64_t item) { list.push_back(item); }
inline void extend(Dims& list, const Dims& items) { list.append(items.begin(), items.end()); }
inline void extend(TensorList& list, const Tensor& item) { list.push_back(item); }
inline void extend(TensorList& list, const TensorList& items) { list.insert(list.end(), items.begin(), items.end()); }

template <class First, class... Rest>
ListOf<First> list(const First& first, const Rest&... rest) {
  ListOf<First> items;
  extend(items, first);
  (extend(items, rest), ...);
  return items;
}

// [make(item) for item in items if keep(item)]
template <class List, class Make, class Keep>
auto comprehend(const List& items, const Make& make, const Keep& keep) {
  ListOf<decltype(make(*items.begin()))> made;
  for (const auto& item : items) {
    if (keep(item)) extend(made, make(item));
  }
  return made;
}

// What an `int[]` parameter makes of an argument: one integer stands for `length` of them.
inline Dims ints(int64_t item, size_t length) { return Dims(length, item); }
inline Dims ints(Dims items, size_t /*length*/) { return items; }

Dims range(int64_t start, int64_t stop, int64_t step = 1);
inline Dims range(int64_t stop) { return range(0, stop); }

template <class List>
int64_t len(const List& items) {
  return std::ssize(items);
}

inline bool contains(const Dims& items, int64_t item) { return std::ranges::find(items, item) != items.end(); }
Dims sorted(Dims items);

size_t list_position(int64_t index, size_t length);

template <class List>
auto at(const List& items, int64_t index) {
  return items[list_position(index, items.size())];
}

template <class List, class Item>
void set(List& items, int64_t index, const Item& item) {
  items[list_position(index, items.size())] = item;
}

template <class List>
List slice(const List& items, int64_t start, int64_t stop) {
  const auto bounded = [&](int64_t i) { return std::clamp<int64_t>(i < 0 ? i + len(items) : i, 0, len(items)); };
  return List(items.begin() + bounded(start), items.begin() + std::max(bounded(start), bounded(stop)));
}

// Hands a composite's return value to the dispatcher.
inline bool give(Tensors& results, Tensor result) {
  results.push_back(std::move(result));
  return true;
}

inline bool give(Tensors& results, std::span<const Tensor> several) {
  results = several;
  return true;
}

}  // namespace oneflow::expression
