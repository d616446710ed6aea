#pragma once

#include <guardiv/scalar/compensated.hpp>
#include <guardiv/scalar/deviation.hpp>

namespace guardiv::detail {

/// A sum that takes its terms one at a time, for one lane or many. A `Wide` one has twice the
/// digits of a double. Narrower elements need only a double.
template <class V, bool Wide>
struct running_sum {
  std::conditional_t<Wide, compensated<V>, V> plain;

  /// Adding -0 takes no instruction.
  GUARDIV_HOST_INLINE static running_sum of(const V& x) {
    if constexpr (Wide) return {{x, V(-0.0)}};
    if constexpr (!Wide) return {x};
  }
  GUARDIV_HOST_INLINE running_sum operator+(const running_sum& other) const {
    return {plain + other.plain};
  }
  [[nodiscard]] GUARDIV_HOST_INLINE V value() const {
    if constexpr (Wide) return plain.value();
    if constexpr (!Wide) return plain;
  }
  [[nodiscard]] GUARDIV_HOST_INLINE V over(const V& count) const {
    return quotient(value(), count);
  }
};

/// A wide sum, and beside it the same times 2^-64, for where doubles overflow on the way.
struct scaled_sum {
  compensated<double> plain;
  compensated<double> scaled;

  GUARDIV_HOST_INLINE static scaled_sum of(double x) { return {{x, 0}, {opaque(x * 0x1p-64), 0}}; }
  GUARDIV_HOST_INLINE scaled_sum operator+(const scaled_sum& other) const {
    return {plain + other.plain, scaled + other.scaled};
  }
  [[nodiscard]] GUARDIV_HOST_INLINE double value() const {
    const double sum = plain.value();
    return is_finite(sum) ? sum : scaled.value() * 0x1p64;
  }

  /// A mean of finite terms is finite.
  [[nodiscard]] GUARDIV_HOST_INLINE double over(double count) const {
    if (const double sum = plain.value(); is_finite(sum)) return quotient(sum, count);
    constexpr double limit = limits<double>::max() * 0x1p-64;
    const double mean = quotient(scaled.value(), count);
    return (is_finite(mean) && absolute(mean) > limit ? flip_sign(limit, mean) : mean) * 0x1p64;
  }
};

}  // namespace guardiv::detail
