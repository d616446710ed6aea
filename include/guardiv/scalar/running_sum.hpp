#pragma once

#include <guardiv/scalar/compensated.hpp>
#include <guardiv/scalar/deviation.hpp>

namespace guardiv::detail {

/// A sum that takes its terms one at a time, for one lane or many. A `Wide` one has twice the
/// digits of a double, and beside them the sum times 2^-64, for where doubles overflow on the way.
/// Narrower elements need only a double.
template <class V, bool Wide>
struct running_sum {
  V sum;

  GUARDIV_HOST_INLINE static running_sum of(const V& x) { return {x}; }
  GUARDIV_HOST_INLINE running_sum operator+(const running_sum& other) const {
    return {sum + other.sum};
  }
  [[nodiscard]] GUARDIV_HOST_INLINE V value() const { return sum; }
  [[nodiscard]] GUARDIV_HOST_INLINE V over(const V& count) const { return quotient(sum, count); }
};

template <class V>
struct running_sum<V, true> {
  compensated<V> plain;
  compensated<V> scaled;

  GUARDIV_HOST_INLINE static running_sum of(const V& x) {
    return {{x, V(0)}, {opaque(x * V(0x1p-64)), V(0)}};
  }

  GUARDIV_HOST_INLINE running_sum operator+(const running_sum& other) const {
    return {plain + other.plain, scaled + other.scaled};
  }

  [[nodiscard]] GUARDIV_HOST_INLINE V value() const {
    const V sum = plain.value();
    return select(unbounded_lanes(sum), scaled.value() * V(0x1p64), sum);
  }

  /// A mean of finite terms is finite.
  [[nodiscard]] GUARDIV_HOST_INLINE V over(const V& count) const {
    const V sum = plain.value();
    const auto overflowed = unbounded_lanes(sum);
    if (!any_lane(overflowed)) return quotient(sum, count);
    const V limit(limits<double>::max() * 0x1p-64);
    V mean = quotient(scaled.value(), count);
    mean =
        select(both(absolute(mean) > limit, !unbounded_lanes(mean)), flip_sign(limit, mean), mean);
    return select(overflowed, mean * V(0x1p64), quotient(sum, count));
  }
};

}  // namespace guardiv::detail
