#pragma once

#include <guardiv/ops/mean.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

/// Products are taken in `C`. An output that leaves the range of `float` is taken again in
/// `double`, where products of floats are always in range, and one that leaves that of `double` in
/// an `unbounded_sum`.
template <element In, element Weight, element Out, std::floating_point C, presence P, class Finish>
struct weighted_mean_reduction {
  template <class Lane>
  using totals_in =
      floating_totals<floating_sum<compute_t<In, Weight>, Lane, weighted_terms<P>>, In, Weight>;
  using offsets = floating_totals<
      floating_sum<double, double,
                   weighted_terms<P, std::conditional_t<long_integer<In>, In, std::int64_t>>>,
      In, Weight>;

  static constexpr std::int64_t bytes_per_output =
      totals_in<C>::bytes_per_output + (long_integer<In> ? 40 : 0);

  struct summary {
    double products;
    double weights;
    /// For 64-bit integers: the bits of a first mean, and Σ w·(x - that), which has the digits that
    /// a double lacks.
    double centre;
    double deviations;
  };

  struct summaries {
    totals first;
    const double* centres = first.sums;
    const double* deviations = first.sums;

    summary operator[](std::int64_t i) const {
      return {first.sums[i], first.seconds[i], centres[i], deviations[i]};
    }
  };

  Finish divide;

  static summaries summarize(group& g) {
    const totals first = totals_in<C>(g).run();
    if constexpr (sizeof(C) == 4) widen_where_needed(g, first.sums, first.seconds);
    if constexpr (long_integer<In>) {
      offsets second(g);
      for (std::int64_t i = 0; i < g.size; ++i)
        second.centres()[i] = bit_cast<double>(convert<In>(first.sums[i] / first.seconds[i]));
      return {first, second.centres(), second.run().sums};
    }
    return {first};
  }

  [[nodiscard]] Out finish(const summary& s, const elements& all) const {
    if (out_of_range(s)) return finish_unbounded(all);
    if constexpr (long_integer<In>) {
      const double offset = s.deviations / s.weights;
      if (divide.keeps(s.weights) && absolute(offset) < 0x1p62)
        return beside(bit_cast<In>(s.centre), offset);
    }
    return divide(s.products, s.weights);
  }

  [[nodiscard]] bool finish_all(const summaries& all, const group& g) const {
    if constexpr (Finish::has_lanes && !long_integer<In>) {
      const totals sums = all.first;
      const auto with = [=]<class V>(std::int64_t i, V) GUARDIV_ALWAYS {
        return state<V, 2>{{lanes_in<V>(sums.sums, i), lanes_in<V>(sums.seconds, i)}};
      };
      if (has_doubles && any_of_lanes(g.size, [&](std::int64_t i, auto lanes) GUARDIV_ALWAYS {
            return left_range(with(i, lanes)[0], with(i, lanes)[1]);
          }))
        return false;
      g.store_lanes<Out>(
          [&](std::int64_t i, auto lanes)
              GUARDIV_ALWAYS { return divide.lanes(with(i, lanes)[0], with(i, lanes)[1]); },
          g.out());
      return true;
    }
    return false;
  }

  [[nodiscard]] bool refuses(const summary& s, const elements& all) const requires Finish::checks {
    return divide.refuses(out_of_range(s) ? add_again(all).weights.value() : s.weights);
  }

  static constexpr bool has_doubles = std::same_as<In, double> || std::same_as<Weight, double>;

  template <class V>
  GUARDIV_HOST_INLINE static auto left_range(const V& products, const V& weights) {
    const V size = absolute(products);
    // Halving the exponent twice keeps the product normal, and so fast.
    const auto lopsided =
        either(V(0x1p-900) > size, size * V(0x1p-512) > absolute(weights) * V(0x1p511));
    return either(either(unbounded_lanes(size), unbounded_lanes(weights)),
                  both(lopsided, !(weights == V(0))));
  }

  static bool out_of_range(const summary& s) {
    return has_doubles && left_range(s.products, s.weights);
  }

  [[nodiscard]] Out finish_unbounded(const elements& all) const {
    const auto [top, bottom] = add_again(all);
    if (!divide.keeps(bottom.value())) return divide.guarded(top.value(), bottom.value());
    const double ratio = top.fraction() / bottom.fraction();
    const int exponent = top.exponent() - bottom.exponent();
    // Rounding alone must not take a mean of finite values past the largest.
    const double over_largest = absolute(__builtin_ldexp(ratio, exponent - 1024));
    if (over_largest >= 1 && over_largest < 1 + 0x1p-49)
      return convert<Out>(flip_sign(limits<double>::max(), ratio));
    return convert<Out>(__builtin_ldexp(ratio, exponent));
  }

  /// centre + offset, rounded once or nearly so.
  static Out beside(In centre, double offset) {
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

  GUARDIV_NOINLINE static void widen_where_needed(const group& g, double* products,
                                                  double* weights) {
    const auto outside = [=]<class V>(std::int64_t i, V) GUARDIV_ALWAYS {
      const V size = absolute(lanes_in<V>(products, i));
      const V total = absolute(lanes_in<V>(weights, i));
      return either(either(unbounded_lanes(size), unbounded_lanes(total)),
                    either(V(0x1p-90) > size, size > total * V(0x1p127)));
    };
    if (!any_of_lanes(g.size, outside)) return;
    const auto needed = [&](std::int64_t i) { return outside(i, 0.0); };
    g.for_each_part(needed, [&](std::int64_t first, group part) {
      const totals wide = totals_in<double>(part).run();
      for (std::int64_t i = 0; i < part.size; ++i) {
        if (!needed(first + i)) continue;
        products[first + i] = wide.sums[i];
        weights[first + i] = wide.seconds[i];
      }
    });
  }

  struct both_sums {
    unbounded_sum products;
    unbounded_sum weights;
  };

  GUARDIV_NOINLINE static both_sums add_again(const elements& all) {
    both_sums sums;
    all.for_each<In, Weight>([&](In value, Weight weight) {
      const auto [x, x_exponent] = split_exponent(convert<double>(value));
      const auto [w, w_exponent] = split_exponent(convert<double>(weight));
      if (magnitude_bits(w) == 0 || (drops_nan(P) && (is_nan(x) || is_nan(w)))) return;
      sums.products.add(opaque(x * w), x_exponent + w_exponent);
      sums.weights.add(w, w_exponent);
    });
    return sums;
  }
};

template <element Weight, element In, element Out, class... Args>
auto weighted_mean_for(const arguments<In, Out>& /*call*/, const Args&... args) {
  auto g = guard_for<Out>(args...);
  using Finish =
      guarded_finish<Out, std::conditional_t<floating<Weight>, Weight, double>, decltype(g)>;
  using C = compute_t<accumulation_t<In, Out, Args...>, Weight>;
  return weighted_mean_reduction<
      In, Weight, Out, C, presence_for<std::conditional_t<floating<Weight>, Weight, In>, Args...>,
      Finish>{Finish(g)};
}

template <element In, element Weight>
using weighted_mean_t =
    std::conditional_t<floating<In> || floating<Weight>,
                       compute_t<In, std::conditional_t<floating<Weight>, Weight, In>>, double>;

struct weighted_kernels {
  using list = accumulator_kernels<floating_sum<float, float, weighted_terms<>>>;
};

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// Σ w·x / Σ w under a guard, with the further arguments of `mean`. The weights broadcast to `x`,
/// and may be a `bool` mask. A weight of 0 makes its element absent, even a NaN.
template <detail::array_or_formula X, detail::array_or_formula Weights, class... Args>
auto weighted_mean(const X& x, const Weights& weights, Args&&... args) {
  using namespace detail;
  using given = item_t<const Weights>;
  static_assert(element<given> || std::same_as<given, bool>,
                "guardiv: weights must be numbers or bool.");
  using Weight = input_t<std::conditional_t<element<given>, Weights, std::uint8_t>, Args...>;
  const source<Weights, Weight, has_vectors<X>> w("weighted_mean", weights);
  auto call = reduction_call<weighted_mean_t<given_t<X, Args...>, Weight>, kind::guard,
                             kind::accumulation, kind::missing>("weighted_mean", x, args...);
  require_broadcast(call.function, w.shape, call.values.shape);
  run_reduction(weighted_mean_for<Weight>(call, args...), call,
                static_cast<const operand<Weight>&>(w));
  return call.result();
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
