#pragma once

#include <guardiv/ops/sum.hpp>
#include <guardiv/scalar/guarded_finish.hpp>

// A mean is a sum with a guarded division by the count as its finish. Where some are absent, each
// output has a count of its own, so `checked` needs a trial.

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

template <element In, element Out, std::floating_point C, presence P, class Finish>
struct floating_mean : floating_sum_reduction<In, Out, C, P> {
  Finish divide;

  static double count(const scaled_sums& s, const elements& all) {
    return drops_some(P) ? s.second : static_cast<double>(all.count());
  }

  [[nodiscard]] Out finish(const scaled_sums& s, const elements& all) const {
    return divide(s.sum, count(s, all), s.scale);
  }

  [[nodiscard]] bool refuses(const scaled_sums& s, const elements& all) const
      requires(drops_some(P) && Finish::checks) {
    return divide.refuses(count(s, all));
  }

  [[nodiscard]] bool is_plain(const group& g) const {
    return !drops_some(P) && divide.keeps(static_cast<double>(g.count()));
  }

  [[nodiscard]] bool finish_all(const totals& all, const group& g) const {
    if constexpr (drops_some(P)) {
      const auto count = [&]<class V>(std::int64_t i, V)
                             GUARDIV_ALWAYS { return lanes_in<V>(all.seconds, i); };
      if (all.exponents != nullptr || !Finish::has_lanes) return false;
      if constexpr (Finish::has_lanes)
        g.store_lanes<Out>(
            [&]<class V>(std::int64_t i, V lanes)
                GUARDIV_ALWAYS { return divide.lanes(lanes_in<V>(all.sums, i), count(i, lanes)); },
            g.out());
      return true;
    } else {
      if (is_plain(g)) all.store<Out>(g, g.count(), g.out());
      return is_plain(g);
    }
  }

  [[nodiscard]] bool finish_short(const group& g) const {
    return is_plain(g) && floating_mean::floating_sum_reduction::finish_short(g, g.count());
  }
};

template <floating In, element Out, presence P, class Finish>
struct exact_mean : exact_sum_reduction<In, Out, P> {
  using total = exact_total<In, P>;
  using sums = state_of<typename total::accumulator>;
  Finish divide;

  [[nodiscard]] Out finish(const sums& s, const elements& all) const {
    const total sum(s, all);
    const auto count = static_cast<double>(sum.count());
    if (!divide.keeps(count)) return divide.guarded(sum.template over<double>(1), count);
    return convert<Out>(sum.template over<exact_result_t<Out>>(sum.count()));
  }

  [[nodiscard]] bool refuses(const sums& s, const elements& all) const
      requires(drops_some(P) && Finish::checks) {
    return divide.refuses(static_cast<double>(total(s, all).count()));
  }
};

template <integer In, element Out, presence P, class Finish, class Rounding>
struct integer_mean {
  using accumulator = integer_sum<In, P>;
  using sums = counted_table<total_t<accumulator>>;
  static constexpr std::int64_t bytes_per_output = sizeof(typename sums::entry);

  Finish divide;
  Rounding rounding;

  static sums summarize(group& g) { return accumulate_counted<P, In>(g, accumulator{}); }

  [[nodiscard]] bool refuses(const typename sums::entry& s, const elements& /*all*/) const
      requires(has_mask(P) && Finish::checks) {
    return divide.refuses(static_cast<double>(s.count));
  }

  /// The sum of a block of narrow integers is exact as a floating number, and their quotient is
  /// whole, or whole and a half, only where the exact one is.
  [[nodiscard]] bool finish_short(group& g) const {
    if constexpr (sizeof(In) <= 2 && !has_mask(P) &&
                  (floating<Out> ||
                   (std::same_as<In, Out> && std::same_as<Rounding, nearest_rounding>))) {
      using F = std::conditional_t<sizeof(In) == 1 && (integer<Out> || std::same_as<Out, float>),
                                   float, double>;
      const auto n = static_cast<F>(g.count());
      if (!g.is_one_block<accumulator>() || !divide.keeps(n)) return false;
      const auto table = g.take_table<accumulator>();
      g.accumulate<In>(accumulator{}, table);
      g.store_lanes<Out, F>([=, values = table.field(0)]<class V>(std::int64_t i, V)
                                GUARDIV_ALWAYS { return quotient(lanes_in<V>(values, i), V(n)); },
                            g.out());
      return true;
    }
    return false;
  }

  [[nodiscard]] Out finish(const typename sums::entry& s, const elements& /*all*/) const {
    exact_integer total(total_t<accumulator>::value(s));
    const auto count = static_cast<double>(s.count);
    if (!divide.keeps(count)) return divide.guarded(total.template over<double>(1), count);
    return total.template mean<Out>("mean", s.count, rounding);
  }
};

template <element In, element Out, class... Args>
auto mean_reduction(const arguments<In, Out>& call, const Args&... args) {
  refuse_accumulation_of_integers<In, Args...>();
  constexpr bool integers = integer<In> && integer<Out>;
  constexpr presence skip = presence_for<In, Args...>;
  static_assert(integers || !has<kind::rounding, Args...>,
                "guardiv: a mean takes a rounding only from integers into an integer out.");
  auto g = guard_of_mean<In, Out>(args...);
  using Finish = finish_by_count<Out, decltype(g)>;
  const Finish divide(g);
  if (call.has_outputs()) divide.check(call.function, static_cast<double>(call.count()));
  if constexpr (integer<In>) {
    auto rounding = pick<kind::rounding>(rounding::nearest, args...);
    return integer_mean<In, Out, skip, Finish, decltype(rounding)>{divide, rounding};
  } else if constexpr (asks_exact<Args...>) {
    return exact_mean<In, Out, skip, Finish>{{}, divide};
  } else {
    return floating_mean<In, Out, accumulation_t<In, Out, Args...>, skip, Finish>{{}, divide};
  }
}

template <class X, class... Args>
GUARDIV_NOINLINE auto planned_mean(const X& x, Args&... args) {
  auto call = reduction_call<statistic_t<given_t<X, Args...>>, kind::guard, kind::rounding,
                             kind::accumulation, kind::missing>("mean", x, args...);
  run_sum(mean_reduction(call, args...), call, x, args...);
  return call.result();
}

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// `mean(x, policies...)` or `mean(x, axes, [out,] policies...)`.
///
/// The mean of finite values is finite. That of no values is 0 / 0 under the guard. Into an integer
/// `out`, a mean of integers is the exact quotient under `rounding::nearest`, or the rounding
/// given.
template <detail::array_or_formula X, class... Args>
auto mean(const X& x, Args&&... args) {
  if constexpr (detail::plain_total<X, Args...>) {
    const double total = detail::flat_total(x, true);
    if (detail::is_finite(total)) return static_cast<detail::compute_t<detail::given_t<X>>>(total);
  }
  return detail::planned_mean(x, args...);
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
