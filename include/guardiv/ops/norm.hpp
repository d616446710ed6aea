#pragma once

#include <guardiv/kernel/extrema.hpp>
#include <guardiv/ops/sum.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

/// The total that a `gd::by` names, with blocks added in `C`.
template <element In, element Out, std::floating_point C, total_kind Kind, presence P>
struct norm_reduction {
  using terms = std::conditional_t<Kind == total_kind::sum, value_terms<P>,
                                   power_terms<Kind == total_kind::l2 ? 2 : 1, P>>;
  using sums = totals_of<In, C, terms>;
  /// The plain sum of 64-bit integers may cancel, so it is rounded only once it is whole.
  static constexpr bool exact = long_integer<In> && Kind == total_kind::sum;
  static constexpr std::int64_t bytes_per_output =
      exact || Kind == total_kind::max ? 24 : sums::bytes_per_output;

  static totals summarize(group& g) {
    if constexpr (Kind == total_kind::max) {
      using keys = ranking<C, seek::greatest_magnitude, drops_nan(P)>;
      return as_totals(g, g.accumulate<In>(extremum<keys, P>{}), [&](const auto& s) {
        const bool none = s[0] == limits<typename keys::type>::lowest() ||
                          (drops_nan(P) && keys::is_nan_key(s[0]));
        return none ? 0 : keys::value(s[0]);
      });
    } else if constexpr (exact) {
      return as_totals(g, g.accumulate<In>(integer_sum<In, P>{}), [](const auto& s) {
        return exact_integer(integer_total<2>::value(s)).template over<double>(1);
      });
    } else if constexpr (Kind == total_kind::l2) {
      sums all(g);
      double* squares = all.run_squares().sums;

      for_each_lanes(g.size, [=]<class V>(std::int64_t i, V) GUARDIV_ALWAYS {
        store_in(squares, i, square_root(lanes_in<V>(squares, i)));
      });
      return all;
    } else {
      return sums(g).run_without_overflow();
    }
  }

  static bool summarize_alone(const lone_row& row, scaled_sums& s) requires(
      std::same_as<In, C>&& Kind == total_kind::l2 && P == presence::all) {
    s = sums::of(row);
    if (!square_range<C>::holds(s.sum)) return false;
    s.sum = square_root(s.sum);
    return true;
  }

  static double finish(const scaled_sums& s, const elements& /*all*/) { return s.sum / s.scale; }

  static bool finish_all(const totals& all, const group& g) {
    all.store<Out>(g, 1, g.out());
    return true;
  }

 private:
  template <class Table, class Value>
  static totals as_totals(group& g, const Table& table, const Value& value) {
    auto* values = g.room.take<double>(g.size);
    for (std::int64_t i = 0; i < g.size; ++i) values[i] = value(table[i]);
    return {values};
  }
};

template <element In, element Out, class... Args>
auto norm_for(const arguments<In, Out>& /*call*/, const Args&... args) {
  return norm_reduction<In, Out, accumulation_t<In, Out, Args...>,
                        decltype(pick<kind::total>(by::l2, args...))::which,
                        presence_for<In, Args...>>{};
}

template <class R, element In, element Out>
void run_norm(const R& reduction, const arguments<In, Out>& call) {
  if constexpr (summarizes_alone<R, scaled_sums>) {
    const int axis = lone_axis(call);
    scaled_sums norm{};
    if (axis >= 0 && R::summarize_alone({call.values.data, call.values.shape[axis]}, norm))
      return write(call.result_array.data, convert<Out>(norm.sum));
  }
  run_reduction(reduction, call);
}

struct norm_kernels {
  template <class C>
  using all =
      accumulator_kernels<floating_sum<C, C, power_terms<1>>, floating_sum<C, C, power_terms<2>>,
                          extremum<ranking<C, seek::greatest_magnitude, false>>>;

  using list = for_types<all, float, double>;
};

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// Takes the arguments of `sum`, and a `gd::by`, which is `l2` unless given. An l1 or l2 norm is
/// within ½ ulp + 8·u of itself, for huge and tiny elements too. That of no elements is 0.
template <detail::array_or_formula X, class... Args>
auto norm(const X& x, Args&&... args) {
  using namespace detail;
  auto call = reduction_call<statistic_t<given_t<X, Args...>>, kind::total, kind::accumulation,
                             kind::missing>("norm", x, args...);
  run_norm(norm_for(call, args...), call);
  return call.result();
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
