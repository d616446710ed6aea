#pragma once

#include <guardiv/scalar/lane.hpp>

// An element less a centre, rounded once. Converting a 64-bit integer first would round away the
// very digits that differ, so those travel as their bits in the lanes of doubles, and so does their
// centre.

namespace guardiv::detail {

template <class T>
concept long_integer = integer<T> && sizeof(T) == 8;

template <class T>
concept short_integer = integer<T> && sizeof(T) <= 2;

/// The type that `deviation` must know of, which for most elements is none.
template <element In>
using centring_t = std::conditional_t<long_integer<In>, In, void>;

template <class Bits, class V>
GUARDIV_INLINE constexpr V deviation(V x, V centre) {
  if constexpr (std::is_void_v<Bits>) {
    return x - centre;
  } else {
    // Each half of an integer becomes the low bits of a double, whose differences are exact.
    using U = uint_lanes<V>;
    const U bias(std::is_signed_v<Bits> ? double_format::sign : 0);
    const auto high = [&](V v) GUARDIV_ALWAYS {
      const U bits = (reinterpret<std::uint64_t>(v) ^ bias) >> 32;
      return reinterpret<double>(bits ^ U(double_format::power_of_two(84)));
    };
    const auto low = [](V v) GUARDIV_ALWAYS {
      const U bits = reinterpret<std::uint64_t>(v) & U(0xFFFFFFFF);
      return reinterpret<double>(bits ^ U(double_format::power_of_two(52)));
    };
    return opaque(high(x) - high(centre)) + opaque(low(x) - low(centre));
  }
}

/// The bits of a 64-bit integer with its lower half cleared. Deviations of halves are exact.
template <class V>
GUARDIV_INLINE V upper_half(const V& bits) {
  return reinterpret<double>(reinterpret<std::uint64_t>(bits) &
                             uint_lanes<V>(~std::uint64_t{0xFFFFFFFF}));
}

}  // namespace guardiv::detail
