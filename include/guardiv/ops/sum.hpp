#pragma once

#include <guardiv/array/flat.hpp>
#include <guardiv/engine/exact_total.hpp>
#include <guardiv/engine/fused_sum.hpp>
#include <guardiv/engine/totals.hpp>
#include <guardiv/kernel/tuple_sum.hpp>
#include <guardiv/scalar/exact_integer.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

template <integer In, element Out, presence P>
struct integer_sum_reduction {
  using accumulator = integer_sum<In, P>;
  using total = total_t<accumulator>;

  static Out finish(const state_of<total>& s, const elements& /*all*/) {
    return exact_integer(total::value(s)).template as<Out>("sum");
  }

  /// The sum of a block of narrow integers fits the state, and so any 64-bit integer with their
  /// sign.
  static bool finish_short(group& g) {
    if constexpr (sizeof(In) < 8 && std::same_as<Out, sum_t<In>>) {
      if (!g.is_one_block<accumulator>()) return false;
      const auto sums = g.take_table<accumulator>();
      g.accumulate<In>(accumulator{}, sums);
      g.store_lanes<Out, std::int64_t>([values = sums.field(0)]<class V>(std::int64_t i, V)
                                           GUARDIV_ALWAYS { return lanes_in<V>(values, i); },
                                       g.out());
      return true;
    }
    return false;
  }
};

template <floating In, element Out, presence P>
struct exact_sum_reduction {
  using total = exact_total<In, P>;
  using accumulator = typename total::accumulator;
  static constexpr std::int64_t bytes_per_output = total::bytes_per_output;

  static auto finish(const state_of<accumulator>& s, const elements& all) {
    return total(s, all).template over<exact_result_t<Out>>(1);
  }
};

/// Adds in `C`. Where some may be absent, the second sum is the count.
template <element In, element Out, std::floating_point C, presence P>
struct floating_sum_reduction {
  using blocks = sum_of<In, C, value_terms<P>>;
  using sums = floating_totals<blocks, In>;
  static constexpr std::int64_t bytes_per_output = sums::bytes_per_output;

  static totals summarize(group& g) { return sums(g).run_without_overflow(); }

  static double finish(const scaled_sums& s, const elements& /*all*/) { return s.sum / s.scale; }

  static bool finish_all(const totals& all, const group& g) {
    all.store<Out>(g, 1, g.out());
    return true;
  }

  /// The sum of one block needs no wider total, so it is made in `out`, and divided there.
  static bool finish_short(const group& g, std::int64_t divisor = 1) {
    if constexpr (std::same_as<Out, C> && !drops_some(P)) {
      using A = blocks;
      C* const out = g.contiguous<C>(g.out());
      if (g.size < 8 || g.count() == 0 || !g.is_one_block<A>() || out == nullptr) return false;
      const std::int64_t done = add_tuples(g, out);
      if (done < g.size)
        g.part(done, g.size - done)
            .accumulate<In>(A{}, state_table<A>{dense(out + done, 0, sizeof(C))});
      return !any_of_lanes<C>(g.size, [=]<class V>(std::int64_t i, V) GUARDIV_ALWAYS {
        const V sum = lanes_in<V>(out, i);
        if (divisor != 1) store_in(out, i, quotient(sum, V(static_cast<C>(divisor))));
        return unbounded_lanes(sum);
      });
    }
    return false;
  }

 private:
  /// Adds short tuples that follow each other, and says how many.
  static std::int64_t add_tuples(const group& g, C* out) {
    const site& at = *g.sites;
    const bool packed = g.size == g.width && g.run_from(0) == g.count() &&
                        at.element == sizeof(C) && at.output == g.count() * at.element;
    if (!std::same_as<In, C> || !packed || g.count() >= short_count || at.array->made != nullptr ||
        g.count() < 2)
      return 0;
    run_kernel(kernel_for<tuple_sum_kernel<C>>(), nullptr, g.count(), g.size & -8, dense(out, 0, 0),
               dense(at.data, 0, 0));
    return g.size & -8;
  }
};

/// Whether a call of `sum` or `mean` may try `flat_total`. So little work never goes to threads.
template <class X, class... Args>
concept plain_total = (execution_policy<Args> && ...) &&
                      sizeof...(Args) <= 1 && array_like<const X>&& floating<item_t<const X>> &&
                      (sizeof(item_t<const X>) > 1) && flattenable<const X, item_t<const X>>;

/// The sum of a small contiguous array of floats, or its mean, with no planning; or NaN where that
/// is not what `x` is, or the sum is not finite. One chunk along one row is all that the engine
/// would do.
template <class X>
double flat_total(const X& x, bool over_count) {
  using In = element_t<const X>;
  using A = floating_sum<In, compute_t<In>, value_terms<>>;
  const std::int64_t n = flat_size(x);
  if (n <= 0 || n > threshold.chunk) return limits<double>::quiet_nan();
  using C = compute_t<In>;
  double total = 0;
  if (n < short_count) {
    C sums[short_count];
    for (std::int64_t i = 0; i < n; ++i)
      sums[i] = convert<C>(read<In>(flat_data(x) + i * std::int64_t{sizeof(In)}));
    for (std::int64_t step = 1; step < n; step *= 2) {
      for (std::int64_t i = 0; i + step < n; i += 2 * step) sums[i] += sums[i + step];
    }
    total = sums[0];
  } else {
    total = total_t<A>::value(lone_row{flat_data(x), n}.accumulate<A>());
  }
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
    return integer_sum_reduction<In, Out, presence_for<In, Args...>>{};
  } else if constexpr (asks_exact<Args...>) {
    return exact_sum_reduction<In, Out, presence_for<In, Args...>>{};
  } else {
    return floating_sum_reduction<In, Out, accumulation_t<In, Out, Args...>,
                                  presence_for<In, Args...>>{};
  }
}

template <class X, class... Args>
GUARDIV_NOINLINE auto planned_sum(const X& x, Args&... args) {
  auto call = reduction_call<sum_t<given_t<X, Args...>>, kind::accumulation, kind::missing>(
      "sum", x, args...);
  run_sum(sum_reduction(call, args...), call, x, args...);
  return call.result();
}

struct sum_kernels {
  template <class T>
  using of_integers = accumulator_kernels<integer_sum<T>>;
  template <class T>
  using of_floats = accumulator_kernels<floating_sum<T, compute_t<T>, value_terms<>>>;
  template <class C>
  using others = joined<
      accumulator_kernels<floating_sum<C, C, value_terms<presence::numbers>>, certified_sum<C>>,
      types<tuple_sum_kernel<C>>>;

  using list =
      joined<for_integers<of_integers>, for_floats<of_floats>, for_types<others, float, double>,
             accumulator_kernels<floating_sum<float, double, value_terms<>>>,
             types<absorb_kernel<floating_sum<float, float, value_terms<>>>,
                   absorb_kernel<floating_sum<float, float, deviation_terms<>>>,
                   absorb_kernel<floating_sum<double, double, value_terms<>>>>>;
};

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// `sum(x, policies...)` or `sum(x, axes, [out,] policies...)`.
///
/// A floating sum is within ½ ulp + 8·u·Σ|x| for any length and axis, u being the unit roundoff of
/// the compute type, and correctly rounded under `gd::exact`. An integer sum is exact, and throws
/// `std::overflow_error` if it does not fit.
template <detail::array_or_formula X, class... Args>
auto sum(const X& x, Args&&... args) {
  if constexpr (detail::plain_total<X, Args...>) {
    const double total = detail::flat_total(x, false);
    if (detail::is_finite(total)) return static_cast<detail::compute_t<detail::given_t<X>>>(total);
  }
  return detail::planned_sum(x, args...);
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
