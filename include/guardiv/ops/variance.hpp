#pragma once

#include <guardiv/ops/mean.hpp>
#include <guardiv/ops/norm.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

/// The corrected two-pass algorithm. The first pass finds a centre near the mean. The second adds
/// the squared deviations from it, and the deviations themselves, which take out what the centre
/// missed.
template <element In, std::floating_point C, bool SkipNan>
class spread {
  using means = floating_totals<In, C, value_terms<SkipNan>>;
  using deviations = floating_totals<centred_t<In>, C, deviation_terms<SkipNan, centring_t<In>>>;

 public:
  static constexpr std::int64_t state_size = deviations::state_size;

  explicit spread(const output_batch& batch) : second_(batch), batch_(batch) {
    find_centres(second_.centres());
    add_deviations();
    if (move_centres()) add_deviations();
  }

  [[nodiscard]] double count(std::int64_t i) const {
    return SkipNan ? counts_[i] : static_cast<double>(batch_.count());
  }
  [[nodiscard]] double scale(std::int64_t i) const { return second_.scale(i); }

  /// The mean is centre + offset / scale. The centre of 64-bit integers holds the bits of one.
  [[nodiscard]] double centre(std::int64_t i) const { return second_.centres()[i]; }
  [[nodiscard]] double offset(std::int64_t i) const {
    return count(i) == 0 ? 0 : second_.sums(1)[i] / count(i);
  }

  /// The sum of squared deviations from the mean, times scale².
  [[nodiscard]] double squares(std::int64_t i) const {
    const double corrected = second_.sums()[i] - opaque(second_.sums(1)[i] * offset(i));
    return corrected < 0 ? 0 : corrected;
  }

  /// What the squares are divided by.
  [[nodiscard]] double freedom(std::int64_t i, double lost) const {
    return greater(count(i) - lost, 0.0);
  }

 private:
  void add_deviations() {
    const double* centres = second_.centres();
    second_.run();
    using range = square_range<C>;
    if constexpr (range::template binds<In>) {
      // Around a centre that is not small, a deviation is 0 or too large to underflow.
      constexpr double small = power_of_two<double>(-range::up / 5);
      const double* squares = second_.sums();
      second_.template try_again<range::up>(
          [=](std::int64_t i) { return squares[i] < range::tiny && absolute(centres[i]) < small; });
      second_.template try_again<range::down>(
          [=](std::int64_t i) { return !is_finite(squares[i]) && is_finite(centres[i]); });
    }
  }

  /// Where the elements lie within a few ulp of each other, the first mean may be further from
  /// them than they are apart, and the correction would cancel all their digits. Such a centre is
  /// moved to the number nearest the mean, which no element is nearer to.
  bool move_centres() {
    bool moved = false;
    for (std::int64_t i = 0; !long_integer<In> && i < batch_.size(); ++i) {
      const double sum = second_.sums(1)[i];
      if (!(4 * sum * sum > second_.sums()[i] * count(i))) continue;
      const double better = opaque(static_cast<C>(centre(i) + offset(i) / scale(i)));
      moved = moved || better != centre(i);
      second_.centres()[i] = better;
    }
    return moved;
  }

  GUARDIV_NOINLINE void find_centres(double* centres) requires long_integer<In> {
    const reducer r = reducer_for<integer_sum<In>>();
    const state_table table(r);
    batch_.reduce(r, table);
    const std::int64_t n = greater<std::int64_t>(batch_.count(), 1);
    for (std::int64_t i = 0; i < batch_.size(); ++i) {
      const int128 total = integer_sum<In>::value(table.states(), i);
      centres[i] = bit_cast<double>(static_cast<In>((total + (total < 0 ? -n : n) / 2) / n));
    }
  }

  GUARDIV_NOINLINE void find_centres(double* centres) {
    means first(batch_);
    first.run_without_overflow();
    for (std::int64_t i = 0; i < batch_.size(); ++i) {
      if constexpr (SkipNan) counts_[i] = first.sums(1)[i];
      const double mean = first.sums()[i] / greater(count(i), 1.0);
      centres[i] = opaque(static_cast<C>(first.rescaled() ? mean / first.scale(i) : mean));
    }
  }

  deviations second_;
  const output_batch& batch_;
  double counts_[SkipNan ? state_table::capacity(state_size) : 1];
};

template <element In, element Out, policy... Ps>
using spread_for = spread<In, accumulation_t<In, Out, Ps...>, skips_nan<In, Ps...>>;

template <class Spread, element Out, bool SkipNan, class Finish>
struct variance_finisher : finisher_by_count<SkipNan, Finish> {
  static constexpr std::int64_t state_size = Spread::state_size;
  double lost;

  void operator()(const output_batch& batch) const {
    const Spread s(batch);
    if (batch.on_trial([&](std::int64_t i) { return this->finish.refuses(s.freedom(i, lost)); }))
      return;
    batch.store_each([&](std::int64_t i) {
      const double n = s.freedom(i, lost);
      const double scale = s.scale(i);
      if (scale == 1) return this->finish(s.squares(i), n);
      return this->finish.keeps(n) ? convert<Out>(s.squares(i) / n / scale / scale)
                                   : this->finish.guarded(s.squares(i) / scale / scale, n);
    });
  }
};

struct variance_family {
  static constexpr const char* name = "variance";

  template <element In, class...>
  using result = statistic_t<In>;

  template <element In, element Out, policy... Ps>
  static auto bind(std::int64_t count, const Ps&... policies) {
    reduction_accepts<kind::guard, kind::freedom, kind::accumulation,
                      kind::missing>::check<Ps...>();
    auto g = guard_for<double>(policies...);
    using Finish = guarded_finish<Out, double, decltype(g)>;
    const Finish finish(g);
    const double lost = pick<kind::freedom>(ddof{0}, policies...).value();
    if (count != no_outputs && finish.refuses(greater(static_cast<double>(count) - lost, 0.0)))
      Finish::refuse(name, 0);
    return variance_finisher<spread_for<In, Out, Ps...>, Out, skips_nan<In, Ps...>, Finish>{
        {finish}, lost};
  }
};

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// Takes the arguments of `mean`, and a `gd::ddof`. The guard sees n - ddof, or 0 if that is
/// negative. The result is within ½ ulp + 32·u·(itself + (8·u·mean|x|)²).
template <array_like X, class... Args>
auto variance(const X& x, Args&&... args) {
  return detail::call_reduction(detail::variance_family{}, x, args...);
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
