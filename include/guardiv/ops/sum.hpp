#pragma once

#include <guardiv/array/flat.hpp>
#include <guardiv/engine/exact_total.hpp>
#include <guardiv/engine/totals.hpp>
#include <guardiv/kernel/tuple_sum.hpp>
#include <guardiv/scalar/exact_integer.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

template <integer In, element Out>
struct integer_sum_reduction {
  using accumulator = integer_sum<In>;

  static Out finish(const state_of<accumulator>& s, const elements& /*all*/) {
    return exact_integer(accumulator::value(s)).template as<Out>("sum");
  }
};

template <floating In, element Out, bool SkipNan>
struct exact_sum_reduction {
  using total = exact_total<In, SkipNan>;
  using accumulator = typename total::accumulator;
  static constexpr std::int64_t bytes_per_output = total::bytes_per_output;

  static auto finish(const state_of<accumulator>& s, const elements& all) {
    return total(s, all).template over<exact_result_t<Out>>(1);
  }
};

/// Adds in `C`. Under `SkipNan`, the second sum is the count.
template <element In, element Out, std::floating_point C, bool SkipNan>
struct floating_sum_reduction {
  using sums = totals_of<In, C, value_terms<SkipNan>>;
  static constexpr std::int64_t bytes_per_output = sums::bytes_per_output;

  static totals summarize(group& g) { return sums(g).run_without_overflow(); }

  static double finish(const scaled_sums& s, const elements& /*all*/) { return s.sum / s.scale; }

  static bool finish_all(const totals& all, const group& g) {
    all.store<Out>(g, 1);
    return true;
  }

  /// Tuples of 2 to 15 numbers are one block, and need no wider total.
  static std::int64_t finish_short(const group& g, std::int64_t divisor = 1) {
    if constexpr (std::same_as<In, C> && std::same_as<Out, C> && !SkipNan) {
      if (g.count() < 2 || g.count() >= reduction_plan::short_axis || g.size < 16) return 0;
      const plane out = g.out();
      std::byte* const tuples = g.tuples();
      if (out.column != sizeof(C) || tuples == nullptr) return 0;
      const std::int64_t done = g.size / 8 * 8;
      auto* results = reinterpret_cast<C*>(out.data);
      run_kernel(kernel_for<tuple_sum_kernel<C>>(), nullptr, g.count(), done, out,
                 dense(tuples, 0, 0));
      if (!all_finite(results, done)) return 0;
      divide_all(results, done, divisor);
      return done;
    }
    return 0;
  }
};

/// Whether a call of `sum` or `mean` may try `flat_total`. So little work never goes to threads.
template <class X, class... Args>
concept plain_total =
    (execution_policy<Args> && ...) &&
    sizeof...(Args) <= 1 && floating<item_t<const X>>&& flattenable<const X, item_t<const X>>;

/// The sum of a small contiguous array of floats, or its mean, with no planning; or NaN where that
/// is not what `x` is, or the sum is not finite. One chunk along one row is all that the engine
/// would do.
template <class X>
GUARDIV_HOST_INLINE double flat_total(const X& x, bool over_count) {
  using In = element_t<const X>;
  using A = floating_sum<In, compute_t<In>, value_terms<false>>;
  const std::int64_t n = flat_size(x);
  if (n <= 0 || n > reduction_plan::least_chunk) return limits<double>::quiet_nan();
  state_of<A> s = A::identity();
  run_kernel(kernel_for<along_kernel<A>>(), nullptr, 1, n, dense(&s, 1, sizeof(double)),
             dense(flat_data(x), 0, 0));
  const double total = A::total::value(s);
  return over_count ? total / static_cast<double>(n) : total;
}

template <element In, class... Args>
constexpr void refuse_accumulation_of_integers() {
  static_assert(floating<In> || !has<kind::accumulation, Args...> || asks_exact<Args...>,
                "guardiv: integer sums are exact, so accumulate_in does not apply.");
}

template <element In, element Out, class... Args>
auto sum_reduction(const arguments<In, Out>& /*call*/, const Args&... /*args*/) {
  refuse_accumulation_of_integers<In, Args...>();
  if constexpr (integer<In>) {
    return integer_sum_reduction<In, Out>{};
  } else if constexpr (asks_exact<Args...>) {
    return exact_sum_reduction<In, Out, skips_nan<In, Args...>>{};
  } else {
    return floating_sum_reduction<In, Out, accumulation_t<In, Out, Args...>,
                                  skips_nan<In, Args...>>{};
  }
}

template <class X, class... Args>
GUARDIV_NOINLINE auto planned_sum(const X& x, Args&... args) {
  auto call =
      reduction_call<sum_t<given_t<X>>, kind::accumulation, kind::missing>("sum", x, args...);
  run_reduction(sum_reduction(call, args...), call);
  return call.result();
}

struct sum_kernels {
  template <class T>
  using of_integers = accumulator_kernels<integer_sum<T>>;
  template <class T>
  using of_floats = accumulator_kernels<floating_sum<T, compute_t<T>, value_terms<false>>>;
  template <class C>
  using others =
      joined<accumulator_kernels<floating_sum<C, C, value_terms<true>>, certified_sum<C, false>>,
             types<tuple_sum_kernel<C>>>;

  using list = joined<
      for_integers<of_integers>, for_floats<of_floats>, for_types<others, float, double>,
      accumulator_kernels<floating_sum<float, double, value_terms<false>>>,
      types<map_kernel<settle_map>, merge_kernel<floating_sum<float, float, value_terms<false>>>>>;
};

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// `sum(x, policies...)` or `sum(x, axes, [out,] policies...)`.
///
/// A floating sum is within ½ ulp + 8·u·Σ|x| for any length and axis, u being the unit roundoff of
/// the compute type, and correctly rounded under `gd::exact`. An integer sum is exact, and throws
/// `std::overflow_error` if it does not fit.
template <array_like X, class... Args>
auto sum(const X& x, Args&&... args) {
  if constexpr (detail::plain_total<X, Args...>) {
    const double total = detail::flat_total(x, false);
    if (detail::is_finite(total)) return static_cast<detail::compute_t<detail::given_t<X>>>(total);
  }
  return detail::planned_sum(x, args...);
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
