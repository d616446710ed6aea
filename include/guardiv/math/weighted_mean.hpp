#pragma once

#include <guardiv/math/guarded_finish.hpp>
#include <guardiv/math/sum.hpp>

namespace guardiv::detail::inline GUARDIV_ABI {

/// w·x and w, where w is not 0. If `Centred`, x is a 64-bit integer less a centre.
template <element Weight, presence P = presence::all, bool Centred = false>
struct weighted_terms {
  static constexpr int sums = 2;
  template <element In, element C>
  using inputs =
      std::conditional_t<Centred, inputs_under<P, centred_input<In, C>, Weight, per_row<C>>,
                         inputs_under<P, In, Weight>>;

  template <class Block, class V = typename Block::lanes>
  GUARDIV_MATH static state<V, sums> of(const Block& b, int i) {
    V x = b.value(i);
    if constexpr (Centred) x = deviation<typename Block::held>(x, b.template input<2>(i));
    V w = b.template input<1>(i);
    if constexpr (drops_nan(P)) w = only_where(number_lanes(w), w);
    w = if_present<P>(b, i, x, w);
    return {{opaque(w * only_where(w != V(0), x)), w}};
  }
};

/// The same two apart, for weights that are added once. First w, and 1 where it is 0.
struct weight_terms : plain_terms<presence::all, 2> {
  template <class Block, class V = typename Block::lanes>
  GUARDIV_MATH static state<V, 2> of(const Block& b, int i) {
    const V w = b.value(i);
    return {{w, only_where(w == V(0), V(1))}};
  }
};

/// And w·x, where no w is 0.
template <element Weight>
struct product_terms {
  static constexpr int sums = 1;
  template <element In, element C>
  using inputs = types<In, Weight>;

  template <class Block, class V = typename Block::lanes>
  GUARDIV_MATH static state<V, 1> of(const Block& b, int i) {
    return {{opaque(b.template input<1>(i) * b.value(i))}};
  }
};

/// Σ w·x and Σ w, which may be beyond the range of a double.
struct unbounded_weighted_sums {
  unbounded_sum products;
  unbounded_sum weights;

  GUARDIV_INLINE void add(double value, double weight) {
    const auto [x, x_exponent] = split_exponent(value);
    const auto [w, w_exponent] = split_exponent(weight);
    products.add(opaque(x * w), x_exponent + w_exponent);
    weights.add(w, w_exponent);
  }

  template <element Out, class Finish>
  [[nodiscard]] GUARDIV_HOST_DEVICE Out mean(const Finish& divide) const {
    unbounded_sum divisor = weights;
    if (!divide.keeps(weights.value())) {
      if constexpr (!Finish::clamps) return divide.guarded(products.value(), weights.value());
      if constexpr (Finish::clamps) {
        const auto [fraction, exponent] =
            split_exponent(flip_sign(divide.clamp(), weights.value()));
        divisor = {}, divisor.add(fraction, exponent);
      }
    }
    const double ratio = products.fraction() / divisor.fraction();
    const int exponent = products.exponent() - divisor.exponent();
    // Rounding alone must not take a mean of finite values past the largest.
    const double over_largest = absolute(__builtin_ldexp(ratio, exponent - 1024));
    if (over_largest >= 1 && over_largest < 1 + 0x1p-49)
      return convert<Out>(flip_sign(limits<double>::max(), ratio));
    return convert<Out>(__builtin_ldexp(ratio, exponent));
  }
};

/// Products are taken in `C`. An output that leaves the range of `float` is taken again in
/// `double`, where products of floats are always in range, and one that leaves that of `double` in
/// an `unbounded_sum`.
template <element In, std::floating_point Weight, std::floating_point C, presence P, element Out,
          class Finish>
struct weighted_mean_program {
  using inputs = types<In, Weight>;
  static constexpr bool may_refuse = Finish::checks;

  Finish divide;

  template <class Rows>
  GUARDIV_MATH void operator()(const Rows& rows) const {
    auto both_sums = first_sums(rows);
    auto products = both_sums[0], weights = both_sums[1];
    if constexpr (sizeof(C) == 4) {
      if (rows.any([](const auto& x, const auto& w) GUARDIV_LOOP { return left_floats(x, w); },
                   products, weights)) {
        auto wide = rows.fold(floating_sum<In, double, weighted_terms<Weight, P>>{});
        const auto pick =
            []<class V>(const V& x, const V& w, const V& first, const V& again)
                GUARDIV_LOOP { return select(left_floats(x, w), again + V(0), first); };
        const auto picked = rows.each(pick, products, weights, products, wide[0]);
        weights = rows.each(pick, products, weights, weights, wide[1]);
        products = picked;
      }
    }
    if constexpr (long_integer<In>) {
      // Σ w·(x - a first mean) has the digits that a double lacks.
      const auto first_mean = [](double x, double w) {
        return bit_cast<double>(convert<In>(x / w));
      };
      const auto centre = rows.template each<double, singly>(first_mean, products, weights);
      finish_singly(rows, products, weights, centre,
                    rows.fold(floating_sum<In, C, weighted_terms<Weight, P, true>>{}, centre)[0]);
    } else if (sizeof(Weight) == 8 && rows.any([](const auto& x, const auto& w)
                                                   GUARDIV_LOOP { return left_doubles(x, w); },
                                               products, weights)) {
      if constexpr (sizeof(Weight) == 8) finish_singly(rows, products, weights, 0.0, 0.0);
    } else {
      if constexpr (may_refuse)
        rows.refuse([&](const auto& w) GUARDIV_LOOP { return divide.refuses(w); }, weights);
      rows.template store<Out, typename Finish::lanes>(divide, products, weights);
    }
  }

 private:
  /// Σ w·x and Σ w. Weights that all outputs share are added and tested only once.
  template <class Rows>
  GUARDIV_MATH static auto first_sums(const Rows& rows) {
    // No sum is left as -0, so the zeros of absent elements do not show.
    const auto plain = []<class V>(const V& x) GUARDIV_LOOP { return x + V(0); };
    const auto pair = [&](const auto& products, const auto& weights) GUARDIV_LOOP {
      return state<decltype(rows.each(plain, products)), 2>{
          {rows.each(plain, products), rows.each(plain, weights)}};
    };
    if constexpr (Rows::several && !drops_some(P) && floating<In>) {
      if (rows.template shares<1>()) {
        auto shared = rows.template further<1>().fold(floating_sum<Weight, C, weight_terms>{});
        if (!rows.any([]<class V>(const V& zeros) GUARDIV_LOOP { return zeros > V(0); }, shared[1]))
          return pair(rows.fold(floating_sum<In, C, product_terms<Weight>>{})[0], shared[0]);
      }
    }
    auto sums = rows.fold(floating_sum<In, C, weighted_terms<Weight, P>>{});
    return pair(sums[0], sums[1]);
  }

  template <class V>
  GUARDIV_MATH static auto left_floats(const V& products, const V& weights) {
    const V size = absolute(products);
    return either(either(unbounded_lanes(size), unbounded_lanes(weights)),
                  either(V(0x1p-90) > size, size > absolute(weights) * V(0x1p127)));
  }

  template <class V>
  GUARDIV_MATH static auto left_doubles(const V& products, const V& weights) {
    const V size = absolute(products);
    // Halving the exponent twice keeps the product normal, and so fast.
    const auto lopsided =
        either(V(0x1p-900) > size, size * V(0x1p-512) > absolute(weights) * V(0x1p511));
    return either(either(unbounded_lanes(size), unbounded_lanes(weights)),
                  both(lopsided, !(weights == V(0))));
  }

  template <class Rows, class Sums, class Centre, class Deviations>
  GUARDIV_MATH void finish_singly(const Rows& rows, const Sums& products, const Sums& weights,
                                  const Centre& centre, const Deviations& deviations) const {
    const auto refused = [&](double x, double w, const auto& all) {
      return divide.refuses(left_doubles(x, w) ? add_again(all).weights.value() : w);
    };
    if constexpr (may_refuse)
      rows.template refuse<singly>(refused, products, weights, rows.template elements<P>());
    const auto result = [&](double x, double w, double first, double d, const auto& all) {
      // Integers leave the range only by their weights, and a sum of 0 has not left it.
      if (left_doubles(x, w) && (floating<In> || x != 0 || absolute(w) < 0x1p-900))
        return add_again(all).template mean<Out>(divide);
      if constexpr (long_integer<In>) {
        if (divide.keeps(w) && absolute(d / w) < 0x1p62) return beside(bit_cast<In>(first), d / w);
      }
      return convert<Out>(divide(x, w));
    };
    rows.template store<Out, singly>(result, products, weights, centre, deviations,
                                     rows.template elements<P>());
  }

  template <class Elements>
  GUARDIV_NOINLINE GUARDIV_HOST_DEVICE static unbounded_weighted_sums add_again(
      const Elements& all) {
    unbounded_weighted_sums sums;
    all.template for_each<In, Weight>([&](In value, Weight weight) {
      const double x = convert<double>(value), w = convert<double>(weight);
      if (magnitude_bits(w) != 0 && !(drops_nan(P) && (is_nan(x) || is_nan(w)))) sums.add(x, w);
    });
    return sums;
  }

  /// centre + offset, rounded once or nearly so.
  GUARDIV_HOST_DEVICE static Out beside(In centre, double offset) {
    const auto whole = convert<std::int64_t>(offset);
    const double rest = offset - static_cast<double>(whole);
    int128 sum = int128{centre} + whole;
    if constexpr (integer<Out>) {
      if (absolute(rest) == 0.5 && sum % 2 != 0) sum += rest < 0 ? -1 : 1;
      return static_cast<Out>(
          lesser<int128>(greater<int128>(sum, limits<Out>::lowest()), limits<Out>::max()));
    } else {
      const auto rounded = static_cast<double>(sum);
      return convert<Out>(rounded +
                          (static_cast<double>(sum - static_cast<int128>(rounded)) + rest));
    }
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
