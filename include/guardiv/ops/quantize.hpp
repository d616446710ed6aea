#pragma once

#include <guardiv/engine/row.hpp>
#include <guardiv/kernel/divide.hpp>
#include <guardiv/kernel/extrema.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

/// The greatest magnitude of each row, as its key.
template <element In, std::floating_point C, presence P>
struct greatest_magnitudes {
  using keys = ranking<C, seek::greatest_magnitude, false>;
  using accumulator = extremum<keys, P>;

  static bool summarize_alone(const lone_row& row,
                              state_of<accumulator>& s) requires std::same_as<In, C> {
    s = row.accumulate<accumulator>();
    return true;
  }
};

template <element In, element Q, element Scale, presence P,
          std::floating_point C = compute_t<In, Scale>>
struct quantize_rows : greatest_magnitudes<In, C, P> {
  using reduction = greatest_magnitudes<In, C, P>;
  using keys = typename reduction::keys;

  using guarded = division_into<Q, C, division<replace_rule<C>, true_quotient>>;
  /// Whether rows go without the guard, which is left to those whose scale is not finite.
  static constexpr bool rounds = integer<Q> && sizeof(Q) <= 2 && !has_mask(P);
  std::conditional_t<rounds, rounded_division<Q, C>, guarded> map = [] {
    if constexpr (rounds) return rounded_division<Q, C>{};
    if constexpr (!rounds) return guarded{{bind_guard<C, C, C>(guard{}), {}}};
  }();

  /// A row with nothing present has the least key, and counts as zeros.
  template <class Keys>
  GUARDIV_HOST_INLINE static auto scale(const Keys& key) {
    const auto size = reinterpret<C>(keys::bits(maximum(key, keys::key(Keys(0)))));
    return quotient(size, decltype(size)(convert<C>(limits<Q>::max())));
  }

  static Scale second_result(const state_of<typename reduction::accumulator>& s) {
    return convert<Scale>(scale(s[0]));
  }

  /// Without the guard, a scale of 0 becomes infinite, which gives zeros too.
  template <class V>
  GUARDIV_HOST_INLINE static V divisor(const V& scale) {
    if constexpr (rounds) return select(scale == V(0), V(limits<C>::infinity()), scale);
    return scale;
  }

  static row_values<C, 1> prepare(const state_of<typename reduction::accumulator>& s) {
    const C stored = convert<C>(second_result(s));
    return {{{divisor(stored)}}, !rounds || is_finite(stored)};
  }

  /// Every quotient of such a row is 0, or NaN, which is stored as 0.
  static double careful(const state_of<typename reduction::accumulator>& /*s*/, In /*x*/) {
    return 0;
  }

  static void note(const state_table<typename reduction::accumulator>& all, const group& g) {
    g.store_lanes<Scale, typename keys::type>(
        [found = all.field(0)]<class V>(std::int64_t i, V)
            GUARDIV_ALWAYS { return scale(lanes_in<V>(found, i)); },
        g.second_out());
  }

  static bool prepare_all(const state_table<typename reduction::accumulator>& all,
                          std::int64_t size, const state<C*, 1> values) {
    if constexpr (sizeof(Scale) < sizeof(C)) return false;
    return !any_of_lanes<typename keys::type>(
        size, [=, found = all.field(0)]<class V>(std::int64_t i, V) GUARDIV_ALWAYS {
          const auto each = scale(lanes_in<V>(found, i));
          store_in(values[0], i, divisor(each));
          return unbounded_lanes(each);
        });
  }
};

struct quantize_kernels {
  template <class Q>
  using into =
      row_map_kernels<division_into<Q, float, division<replace_rule<float>, true_quotient>>>;
  using list = joined<for_types<into, float8_e4m3, float8_e5m2>,
                      row_map_kernels<rounded_division<std::int8_t, float>>>;
};

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// Writes scales = max|x| / limits<Q>::max() along some axes, and q = x / scales as `divide` stores
/// it under `guard{}`. `scales` drops the axes or keeps them.
template <detail::array_or_formula X, array_like Q, array_like Scales, policy... Ps>
void quantize(const X& x, const axes& list, Q&& q, Scales&& scales, const Ps&... policies) {
  using namespace detail;
  auto call = row_call<float>("quantize", x, list, q, policies...);
  using In = element_t<const X>;
  using Out = typename decltype(call)::output;
  using Scale = element_t<Scales>;
  static_assert(integer<Out> ? std::is_signed_v<Out> : sizeof(Out) == 1,
                "guardiv: quantize writes signed integers or 8-bit floats.");
  static_assert(floating<Scale>, "guardiv: scales must be floating.");
  const auto second = second_output<X>(call, scales);
  if (element_count(second.shape) == 0) return;
  constexpr presence p = presence_for<In, Ps...>;
  const quantize_rows<In, Out, Scale, p> rows{};
  const strided* const inputs[] = {&call.values};
  if (!may_overlap(call.result_array, second) && run_alone<p>(rows, call, inputs, second.data))
    return;
  with_second_output<Scale>(row_job<p>(rows, call, inputs), second,
                            [](const group_job& job) { run_rows_into_output(job, copier<Out>()); });
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
