#pragma once

#include <guardiv/ops/sum.hpp>
#include <guardiv/scalar/guarded_finish.hpp>

// A mean is a sum with a guarded division by the count as its finish. Where NaN is skipped each
// output has a count of its own, so `checked` needs a trial.

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

template <element In, element Out, std::floating_point C, bool SkipNan, class Finish>
struct floating_mean : floating_sum_reduction<In, Out, C, SkipNan> {
  Finish divide;

  static double count(const scaled_sums& s, const elements& all) {
    return SkipNan ? s.second : static_cast<double>(all.count());
  }

  [[nodiscard]] Out finish(const scaled_sums& s, const elements& all) const {
    return divide(s.sum, count(s, all), s.scale);
  }

  [[nodiscard]] bool refuses(const scaled_sums& s, const elements& all) const
      requires(SkipNan&& Finish::checks) {
    return divide.refuses(count(s, all));
  }

  [[nodiscard]] bool is_plain(const group& g) const {
    return !SkipNan && divide.keeps(static_cast<double>(g.count()));
  }

  [[nodiscard]] bool finish_all(const totals& all, const group& g) const {
    if (is_plain(g)) all.store<Out>(g, g.count());
    return is_plain(g);
  }

  [[nodiscard]] std::int64_t finish_short(const group& g) const {
    return is_plain(g) ? floating_mean::floating_sum_reduction::finish_short(g, g.count()) : 0;
  }
};

template <floating In, element Out, bool SkipNan, class Finish>
struct exact_mean : exact_sum_reduction<In, Out, SkipNan> {
  using total = exact_total<In, SkipNan>;
  using sums = state_of<typename total::accumulator>;
  Finish divide;

  [[nodiscard]] Out finish(const sums& s, const elements& all) const {
    const total sum(s, all);
    const auto count = static_cast<double>(sum.count());
    if (!divide.keeps(count)) return divide.guarded(sum.template over<double>(1), count);
    return convert<Out>(sum.template over<exact_result_t<Out>>(sum.count()));
  }

  [[nodiscard]] bool refuses(const sums& s, const elements& all) const
      requires(SkipNan&& Finish::checks) {
    return divide.refuses(static_cast<double>(total(s, all).count()));
  }
};

template <integer In, element Out, class Finish, class Rounding>
struct integer_mean {
  using accumulator = integer_sum<In>;
  Finish divide;
  Rounding rounding;

  [[nodiscard]] Out finish(const state_of<accumulator>& s, const elements& all) const {
    exact_integer total(accumulator::value(s));
    const auto count = static_cast<double>(all.count());
    if (!divide.keeps(count)) return divide.guarded(total.template over<double>(1), count);
    if constexpr (integer<Out>) {
      const auto n = static_cast<std::uint64_t>(all.count());
      const auto rest = static_cast<std::uint64_t>(total.magnitude % n);
      total.magnitude /= n;
      const int versus_half = (2 * rest > n ? 1 : 0) - (2 * rest < n ? 1 : 0);
      if (rest != 0 && rounding.rounds_away(total.negative, total.magnitude % 2 != 0, versus_half))
        ++total.magnitude;
      return total.template as<Out>("mean");
    } else {
      return total.template over<Out>(all.count());
    }
  }
};

template <element In, element Out, class... Args>
auto mean_reduction(const arguments<In, Out>& call, const Args&... args) {
  refuse_accumulation_of_integers<In, Args...>();
  constexpr bool integers = integer<In> && integer<Out>;
  constexpr bool skip = skips_nan<In, Args...>;
  static_assert(integers || !has<kind::rounding, Args...>,
                "guardiv: a mean takes a rounding only from integers into an integer out.");
  using C = std::conditional_t<integers, Out, double>;
  auto g = guard_for<C>(args...);
  // An integer mean takes the guards of integer division.
  if constexpr (integers) static_cast<void>(bind_guard<C, std::int64_t, Out>(g));
  using Finish = finish_by_count<Out, decltype(g)>;
  const Finish divide(g);
  if (call.has_outputs()) divide.check(call.function, static_cast<double>(call.count()));
  if constexpr (integer<In>) {
    auto rounding = pick<kind::rounding>(rounding::nearest, args...);
    return integer_mean<In, Out, Finish, decltype(rounding)>{divide, rounding};
  } else if constexpr (asks_exact<Args...>) {
    return exact_mean<In, Out, skip, Finish>{{}, divide};
  } else {
    return floating_mean<In, Out, accumulation_t<In, Out, Args...>, skip, Finish>{{}, divide};
  }
}

template <class X, class... Args>
GUARDIV_NOINLINE auto planned_mean(const X& x, Args&... args) {
  auto call = reduction_call<statistic_t<given_t<X>>, kind::guard, kind::rounding,
                             kind::accumulation, kind::missing>("mean", x, args...);
  run_reduction(mean_reduction(call, args...), call);
  return call.result();
}

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// `mean(x, policies...)` or `mean(x, axes, [out,] policies...)`.
///
/// The mean of finite values is finite. That of no values is 0 / 0 under the guard. Into an integer
/// `out`, a mean of integers is the exact quotient under `rounding::nearest`, or the rounding
/// given.
template <array_like X, class... Args>
auto mean(const X& x, Args&&... args) {
  if constexpr (detail::plain_total<X, Args...>) {
    const double total = detail::flat_total(x, true);
    if (detail::is_finite(total)) return static_cast<detail::compute_t<detail::given_t<X>>>(total);
  }
  return detail::planned_mean(x, args...);
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
