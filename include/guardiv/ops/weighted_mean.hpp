#pragma once

#include <guardiv/ops/mean.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

/// A compensated sum of terms fraction · 2^exponent, which no range of exponents overflows.
class unbounded_sum {
 public:
  void add(double fraction, int exponent) {
    if (fraction == 0) return;
    if (exponent > exponent_) {
      sum_ = __builtin_ldexp(sum_, exponent_ - exponent);
      lost_ = __builtin_ldexp(lost_, exponent_ - exponent);
      exponent_ = exponent;
    }
    const double term = __builtin_ldexp(fraction, exponent - exponent_);
    lost_ += lost_in_sum(sum_, term, sum_ + term);
    sum_ += term;
  }

  [[nodiscard]] double fraction() const { return compensated_value{}(sum_, lost_); }
  [[nodiscard]] int exponent() const { return exponent_; }
  [[nodiscard]] double value() const { return __builtin_ldexp(fraction(), exponent_); }

 private:
  double sum_ = 0;
  double lost_ = 0;
  int exponent_ = -4096;
};

/// Products are taken in `C`. An output that leaves the range of `float` is taken again in
/// `double`, where products of floats are always in range, and one that leaves that of `double` in
/// an `unbounded_sum`.
template <element In, element Weight, element Out, std::floating_point C, bool SkipNan,
          class Finish>
struct weighted_mean_finisher : finisher_by_count<true, Finish> {
  template <class Lane>
  using totals_in = floating_totals<In, Lane, weighted_terms<SkipNan>, compute_t<In, Weight>>;
  static constexpr std::int64_t state_size =
      totals_in<double>::state_size + (long_integer<In> ? 8 : 0);

  void operator()(const output_batch& batch) const {
    totals_in<C> totals(batch);
    totals.run();
    if constexpr (sizeof(C) == 4) widen_where_needed(batch, totals.sums(0), totals.sums(1));
    const double* products = totals.sums(0);
    const double* weights = totals.sums(1);
    const auto out_of_range = [&](std::int64_t i) {
      if (!std::same_as<In, double> && !std::same_as<Weight, double>) return false;
      return !is_finite(products[i]) || !is_finite(weights[i]) ||
             ((absolute(products[i]) < 0x1p-900 ||
               absolute(products[i]) * 0x1p-1023 > absolute(weights[i])) &&
              weights[i] != 0);
    };
    const auto refused = [&](std::int64_t i) {
      return this->finish.refuses(out_of_range(i) ? add_again(batch, i).weights.value()
                                                  : weights[i]);
    };
    const auto plain = [&](std::int64_t i) {
      if (!out_of_range(i)) return this->finish(products[i], weights[i]);
      const auto [top, bottom] = add_again(batch, i);
      if (!this->finish.keeps(bottom.value()))
        return this->finish.guarded(top.value(), bottom.value());
      const double ratio = top.fraction() / bottom.fraction();
      const int exponent = top.exponent() - bottom.exponent();
      // Rounding alone must not take a mean of finite values past the largest.
      const double over_largest = absolute(__builtin_ldexp(ratio, exponent - 1024));
      if (over_largest >= 1 && over_largest < 1 + 0x1p-49)
        return convert<Out>(flip_sign(limits<double>::max(), ratio));
      return convert<Out>(__builtin_ldexp(ratio, exponent));
    };
    if (batch.on_trial(refused)) return;
    if constexpr (long_integer<In>) {
      // The first mean is the centre of a second, which has the digits that a double lacks.
      floating_totals<double, double, weighted_deviation_terms<In>> second(batch);
      for (std::int64_t i = 0; i < batch.size(); ++i)
        second.centres()[i] = bit_cast<double>(convert<In>(products[i] / weights[i]));
      second.run();
      return batch.store_each([&](std::int64_t i) {
        const double offset = second.sums()[i] / weights[i];
        if (out_of_range(i) || !this->finish.keeps(weights[i]) || !(absolute(offset) < 0x1p62))
          return plain(i);
        return beside(bit_cast<In>(second.centres()[i]), offset);
      });
    }
    batch.store_each(plain);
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
      const auto near = static_cast<double>(sum);
      return convert<Out>(near + (static_cast<double>(sum - static_cast<int128>(near)) + rest));
    }
  }

  GUARDIV_NOINLINE static void widen_where_needed(const output_batch& batch, double* products,
                                                  double* weights) {
    const auto needed = [=](std::int64_t i) {
      const double size = absolute(products[i]);
      return !is_finite(size) || !is_finite(weights[i]) || size < 0x1p-90 ||
             size > absolute(weights[i]) * 0x1p127;
    };
    batch.for_each_part(needed, [&](std::int64_t first, const output_batch& part) {
      totals_in<double> wide(part);
      wide.run();
      for (std::int64_t i = 0; i < part.size(); ++i) {
        if (!needed(first + i)) continue;
        products[first + i] = wide.sums(0)[i];
        weights[first + i] = wide.sums(1)[i];
      }
    });
  }

  struct both_sums {
    unbounded_sum products;
    unbounded_sum weights;
  };

  GUARDIV_NOINLINE static both_sums add_again(const output_batch& batch, std::int64_t i) {
    both_sums sums;
    batch.for_each_run(
        i, [&](const plane&, const plane& values, const plane& weights, std::int64_t n) {
          for (std::int64_t j = 0; j < n; ++j) {
            const auto [x, x_exponent] = split_exponent(convert<double>(read<In>(values.at(0, j))));
            const auto [w, w_exponent] =
                split_exponent(convert<double>(read<Weight>(weights.at(0, j))));
            if (magnitude_bits(w) == 0 || (SkipNan && is_nan(x))) continue;
            sums.products.add(opaque(x * w), x_exponent + w_exponent);
            sums.weights.add(w, w_exponent);
          }
        });
    return sums;
  }
};

template <element Weight>
struct weighted_mean_family {
  static constexpr const char* name = "weighted_mean";

  strided given;

  template <element In, class...>
  using result =
      std::conditional_t<floating<In> || floating<Weight>,
                         compute_t<In, std::conditional_t<floating<Weight>, Weight, In>>, double>;

  template <element In>
  [[nodiscard]] operand weights(const dims& shape) const {
    broadcast(name, *given.where, shape);
    return input_as<compute_t<In, Weight>, Weight>(given);
  }

  template <element In, element Out, policy... Ps>
  static auto bind(std::int64_t /*count*/, const Ps&... policies) {
    reduction_accepts<kind::guard, kind::accumulation, kind::missing>::check<Ps...>();
    auto g = guard_for<double>(policies...);
    using Finish =
        guarded_finish<Out, std::conditional_t<floating<Weight>, Weight, double>, decltype(g)>;
    using C = compute_t<accumulation_t<In, Out, Ps...>, Weight>;
    return weighted_mean_finisher<In, Weight, Out, C, skips_nan<In, Ps...>, Finish>{{Finish(g)}};
  }
};

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// Σ w·x / Σ w under a guard, with the further arguments of `mean`. The weights broadcast to `x`,
/// and may be a `bool` mask. A weight of 0 makes its element absent, even a NaN.
template <array_like X, array_like Weights, class... Args>
auto weighted_mean(const X& x, const Weights& weights, Args&&... args) {
  using given = detail::item_t<const Weights>;
  static_assert(element<given> || std::same_as<given, bool>,
                "guardiv: weights must be numbers or bool.");
  using weight = detail::canonical_t<std::conditional_t<element<given>, given, std::uint8_t>>;
  const detail::argument<weight> w(weights, detail::components_of<detail::item_t<const X>> != 0);
  return detail::call_reduction(detail::weighted_mean_family<weight>{w.array()}, x, args...);
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
