#pragma once

#include <guardiv/kernel/map.hpp>
#include <guardiv/plan/boxes.hpp>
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
  bool wants_second;

  template <class V>
  GUARDIV_LOOP_INLINE state<V, 2> operator()(V g, V a, V b) const {
    const auto kept = rule.keeps(b);
    disarm(rule, kept, g, a, b);
    const V over_b = quotient(g, b);
    if (!wants_second) return {{over_b, over_b}};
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

/// The same for floats where rows share their b, except that the second output holds doubles that
/// the terms are added to. There g·a is exact and in range, so a block of rows needs no check and
/// one division.
template <class Rule>
struct row_gradient_kernel {
  template <class Arch>
  static void run(const tile& given) {
    using V = std::conditional_t<is_user_rule<Rule>, single<float, Arch>, line<float, Arch>>;
    using D = rebind_t<double, V>;
    const tile t = given;
    const auto rule = parameters_of<gradient_map<float, Rule>>(t).rule;
    const plane first = t.outputs[0], totals = t.outputs[1];
    const plane grads = t.inputs[0], tops = t.inputs[1], bottoms = t.inputs[2];
    const std::int64_t depth = totals.row != 0 ? 1 : t.deep ? 2 * gradient_rows : gradient_rows;
    for (std::int64_t top = 0; top < t.rows; top += depth) {
      const std::int64_t bottom = lesser(top + depth, t.rows);
      for_each_pack<V>(t.columns, [&](std::int64_t i, auto extent) GUARDIV_LOOP {
        const auto at = [&](const plane& p, std::int64_t r)
                            GUARDIV_LOOP { return p.at(r) + 4 * i; };
        V b = load<V>(at(bottoms, top), extent);
        const auto kept = rule.keeps(b);
        const bool guarded = any_lane(!kept);
        D sum(0);
        for (std::int64_t r = top; r < bottom; ++r) {
          V g = load<V>(at(grads, r), extent);
          if (__builtin_expect(guarded, 0)) {
            V a = load<V>(at(tops, r), extent);
            disarm(rule, kept, g, a, b);
            sum = sum + widened<double>(select(kept, g, V(0))) * widened<double>(a);
          } else {
            sum = sum + load<D, float>(at(grads, r), extent) * load<D, float>(at(tops, r), extent);
          }
          if (first.data != nullptr) store<float>(at(first, r), quotient(g, b), extent);
        }
        const D wide = widened<double>(b);
        std::byte* const total = totals.at(top, i);
        store<double>(total, load<D>(total, extent) - quotient(sum, wide * wide), extent);
      });
    }
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
