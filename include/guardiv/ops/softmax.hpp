#pragma once

#include <guardiv/engine/row.hpp>
#include <guardiv/engine/totals.hpp>
#include <guardiv/kernel/extrema.hpp>
#include <guardiv/kernel/softmax.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

/// For each row of a group, its greatest element and the sum of e^(x - greatest); or for a
/// logarithm, that sum less 1.
template <std::floating_point C>
struct exponential_sums {
  const C* greatest;
  const double* sums;

  template <class V>
  [[nodiscard]] GUARDIV_HOST_INLINE state<V, 2> lanes(std::int64_t i) const {
    return {{lanes_in<V>(greatest, i), lanes_in<V>(sums, i)}};
  }

  state<double, 2> operator[](std::int64_t i) const { return lanes<double>(i); }
};

template <class V>
GUARDIV_HOST_INLINE V less_one(const V& below, const V& ties) {
  return at_least(opaque(ties - V(1)) + below, V(0));
}

/// Joins the sums of `split_exponential_terms`.
inline const double* less_one(const totals& all, std::int64_t size) {
  for_each_lanes(size, [=]<class V>(std::int64_t i, V) GUARDIV_ALWAYS {
    store_in(all.sums, i, less_one(lanes_in<V>(all.sums, i), lanes_in<V>(all.seconds, i)));
  });
  return all.sums;
}

/// The passes of a softmax. If `Keeps`, the exponentials are made once, and kept in the output.
template <element In, std::floating_point C, presence P, bool Logarithm, bool Keeps>
struct softmax_passes {
  using made =
      totals_of<In, C,
                std::conditional_t<Logarithm, split_exponential_terms<P>, exponential_terms<P>>>;
  static constexpr std::int64_t bytes_per_output = made::bytes_per_output + sizeof(C);

  static exponential_sums<C> summarize(group& g) {
    if constexpr (Keeps) {
      C* const greatest = find_greatest(g, g.take_each<C>());
      if constexpr (has_mask(P)) {
        map_group<C, In>(masked_map<exponential_map<C>>{{}, -C{0}}, g, g.out(), *g.sites,
                         state<C*, 1>{{greatest}}, traffic::cached);
      } else {
        map_group<C, In>(exponential_map<C>{}, g, g.out(), *g.sites, state<C*, 1>{{greatest}},
                         traffic::cached);
      }
      return {greatest,
              totals_of<C, C, value_terms<>>(g, g.loops->inputs + reduction_loops::out).run().sums};
    } else {
      made all(g);
      return {find_greatest(g, all.centres()),
              Logarithm ? less_one(all.run(), g.size) : all.run().sums};
    }
  }

  static bool summarize_alone(const lone_row& row,
                              state<double, 2>& s) requires std::same_as<In, C> {
    const C greatest = as_centre(row.accumulate<rough_maximum<C>>()[0]);
    if constexpr (Keeps) {
      run_flat<true>(exponential_map<C>{}, row.count, row.out, row.data, &greatest);
      s = {{greatest, totals_of<C, C, value_terms<>>::of({row.out, row.count}).sum}};
    } else {
      const scaled_sums all = made::of(row, greatest);
      s = {{greatest, Logarithm ? less_one(all.sum, all.second) : all.sum}};
    }
    return true;
  }

  /// With nothing above -infinity it is 0, so that every exponential is 0 and none is NaN.
  template <class V>
  GUARDIV_HOST_INLINE static V as_centre(const V& greatest) {
    return select(either(greatest == V(limits<C>::negative_infinity()), greatest == V(0)), V(0),
                  greatest);
  }

  static C* find_greatest(const group& g, C* greatest) {
    using A = rough_maximum<C, P>;
    g.accumulate<In>(A{}, state_table<A>{dense(greatest, 0, sizeof(C))});
    for_each_lanes<C>(g.size, [=]<class V>(std::int64_t i, V) GUARDIV_ALWAYS {
      store_in(greatest, i, as_centre(lanes_in<V>(greatest, i)));
    });
    return greatest;
  }
};

template <element In, std::floating_point C, presence P, bool Logarithm, bool Keeps>
struct softmax_rows : softmax_passes<In, C, P, Logarithm, Keeps> {
  using reduction = softmax_passes<In, C, P, Logarithm, Keeps>;
  static constexpr bool maps_output = Keeps;
  static constexpr C absent = Logarithm ? limits<C>::negative_infinity() : 0;
  static constexpr int count = Keeps ? 1 : 2;

  std::conditional_t<Logarithm, log_softmax_map<C>,
                     std::conditional_t<Keeps, share_map<C, has_mask(P)>, softmax_map<C>>>
      map = {};

  /// A sum is at least 1 unless it is 0, and then the row needs no scale.
  template <class V>
  GUARDIV_HOST_INLINE static V from_sum(const V& sum) {
    if constexpr (Logarithm) return logarithm_of_one_plus(sum);
    return quotient(V(1), at_least(sum, V(1)));
  }

  static row_values<C, count> prepare(const state<double, 2>& s) {
    row_values<C, count> row{{{static_cast<C>(s[0])}}};
    row.values[count - 1] = static_cast<C>(from_sum(s[1]));
    return row;
  }

  static bool prepare_all(const exponential_sums<C> all, std::int64_t size,
                          const state<C*, count> values) {
    for_each_lanes(size, [=]<class V>(std::int64_t i, V) GUARDIV_ALWAYS {
      if constexpr (!Keeps) store_in(values[0], i, lanes_in<V>(all.greatest, i));
      store_in(values[count - 1], i, from_sum(lanes_in<V>(all.sums, i)));
    });
    return true;
  }
};

template <bool Logarithm, class X, class... Args>
auto softmax_of(const char* function, const X& x, Args&... args) {
  auto call = row_call<normalized_t<given_t<X, Args...>>>(function, x, args...);
  using In = typename decltype(call)::input;
  using Out = typename decltype(call)::output;
  static_assert(floating<Out>, "guardiv: a softmax needs a floating out.");
  using C = compute_t<In, Out>;
  constexpr presence p = presence_for<In, Args...>;
  run_rows<p>(softmax_rows < In, C, p, Logarithm, !Logarithm && std::same_as < Out, C >> {}, call);
  return call.result();
}

template <element In, element Out, presence P>
struct logsumexp_reduction {
  using C = accumulation_t<In, Out>;
  using keys = ranking<C, seek::greatest, false>;
  using made = totals_of<In, C, split_exponential_terms<P>>;
  static constexpr std::int64_t bytes_per_output = made::bytes_per_output + sizeof(C);

  /// The greatest element is exact here, since it is the result where it is not finite.
  static exponential_sums<C> summarize(group& g) {
    const auto found = g.accumulate<In>(extremum<keys, P>{});
    made all(g);
    for (std::int64_t i = 0; i < g.size; ++i) all.centres()[i] = keys::value(found[i][0]);
    return {all.centres(), less_one(all.run(), g.size)};
  }

  static double finish(const state<double, 2>& s, const elements& /*all*/) {
    return is_finite(s[0]) ? s[0] + logarithm_of_one_plus(s[1]) : s[0];
  }
};

struct softmax_kernels {
  using list = joined<
      accumulator_kernels<rough_maximum<float>, floating_sum<float, float, exponential_terms<>>,
                          floating_sum<float, float, split_exponential_terms<>>,
                          rough_maximum<float, presence::unmasked>>,
      row_map_kernels<exponential_map<float>, masked_map<exponential_map<float>>, share_map<float>,
                      share_map<float, true>, softmax_map<float>, log_softmax_map<float>>>;
};

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// e^x over the sum of them along some axes, in the forms of `normalize`. A row with nothing
/// present, or all -infinity, gives zeros.
template <detail::array_or_formula X, class... Args>
auto softmax(const X& x, Args&&... args) {
  return detail::softmax_of<false>("softmax", x, args...);
}

/// The logarithm of that, which is -infinity for an absent element.
template <detail::array_or_formula X, class... Args>
auto log_softmax(const X& x, Args&&... args) {
  return detail::softmax_of<true>("log_softmax", x, args...);
}

/// The logarithm of the sum of e^x, with the arguments of `sum`. That of nothing is -infinity.
template <detail::array_or_formula X, class... Args>
auto logsumexp(const X& x, Args&&... args) {
  using namespace detail;
  auto call = reduction_call<statistic_t<given_t<X, Args...>>>("logsumexp", x, args...);
  using In = typename decltype(call)::input;
  run_reduction(
      logsumexp_reduction<In, typename decltype(call)::output, presence_for<In, Args...>>{}, call);
  return call.result();
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
