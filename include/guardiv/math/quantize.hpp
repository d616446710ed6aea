#pragma once

#include <guardiv/math/extrema.hpp>
#include <guardiv/math/program.hpp>

namespace guardiv::detail::inline GUARDIV_ABI {

/// What elements that came as `In`, and are computed in `C`, must be finite in when they come back.
template <element In, std::floating_point C>
using returned_t = std::conditional_t<floating<In> && sizeof(In) != 1, In, C>;

/// The scale of a row that is quantized from `In` to `Q`, and is computed in `C`.
template <element In, element Q, floating Scale, std::floating_point C>
struct scale_rule {
  /// The greatest level, and the same as `C` has it.
  double greatest;
  C top;
  /// A quotient below this surely does not round past it.
  C beyond_top = integer<Q> ? top + C(0.25) : top * C(1.01);

  /// The nearest scale for a row whose greatest magnitude is `size`, but for these. It is rounded
  /// up where a quotient would pass the greatest `Q`, and down where the way back would overflow.
  /// It is 0 only for zeros, and finite for finite elements.
  [[nodiscard]] GUARDIV_HOST_DEVICE Scale of(C size) const {
    const auto nearest = convert<Scale>(quotient(size, top));
    if (!is_finite(size) || magnitude_bits(size) == 0) return nearest;
    constexpr auto largest = format_t<Scale>::largest;
    auto bits = lesser(bit_cast<uint_like<Scale>>(nearest), largest);
    const auto scale = [&] { return convert<C>(bit_cast<Scale>(bits)); };
    if (bits == 0 || (bits < largest && passes_top(convert<double>(quotient(size, scale())))))
      ++bits;
    if (overflows_back(size, scale())) --bits;
    return bit_cast<Scale>(bits);
  }

  /// Whether `nearest` surely is the scale.
  template <class V>
  [[nodiscard]] GUARDIV_INLINE auto stands(const V& size, const V& nearest) const {
    const V most = opaque(nearest * V(beyond_top));
    constexpr C safe = convert<C>(limits<given>::max()) / 2;
    return either(size == V(0), both(both(most > size, V(safe) > size), !unbounded_lanes(most)));
  }

 private:
  using given = returned_t<In, C>;

  [[nodiscard]] GUARDIV_INLINE bool passes_top(double q) const {
    // From half a step above it, a tie goes to the even neighbour.
    if constexpr (std::same_as<Q, float8_e4m3>) return q > 464;
    if constexpr (std::same_as<Q, float8_e5m2>) return q >= 61440;
    return q >= greatest + 0.5;
  }

  [[nodiscard]] GUARDIV_INLINE bool overflows_back(C size, C scale) const {
    const C q = convert<C>(
        convert<Q>(lesser(convert<double>(quotient(size, scale)), convert<double>(top))));
    return !is_finite(product(top, scale)) || !is_finite(convert<given>(product(q, scale)));
  }
};

/// x / scale under `guard{}`, within ± the greatest level.
template <element In, element Q, std::floating_point C>
struct quantize_map : row_map<In, stored_as<Q, C>, C, 1> {
  /// The least level and the greatest.
  C floor;
  C top;

  template <class V>
  GUARDIV_MATH auto operator()(const V& x, const V& scale) const {
    // An infinite scale leaves 0 or NaN, which an integer stores as 0.
    const auto valid = both(scale > V(0), floating<Q> ? scale == scale : !unbounded_lanes(scale));
    const V q = quotient(opaque(only_where(valid, x)), opaque(select(valid, scale, V(1))));
    if constexpr (floating<Q>) {
      return q;
    } else if constexpr (sizeof(Q) > 2) {
      return at_most(at_least(q, V(floor)), V(top));
    } else {
      // With no NaN to see to, adding this leaves the integer in the last bits, which order as it
      // does.
      constexpr C shift = C(1.5) * power_of_two<C>(format_t<C>::fraction_bits);
      const auto bits = reinterpret<int_like<C>>(opaque(at_least(q, V(floor))) + V(shift));
      return minimum(bits, reinterpret<int_like<C>>(V(shift) + V(top)));
    }
  }
};

/// `q` is the first output and the scales are the second. `Given` is the type that the elements
/// came in.
template <element In, std::floating_point C, presence P, element Q, element Scale, element Given>
struct quantize_program : program {
  using inputs = types<In>;
  using output = stored_as<Q, C>;
  scale_rule<Given, Q, Scale, C> rule;
  C floor;

  template <class Rows>
  GUARDIV_MATH void operator()(const Rows& rows) const {
    const auto size = greatest_magnitudes<In, C, P>(rows);
    auto stored = rows.template each<Scale, C>(
        [&]<class V>(const V& x) GUARDIV_LOOP { return quotient(x, V(rule.top)); }, size);
    if (rows.template any<C>([&](const auto& x, const auto& s)
                                 GUARDIV_LOOP { return !rule.stands(x, s); },
                             size, stored))
      stored = rows.template each<Scale, singly>([&](C x) { return rule.of(x); }, size);
    rows.template store<Scale, C, 1>(unchanged{}, stored);
    rows.map(under_mask<P>(quantize_map<In, Q, C>{{}, floor, rule.top}),
             rows.template each<C, C>(unchanged{}, stored));
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
