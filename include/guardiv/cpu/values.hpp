#pragma once

#include <guardiv/cpu/elements.hpp>
#include <guardiv/cpu/states.hpp>
#include <guardiv/math/program.hpp>
#include <guardiv/scalar/exact_integer.hpp>
#include <guardiv/simd/columns.hpp>

// The values of a program on the processor: an array with a number for each output of a group.

namespace guardiv::detail::inline GUARDIV_ABI {

template <element T>
struct values {
  const T* data;

  template <class V>
  [[nodiscard]] GUARDIV_LOOP_INLINE V lanes(std::int64_t i) const {
    return lanes_in<V>(data, i);
  }
  GUARDIV_LOOP_INLINE T one(std::int64_t i) const { return data[i]; }
};

/// Values that are all 1 until others are assigned to them.
template <element T>
struct values_or_ones : values<T> {
  GUARDIV_LOOP_INLINE values_or_ones(const values<T>& given = {}) : values<T>(given) {}

  template <class V>
  [[nodiscard]] GUARDIV_LOOP_INLINE V lanes(std::int64_t i) const {
    return __builtin_expect(this->data == nullptr, 1) ? V(1) : lanes_in<V>(this->data, i);
  }
  GUARDIV_LOOP_INLINE T one(std::int64_t i) const { return lanes<T>(i); }
};

/// The totals of a fold, with a row for each field.
template <class Total>
struct totals {
  plane states;

  struct sum {
    plane states;
    int k;

    template <class V>
    [[nodiscard]] GUARDIV_LOOP_INLINE V lanes(std::int64_t i) const {
      return Total::value(
          states_in<Total, V>::load_from(states, i * std::int64_t{sizeof(typename Total::field)}),
          k);
    }
    GUARDIV_LOOP_INLINE double one(std::int64_t i) const { return lanes<double>(i); }
  };

  GUARDIV_LOOP_INLINE sum operator[](int k) const { return {states, k}; }
  template <class One>
  [[nodiscard]] GUARDIV_LOOP_INLINE totals<One> only(int k) const {
    return {{states.at(k * One::fields), states.row, states.column}};
  }
  [[nodiscard]] GUARDIV_LOOP_INLINE auto field(int f) const {
    return values<typename Total::field>{reinterpret_cast<typename Total::field*>(states.at(f))};
  }
  GUARDIV_LOOP_INLINE state_of<Total> one(std::int64_t i) const {
    return states_in<Total, typename Total::field>::load_from(
        states, i * std::int64_t{sizeof(typename Total::field)});
  }
};

template <element T, element Result>
GUARDIV_LOOP_INLINE void store_in(T* to, std::int64_t i, const fitted<Result>& x) {
  store_in(to, i, x.or_throw());
}

struct elements_of {
  const group& g;
  const source* inputs;
  bool masked;

  [[nodiscard]] elements one(std::int64_t i) const { return {g, inputs, i, masked}; }
};

/// Calls `visit(i, f(values...))` for the outputs from i on, in registers of `Lane` or `singly`.
template <class Lane, class Size, class Visit, class F, class... Values>
GUARDIV_LOOP_INLINE void for_each_output(Size size, const Visit& visit, const F& f,
                                         const Values&... given) {
  if constexpr (std::same_as<Lane, singly>) {
    const auto one = []<class Value>(const Value& x, std::int64_t i) GUARDIV_LOOP {
      if constexpr (element<Value>) return x;
      if constexpr (!element<Value>) return x.one(i);
    };
    for (std::int64_t i = 0; i < size; ++i) visit(i, f(one(given, i)...));
  } else {
    const auto lanes = []<class V, class Value>(V, const Value& x, std::int64_t i) GUARDIV_LOOP {
      if constexpr (element<Value>) return V(x);
      if constexpr (!element<Value>) return x.template lanes<V>(i);
    };
    const auto at = [&](std::int64_t i, auto type)
                        GUARDIV_LOOP { visit(i, f(lanes(type, given, i)...)); };
    if constexpr (std::same_as<Size, constant<1>>) at(0, Lane{});
    if constexpr (!std::same_as<Size, constant<1>>) for_each_lanes<Lane>(size, at);
  }
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
