#pragma once

#include <guardiv/ops/mean.hpp>
#include <guardiv/ops/norm.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

/// How the elements of one output lie around their mean, which is centre + offset() / scale.
struct spread {
  /// Of the squared deviations from the centre, and second of the deviations themselves.
  scaled_sums sums;
  double count;
  /// For 64-bit integers, it holds the bits of one.
  double centre;

  [[nodiscard]] double offset() const { return count == 0 ? 0 : sums.second / count; }

  /// The sum of squared deviations from the mean, times scale².
  [[nodiscard]] double squares() const {
    const double corrected = sums.sum - opaque(sums.second * offset());
    return corrected < 0 ? 0 : corrected;
  }

  /// What the squares are divided by.
  [[nodiscard]] double freedom(double lost) const { return greater(count - lost, 0.0); }
};

/// Those of a group.
struct spreads {
  totals sums;
  double* centres;
  /// Null if every output has all `count` elements.
  double* counts;
  double count;

  spread operator[](std::int64_t i) const {
    return {sums[i], counts != nullptr ? counts[i] : count, centres[i]};
  }
};

/// The corrected two-pass algorithm. The first pass finds a centre near the mean. The second adds
/// the squared deviations from it, and the deviations themselves, which take out what the centre
/// missed.
template <element In, std::floating_point C, bool SkipNan>
class spread_reduction {
  using means = totals_of<In, C, value_terms<SkipNan>>;
  using deviations = totals_of<In, C, deviation_terms<SkipNan, centring_t<In>>>;

 public:
  static constexpr std::int64_t bytes_per_output =
      deviations::bytes_per_output + means::bytes_per_output + (SkipNan ? 8 : 0);

  static spreads summarize(group& g) {
    deviations second(g);
    spreads all{second, second.centres(), SkipNan ? g.room.take<double>(g.size) : nullptr,
                static_cast<double>(g.count())};
    find_centres(g, all);
    all.sums = add_deviations(second);
    if (move_centres(g.size, all)) all.sums = add_deviations(second);
    return all;
  }

 private:
  GUARDIV_NOINLINE static void find_centres(group g, const spreads& all) {
    if constexpr (long_integer<In>) {
      const auto table = g.accumulate<In>(integer_sum<In>{});
      const std::int64_t n = greater<std::int64_t>(g.count(), 1);
      for (std::int64_t i = 0; i < g.size; ++i) {
        const int128 total = integer_sum<In>::value(table[i]);
        all.centres[i] = bit_cast<double>(static_cast<In>((total + (total < 0 ? -n : n) / 2) / n));
      }
    } else {
      const totals first = means(g).run_without_overflow();
      for (std::int64_t i = 0; i < g.size; ++i) {
        if constexpr (SkipNan) all.counts[i] = first.seconds[i];
        const double mean = first.sums[i] / greater(SkipNan ? first.seconds[i] : all.count, 1.0);
        all.centres[i] =
            opaque(static_cast<C>(first.exponents != nullptr ? mean / first[i].scale : mean));
      }
    }
  }

  GUARDIV_NOINLINE static totals add_deviations(deviations& second) {
    const double* centres = second.centres();
    const double* squares = second.run().sums;
    if constexpr (deviations::can_overflow) {
      // Around a centre that is not small, a deviation is 0 or too large to underflow.
      using range = square_range<C>;
      constexpr double small = power_of_two<double>(-range::up / 5);
      second.template try_again<range::up>(
          [=](std::int64_t i) { return squares[i] < range::tiny && absolute(centres[i]) < small; });
      second.template try_again<range::down>(
          [=](std::int64_t i) { return !is_finite(squares[i]) && is_finite(centres[i]); });
    }
    return second;
  }

  /// Where the elements lie within a few ulp of each other, the first mean may be further from
  /// them than they are apart, and the correction would cancel all their digits. Such a centre is
  /// moved to the number nearest the mean, which no element is nearer to.
  static bool move_centres(std::int64_t size, const spreads& all) {
    bool moved = false;
    for (std::int64_t i = 0; !long_integer<In> && i < size; ++i) {
      const spread s = all[i];
      if (!(4 * s.sums.second * s.sums.second > s.sums.sum * s.count)) continue;
      all.centres[i] = opaque(static_cast<C>(s.centre + s.offset() / s.sums.scale));
      moved = moved || all.centres[i] != s.centre;
    }
    return moved;
  }
};

template <element In, element Out, std::floating_point C, bool SkipNan, class Finish>
struct variance_reduction : spread_reduction<In, C, SkipNan> {
  Finish divide;
  double lost;

  [[nodiscard]] Out finish(const spread& s, const elements& /*all*/) const {
    const double n = s.freedom(lost);
    const double scale = s.sums.scale;
    if (scale == 1) return divide(s.squares(), n);
    return divide.keeps(n) ? convert<Out>(s.squares() / n / scale / scale)
                           : divide.guarded(s.squares() / scale / scale, n);
  }

  [[nodiscard]] bool refuses(const spread& s, const elements& /*all*/) const
      requires(SkipNan&& Finish::checks) {
    return divide.refuses(s.freedom(lost));
  }
};

template <element In, element Out, class... Args>
auto variance_for(const arguments<In, Out>& call, const Args&... args) {
  auto g = guard_for<double>(args...);
  using Finish = guarded_finish<Out, double, decltype(g)>;
  const Finish divide(g);
  const double lost = pick<kind::freedom>(ddof{0}, args...).value();
  if (call.has_outputs())
    divide.check(call.function, greater(static_cast<double>(call.count()) - lost, 0.0));
  return variance_reduction<In, Out, accumulation_t<In, Out, Args...>, skips_nan<In, Args...>,
                            Finish>{{}, divide, lost};
}

struct variance_kernels {
  using list = accumulator_kernels<floating_sum<float, float, deviation_terms<false>>,
                                   floating_sum<double, double, deviation_terms<false>>>;
};

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// Takes the arguments of `mean`, and a `gd::ddof`. The guard sees n - ddof, or 0 if that is
/// negative. The result is within ½ ulp + 32·u·(itself + (8·u·mean|x|)²).
template <array_like X, class... Args>
auto variance(const X& x, Args&&... args) {
  using namespace detail;
  auto call = reduction_call<statistic_t<given_t<X>>, kind::guard, kind::freedom,
                             kind::accumulation, kind::missing>("variance", x, args...);
  run_reduction(variance_for(call, args...), call);
  return call.result();
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
