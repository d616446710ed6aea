#pragma once

#include <guardiv/number/convert.hpp>
#include <guardiv/scalar/lane.hpp>

// The scale of a row that is quantized from `In` to `Q`, and is computed in `C`.

namespace guardiv::detail::inline GUARDIV_ABI {

template <element In, element Q, floating Scale, std::floating_point C>
struct scale_rule {
  /// The greatest `Q`, as `C` has it.
  GUARDIV_INLINE static C top() { return convert<C>(limits<Q>::max()); }

  /// The nearest scale for a row whose greatest magnitude is `size`, but for these. It is rounded
  /// up where a quotient would pass the greatest `Q`, and down where the way back would overflow.
  /// It is 0 only for zeros, and finite for finite elements.
  GUARDIV_HOST_DEVICE static Scale of(C size) {
    const auto nearest = convert<Scale>(quotient(size, top()));
    if (!is_finite(size) || magnitude_bits(size) == 0) return nearest;
    constexpr auto largest = format_t<Scale>::largest;
    auto bits = lesser(bit_cast<uint_like<Scale>>(nearest), largest);
    const auto scale = [&] { return convert<C>(bit_cast<Scale>(bits)); };
    if (bits == 0 || (bits < largest && passes_top(quotient(size, scale())))) ++bits;
    if (overflows_back(size, scale())) --bits;
    return bit_cast<Scale>(bits);
  }

  /// Whether `nearest` surely is the scale.
  template <class V>
  GUARDIV_INLINE static auto stands(const V& size, const V& nearest) {
    const V most = opaque(nearest * V(integer<Q> ? top() + C(0.25) : top() * C(1.01)));
    constexpr C safe = convert<C>(limits<given>::max()) / 2;
    return either(size == V(0), both(both(most > size, V(safe) > size), !unbounded_lanes(most)));
  }

 private:
  using given = std::conditional_t<floating<In> && sizeof(In) != 1, In, C>;

  GUARDIV_INLINE static bool passes_top(C q) {
    // From half a step above it, a tie goes to the even neighbour.
    if constexpr (std::same_as<Q, float8_e4m3>) return q > 464;
    if constexpr (std::same_as<Q, float8_e5m2>) return q >= 61440;
    return convert<double>(q) >= convert<double>(limits<Q>::max()) + 0.5;
  }

  GUARDIV_INLINE static bool overflows_back(C size, C scale) {
    const C q = convert<C>(convert<Q>(lesser(quotient(size, scale), top())));
    return !is_finite(product(top(), scale)) || !is_finite(convert<given>(product(q, scale)));
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
