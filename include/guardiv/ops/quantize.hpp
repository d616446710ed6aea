#pragma once

#include <guardiv/engine/row.hpp>
#include <guardiv/kernel/divide.hpp>
#include <guardiv/kernel/extrema.hpp>
#include <guardiv/scalar/quantization.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

/// The scale of each row, as `Scale` stores it.
template <element In, element Q, element Scale, presence P, std::floating_point C>
struct row_scales {
  using keys = ranking<C, seek::greatest_magnitude, false>;
  using greatest = extremum<keys, P>;
  using rule = scale_rule<In, Q, Scale, C>;
  static constexpr std::int64_t bytes_per_output = 2 * sizeof(C) + sizeof(Scale);

  /// A row with nothing present has the least key, and counts as zeros.
  template <class Keys>
  GUARDIV_HOST_INLINE static auto size_of(const Keys& key) {
    return reinterpret<C>(keys::bits(maximum(key, keys::key(Keys(0)))));
  }

  static const Scale* summarize(group& g) {
    const auto* const found = g.accumulate<In>(greatest{}).field(0);
    auto* const scales = g.room.take<Scale>(g.size);
    const auto in_doubt = [=]<class V>(std::int64_t i, V) GUARDIV_ALWAYS {
      const V size = size_of(lanes_in<int_lanes<V>>(found, i));
      store_in(scales, i, quotient(size, V(rule::top())));
      return !rule::stands(size, lanes_in<V>(scales, i));
    };
    if (any_of_lanes<C>(g.size, in_doubt)) {
      for (std::int64_t i = 0; i < g.size; ++i) scales[i] = rule::of(size_of(found[i]));
    }
    return scales;
  }

  static bool summarize_alone(const lone_row& row, Scale& scale) requires std::same_as<In, C> {
    const C size = size_of(row.accumulate<greatest>()[0]);
    scale = convert<Scale>(quotient(size, rule::top()));
    return rule::stands(size, convert<C>(scale));
  }
};

/// A division under `guard{}` that stays within ± the greatest `Q`.
template <element Q, std::floating_point C>
struct symmetric_division {
  replace_rule<C> rule = bind_guard<C, C, C>(guard{});

  template <class V>
  GUARDIV_LOOP_INLINE V operator()(const V& a, const V& d) const {
    const V q = rule.apply(a, d, true_quotient{});
    if constexpr (floating<Q>) return q;
    // Where `C` rounds the greatest integer up, the floor is the number before that.
    constexpr C top = convert<C>(limits<Q>::max());
    return at_least(
        q, V(top + 1 > top && top - 1 < top ? -top : -top * (1 - limits<C>::epsilon() / 2)));
  }
};

template <element In, element Q, element Scale, presence P,
          std::floating_point C = compute_t<In, Scale>>
struct quantize_rows : row_scales<In, Q, Scale, P, C> {
  using reduction = row_scales<In, Q, Scale, P, C>;
  /// Whether rows go without the guard, which is left to those whose scale is not finite.
  static constexpr bool rounds = integer<Q> && sizeof(Q) <= 2 && !has_mask(P);

  std::conditional_t<rounds, rounded_division<Q, C>, division_into<Q, C, symmetric_division<Q, C>>>
      map = {};

  static Scale second_result(Scale scale) { return scale; }

  /// Without the guard, a scale of 0 becomes infinite, which gives zeros too.
  template <class V>
  GUARDIV_HOST_INLINE static V divisor(const V& scale) {
    if constexpr (rounds) return select(scale == V(0), V(limits<C>::infinity()), scale);
    return scale;
  }

  static row_values<C, 1> prepare(Scale scale) {
    return {{{divisor(convert<C>(scale))}}, !rounds || is_finite(scale)};
  }

  /// Every quotient of such a row is 0, or NaN, which is stored as 0.
  static double careful(Scale /*scale*/, In /*x*/) { return 0; }

  static void note(const Scale* scales, const group& g) {
    const site& at = g.second_out();
    run_kernel(copier<Scale>(), nullptr, g.rows(), g.width, {at.data, at.row, at.output},
               dense(as_bytes(scales), g.width, sizeof(Scale)));
  }

  static bool prepare_all(const Scale* scales, std::int64_t size, const state<C*, 1> values) {
    return !any_of_lanes<C>(size, [=]<class V>(std::int64_t i, V) GUARDIV_ALWAYS {
      store_in(values[0], i, divisor(lanes_in<V>(scales, i)));
      return unbounded_lanes(lanes_in<V>(scales, i));
    });
  }
};

struct quantize_kernels {
  template <class Q>
  using into = row_map_kernels<division_into<Q, float, symmetric_division<Q, float>>>;
  using list = joined<for_types<into, float8_e4m3, float8_e5m2>,
                      row_map_kernels<rounded_division<std::int8_t, float>>>;
};

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// Writes scales = max|x| / limits<Q>::max() along some axes, and q = x / scales as `divide` stores
/// it under `guard{}`, within ±max. `scales` drops the axes or keeps them. Finite data comes back
/// finite.
template <detail::array_or_formula X, array_like Q, array_like Scales, policy... Ps>
void quantize(const X& x, const axes& list, Q&& q, Scales&& scales, const Ps&... policies) {
  using namespace detail;
  auto call = row_call<float>("quantize", x, list, q, policies...);
  using In = typename decltype(call)::input;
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
