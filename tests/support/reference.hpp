#pragma once

#include <guardiv/number/limits.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

// Arithmetic to hold the library to. It shares no code with it: values are `long double`, which
// holds every element exactly, and rounding is done by scaling.

namespace test {

using real = long double;
static_assert(std::numeric_limits<real>::digits >= 64);
__extension__ using wide = __int128;

template <class T>
inline constexpr bool is_e4m3 = std::is_same_v<T, gd::float8_e4m3>;
template <class T>
inline constexpr bool is_e5m2 = std::is_same_v<T, gd::float8_e5m2>;
template <class T>
inline constexpr int digits = std::is_same_v<T, gd::half>       ? 11
                              : std::is_same_v<T, gd::bfloat16> ? 8
                              : is_e4m3<T>                      ? 4
                              : is_e5m2<T>                      ? 3
                                                                : std::numeric_limits<T>::digits;
/// The bias of the exponent. e4m3 has numbers one binade above it.
template <class T>
inline constexpr int max_exponent = std::is_same_v<T, gd::half> || is_e5m2<T> ? 15
                                    : is_e4m3<T>                              ? 7
                                    : sizeof(T) == 8                          ? 1023
                                                                              : 127;

template <class T>
real value(T x) {
  if constexpr (std::is_arithmetic_v<T>) {
    return static_cast<real>(x);
  } else {
    const int unit = 1 << (digits<T> - 1);
    const int sign = 1 << (8 * sizeof(T) - 1);
    const int field = x.bits() % sign / unit;
    const int fraction = x.bits() % unit;
    real size = std::ldexp(static_cast<real>(field == 0 ? fraction : unit + fraction),
                           std::max(field, 1) - max_exponent<T> - digits<T> + 1);
    if (field == 2 * max_exponent<T> + 1 && (!is_e4m3<T> || fraction == 7))
      size = fraction == 0 ? INFINITY : NAN;
    return x.bits() >= sign ? -size : size;
  }
}

/// The spacing of floating `T` at `x`.
template <class T>
real ulp(real x) {
  const int exponent = x == 0 ? -max_exponent<T> : std::ilogb(x);
  return std::ldexp(1.0L, std::max(exponent, 1 - max_exponent<T>) - digits<T> + 1);
}

/// The value of `T` nearest to `x`. An integer saturates, and takes NaN as 0.
template <class T>
real nearest(real x) {
  if constexpr (std::is_integral_v<T>) {
    using limits = std::numeric_limits<T>;
    return std::isnan(x) ? 0
                         : std::clamp<real>(std::nearbyint(x), limits::lowest(), limits::max()) + 0;
  } else {
    if (!std::isfinite(x)) return is_e4m3<T> ? NAN : x;
    const real rounded = std::nearbyint(x / ulp<T>(x)) * ulp<T>(x);
    if (sizeof(T) == 1)
      return std::copysign(std::min<real>(std::fabs(rounded), is_e4m3<T> ? 448 : 57344), x);
    return std::fabs(rounded) >= std::ldexp(2.0L, max_exponent<T>) ? x * INFINITY : rounded;
  }
}

/// Equal, with the sign of zero; or both NaN.
inline bool same(real a, real b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

enum class mode { trunc, floor, ceil, nearest };

/// The exact quotient, rounded to a whole number.
inline wide whole_quotient(wide a, wide b, mode m) {
  if (b < 0) return whole_quotient(-a, -b, m);
  const wide rest = (a % b + b) % b;
  const wide below = (a - rest) / b;
  if (rest == 0 || m == mode::floor) return below;
  if (m == mode::nearest)
    return below + (2 * rest > b || (2 * rest == b && below % 2 != 0) ? 1 : 0);
  return below + (m == mode::ceil || a < 0 ? 1 : 0);
}

}  // namespace test
