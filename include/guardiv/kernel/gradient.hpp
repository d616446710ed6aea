#pragma once

#include <guardiv/kernel/map.hpp>
#include <guardiv/scalar/rule.hpp>

namespace guardiv::detail::inline GUARDIV_ABI {

/// Gives the lanes that are not `kept` operands that raise no flag: a is 0, and g / b is the first
/// gradient.
template <class Rule, class Mask, class V>
GUARDIV_LOOP_INLINE void disarm(const Rule& rule, const Mask& kept, V& g, V& a, V& b) {
  a = select(kept, a, V(0));
  if constexpr (requires { rule.clamp; }) {
    b = opaque(select(kept, b, flip_sign(V(rule.clamp), b)));
  } else {
    g = opaque(select(kept, g, V(0)));
    b = opaque(select(kept, b, V(1)));
  }
}

/// The terms g / b and -g·a / b².
template <std::floating_point C, class Rule>
struct gradient_map {
  using compute = C;
  using inputs = types<C, C, C>;
  using outputs = types<C, C>;

  Rule rule;

  template <class V>
  GUARDIV_LOOP_INLINE state<V, 2> operator()(V g, V a, V b) const {
    const auto kept = rule.keeps(b);
    disarm(rule, kept, g, a, b);
    const V over_b = quotient(g, b);

    return {{over_b, select(kept, second_term(g, a, b, over_b), V(0))}};
  }

 private:
  /// -(g / b · a) / b, except in lanes where a step on the way left the normal range.
  template <class V>
  GUARDIV_LOOP_INLINE static V second_term(const V& g, const V& a, const V& b, const V& over_b) {
    using I = int_lanes<V>;
    const V product = opaque(over_b * a);
    const V term = V(0) - quotient(product, b);
    // Adding the least normal value wraps infinity and NaN around to the negative integers.
    constexpr auto least = format_t<C>::min_normal;
    const auto raised = reinterpret<uint_like<C>>(magnitude_key(product)) + uint_lanes<V>(least);
    const auto normal = (magnitude_key(over_b) > I(least - 1)) &
                        (reinterpret<int_like<C>>(raised) > I(2 * least - 1));
    if (!any_lane(!normal)) return term;
    const auto zero = (magnitude_key(product) == I(0)) &
                      ((magnitude_key(g) == I(0)) | (magnitude_key(a) == I(0)));
    if (__builtin_expect(!any_lane(!(normal | zero)), 1)) return term;
    if constexpr (sizeof(C) == 4) {
      // No product or quotient of a few floats leaves the range of a double.
      const auto d = widened<double>(b);
      const auto wide = quotient(quotient(widened<double>(g) * widened<double>(a), d), d);
      std::byte narrow[sizeof(V)];
      store<float>(narrow, decltype(d)(0) - wide);
      return select(normal | zero, term, load<V>(narrow));
    }
    if (!any_lane(!(normal | zero | nan_lanes(a) | nan_lanes(g)))) return term;
    return select(normal | zero, term, V{by_exponents(g.parts[0], a.parts[0], b.parts[0])});
  }

  template <class R>
  GUARDIV_NOINLINE static R by_exponents(R g, R a, R b) {
    for (int i = 0; i < raw_size<R>; ++i) {
      const auto [x, x_exponent] = split_exponent(g[i]);
      const auto [y, y_exponent] = split_exponent(a[i]);
      const auto [d, d_exponent] = split_exponent(b[i]);
      g[i] = static_cast<C>(
          0 - __builtin_ldexp(x * y / d / d, x_exponent + y_exponent - 2 * d_exponent));
    }
    return g;
  }
};

/// The first of them alone.
template <std::floating_point C, class Rule>
struct numerator_gradient_map {
  using compute = C;
  using inputs = types<C, per_row<C>>;
  using outputs = types<C>;

  Rule rule;

  template <class V>
  GUARDIV_LOOP_INLINE V operator()(V g, V b) const {
    V a(0);
    disarm(rule, rule.keeps(b), g, a, b);
    return quotient(g, b);
  }
};

/// a·g, for outputs whose centre is above 0. The others multiply zeros, which raises no flag.
struct gradient_terms {
  static constexpr int sums = 1;
  static constexpr bool centred = true;
  template <element T>
  using inputs = types<T, T>;

  template <class Block, class V = typename Block::lanes>
  GUARDIV_LOOP_INLINE static state<V, 1> of(const Block& b, int i) {
    const auto kept = b.centre > V(0);
    return {{opaque(only_where(kept, b.value(i)) * only_where(kept, b.template input<1>(i)))}};
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
