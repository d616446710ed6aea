#pragma once

#include <guardiv/math/sum.hpp>
#include <guardiv/scalar/rule.hpp>

namespace guardiv::detail::inline GUARDIV_ABI {

/// Gives the lanes that are not `kept` operands that raise no flag: a is 0, and g / b is the first
/// gradient.
template <class Rule, class Mask, class V>
GUARDIV_MATH void disarm(const Rule& rule, const Mask& kept, V& g, V& a, V& b) {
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
  GUARDIV_MATH state<V, 2> operator()(V g, V a, V b) const {
    const auto kept = rule.keeps(b);
    disarm(rule, kept, g, a, b);
    const V over_b = quotient(g, b);

    return {{over_b, select(kept, second_term(g, a, b, over_b), V(0))}};
  }

 private:
  /// -(g / b · a) / b, except in lanes where a step on the way left the normal range.
  template <class V>
  GUARDIV_MATH static V second_term(const V& g, const V& a, const V& b, const V& over_b) {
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
      return select(normal | zero, term, narrowed(decltype(d)(0) - wide));
    } else {
      if (!any_lane(!(normal | zero | nan_lanes(a) | nan_lanes(g)))) return term;
      return select(normal | zero, term, by_exponents(g, a, b));
    }
  }

  template <class V>
  GUARDIV_NOINLINE GUARDIV_HOST_DEVICE static V by_exponents(V g, V a, V b) {
    const V all[] = {g, a, b};
    return lane_by_lane<3>(all, [](const double* lane) {
      const auto [x, x_exponent] = split_exponent(lane[0]);
      const auto [y, y_exponent] = split_exponent(lane[1]);
      const auto [d, d_exponent] = split_exponent(lane[2]);
      return 0 - __builtin_ldexp(x * y / d / d, x_exponent + y_exponent - 2 * d_exponent);
    });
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
  GUARDIV_MATH V operator()(V g, V b) const {
    V a(0);
    disarm(rule, rule.keeps(b), g, a, b);
    return quotient(g, b);
  }
};

/// a·g times the output's value, which is 1 or NaN. A NaN meets anything without raising a flag.
struct gradient_terms {
  static constexpr int sums = 1;
  template <element In, element C>
  using inputs = types<In, In, per_row<C>>;

  template <class Block, class V = typename Block::lanes>
  GUARDIV_MATH static state<V, 1> of(const Block& b, int i) {
    const V term = opaque(b.value(i) * b.template input<2>(i)) * b.template input<1>(i);
    // A product of floats is exact here, so fusing it changes no bit.
    return {{sizeof(typename Block::held) == 4 ? term : opaque(term)}};
  }
};

/// The gradient of a denominator that all terms of an output share: -Σ a·g / b². The arrays are a,
/// g and b. A product of floats is exact in a double, and only those of doubles can leave its
/// range.
template <std::floating_point C, class Rule>
struct denominator_gradient_program : program {
  using inputs = types<C, C, C>;

  Rule rule;

  template <class Rows>
  GUARDIV_MATH void operator()(const Rows& rows) const {
    const auto b = rows.template first_of<C, 2>();
    const auto kept = rows.template each<double, singly>(
        [&](C d) { return rule.keeps(d) ? 1 : limits<double>::quiet_nan(); }, b);
    auto products = rows.fold(floating_sum<C, double, gradient_terms>{}, kept)[0];
    if constexpr (sizeof(C) == 4) {
      const auto result = []<class V>(const V& sum, const V& d, const V& one) GUARDIV_LOOP {
        return only_where(number_lanes(one), V(0) - quotient(sum, opaque(d * d)));
      };
      rows.template store<double>(result, products, b, kept);
    } else {
      const auto result = [](double sum, double d, double one, const auto& all) {
        return is_nan(one) ? 0 : unbounded(sum, d, all);
      };
      rows.template store<double, singly>(result, products, b, kept,
                                          rows.template elements<presence::all>());
    }
  }

 private:
  template <class Elements>
  GUARDIV_HOST_DEVICE static double unbounded(double sum, double d, const Elements& all) {
    unbounded_sum products;
    const auto add = [&](double a, double g) {
      const split_exponent x(a), y(g);
      products.add(opaque(x.fraction * y.fraction), x.exponent + y.exponent);
    };
    is_finite(sum) && absolute(sum) > 0x1p-900 ? add(sum, 1) : all.template for_each<C, C>(add);
    const auto [b, exponent] = split_exponent(d);
    return 0 - __builtin_ldexp(products.fraction() / b / b, products.exponent() - 2 * exponent);
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
