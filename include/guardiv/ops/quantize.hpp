#pragma once

#include <guardiv/math/quantize_limited.hpp>
#include <guardiv/ops/norm.hpp>
#include <guardiv/policy/layer.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

template <class Scales>
concept power_scales = std::same_as<item_t<Scales>, float8_e8m0>;

/// Scales as numbers: those that are powers of two, as their bits.
template <class Scales>
decltype(auto) numeric_scales(Scales& scales) {
  if constexpr (power_scales<Scales>) {
    using Byte =
        std::conditional_t<std::is_const_v<stored_t<Scales>>, const std::uint8_t, std::uint8_t>;
    const auto& given = borrow_view(scales);
    return view_access::make(reinterpret_cast<Byte*>(given.data()), view_access::layout_of(given));
  } else {
    static_assert(floating<number_t<Scales>>, "guardiv: scales must be floating.");
    return scales;
  }
}

/// The levels among the policies, or else all of `Q`.
template <integer Q, class... Ps>
levels levels_among(const Ps&... policies) {
  constexpr auto top = static_cast<std::int64_t>(
      lesser<std::uint64_t>(limits<Q>::max(), limits<std::int64_t>::max()));
  const levels given = pick<kind::levels>(levels{limits<Q>::lowest(), top}, policies...);
  if (!holds<Q>(given.least()) || !holds<Q>(given.greatest()))
    fail<std::invalid_argument>("quantize", "the levels from ", given.least(), " to ",
                                given.greatest(), " do not fit the elements of q");
  return given;
}

/// The greatest magnitude of a symmetric `Q`.
template <element Q, class... Ps>
auto top_among(const Ps&... policies) {
  static_assert(integer<Q> ? std::is_signed_v<Q> : sizeof(Q) == 1,
                "guardiv: with no zero points, quantize writes signed integers or 8-bit floats.");
  static_assert(integer<Q> || !has<kind::levels, Ps...>, "guardiv: gd::levels needs an integer q.");
  if constexpr (integer<Q>) {
    const levels given = levels_among<Q>(policies...);
    if (given.least() >= 0 || given.greatest() <= 0)
      fail<std::invalid_argument>("quantize", "the levels from ", given.least(), " to ",
                                  given.greatest(), " need zero points");
    return static_cast<Q>(-greater(given.least(), -given.greatest()));
  } else {
    return limits<Q>::max();
  }
}

/// The `C` that is nearest to an integer, of those that are no further from 0.
template <std::floating_point C, element T>
C toward_zero(T x) {
  const auto nearest = convert<C>(x);
  if constexpr (integer<T>) {
    if (static_cast<uint128>(absolute(nearest)) > unsigned_abs(x))
      return bit_cast<C>(bit_cast<uint_like<C>>(nearest) - 1);
  }
  return nearest;
}

/// An array with a number for each row, as one that broadcasts to `shape`.
template <class X>
auto with_row_axes(const char* name, const X& x, const dims& shape, axis_set set) {
  auto all = operand_of(x);
  const bool kept = all.shape.size() == shape.size();
  if (all.shape != reduced_shape(shape, set, kept))
    fail<shape_error>("dequantize", name, " have shape ", all.shape, ", but the rows have shape ",
                      reduced_shape(shape, set, kept));
  for (int i = 0; !kept && i < shape.size(); ++i) {
    if (contains(set, i)) static_cast<layout&>(all) = with_axis(all, i, 1, 0);
  }
  return all;
}

template <class Q, class Scales, class Out, class Runner, class... Zero>
void dequantize_into(const Runner& runner, const Q& q, const axes& list, const Scales& scales,
                     Out& out, const Zero&... zero_points) {
  require_like_items<const Q, Out>();
  static_assert(floating<number_t<Out>>, "guardiv: dequantize needs a floating out.");
  static_assert((integer<number_t<const Zero>> && ...), "guardiv: zero points must be integers.");
  const axis_set set = item_axes("dequantize", q, list);
  const auto from = operand_of(q);
  const auto to = operand_of(out);
  const auto& numbers = numeric_scales(scales);
  using C = compute_t<element_t<const Q>, element_t<Out>, element_t<decltype(numbers)>>;
  [&](const auto&... rows) {
    check_output("dequantize", to, from.shape);
    if (element_count(to.shape) == 0) return;
    run_map(dequantize_map<element_t<const Q>, element_t<Out>, C, power_scales<const Scales>,
                           sizeof...(Zero)>{},
            runner, to.shape, to, from, rows...);
  }(with_row_axes("the scales", numbers, from.shape, set),
    with_row_axes("the zero points", zero_points, from.shape, set)...);
}

struct quantize_kernels {
  using list = row_map_kernels<
      quantize_map<float, std::int8_t, float>, quantize_map<float, float8_e4m3, float>,
      quantize_map<float, float8_e5m2, float>, dequantize_map<std::int8_t, float, float, false, 0>>;
};

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// Writes scales = max|x| / limits<Q>::max() along some axes, and q = x / scales as `divide` stores
/// it under `guard{}`, within ±max. `scales` drops the axes or keeps them. Finite data comes back
/// finite.
template <detail::array_or_formula X, array_like Q, array_like Scales, policy... Ps>
void quantize(const X& x, const axes& list, Q&& q, Scales&& scales, const Ps&... policies) {
  using namespace detail;
  auto call = row_call<float, kind::levels>("quantize", x, list, q, policies...);
  using In = typename decltype(call)::input;
  using Out = typename decltype(call)::output;
  auto&& numbers = numeric_scales(scales);
  using Scale = element_t<decltype(numbers)>;
  using C = compute_t<In, Scale>;
  constexpr presence p = presence_for<In, Ps...>;
  const Out top = top_among<Out>(policies...);
  if constexpr (power_scales<Scales>) {
    call.run_with(power_quantize_program<read_t<In, C>, C, p, Out, In>{{}, toward_zero<C>(top)},
                  numbers);
  } else {
    // The greatest of all is reached by saturating, where `C` does not hold it.
    const C most = convert<double>(top) == convert<double>(limits<Out>::max())
                       ? convert<C>(top)
                       : toward_zero<C>(top);
    call.run_with(
        quantize_program<read_t<In, C>, C, p, Out, Scale, In>{
            {}, {convert<double>(top), most}, -toward_zero<C>(top)},
        numbers);
  }
}

/// The same with a zero point for each row, to any integer, by the rule of ONNX's
/// DynamicQuantizeLinear. An absent element gets the zero point.
template <detail::array_or_formula X, array_like Q, array_like Scales, array_like Zeros,
          policy... Ps>
void quantize(const X& x, const axes& list, Q&& q, Scales&& scales, Zeros&& zero_points,
              const Ps&... policies) {
  using namespace detail;
  auto call = row_call<float, kind::levels>("quantize", x, list, q, policies...);
  using In = typename decltype(call)::input;
  using Out = typename decltype(call)::output;
  static_assert(!power_scales<Scales>, "guardiv: scales of float8_e8m0 have no zero points.");
  using Scale = element_t<Scales>;
  using Zero = element_t<Zeros>;
  static_assert(floating<Scale>, "guardiv: scales must be floating.");
  static_assert(
      integer<Out> && integer<Zero> && !may_not_fit<Zero, Out>,
      "guardiv: with zero points, q is of integers, and they must hold every value of q.");
  using C = compute_t<In, Scale, Out>;
  const levels given = levels_among<Out>(policies...);
  constexpr bool has_absent = has<kind::mask, Ps...> || has<kind::lengths, Ps...>;
  call.run_with_both(
      asymmetric_program<read_t<In, C>, C, presence_for<In, Ps...>, Out, Scale, Zero, In,
                         has_absent>{
          {}, toward_zero<C>(given.least()), toward_zero<C>(given.greatest())},
      scales, zero_points);
  if constexpr (has_absent) {
    const auto all = operand_of(q);
    if (element_count(all.shape) == 0) return;
    run_map(exchange_map<Out, C>{}, call.runner, all.shape, all, all,
            with_row_axes("the zero points", zero_points, all.shape, call.axes));
  }
}

/// The way back, with the axes and the arrays that `quantize` was given: out = q · scales.
template <array_like Q, array_like Scales, array_like Out, policy... Ps>
void dequantize(const Q& q, const axes& list, const Scales& scales, Out&& out,
                const Ps&... policies) {
  detail::accepts<kind::execution>::check<Ps...>();
  detail::dequantize_into(detail::runner_for("dequantize", policies...), q, list, scales, out);
}

/// out = (q - zero_points) · scales.
template <array_like Q, array_like Scales, array_like Zeros, array_like Out, policy... Ps>
void dequantize(const Q& q, const axes& list, const Scales& scales, const Zeros& zero_points,
                Out&& out, const Ps&... policies) {
  detail::accepts<kind::execution>::check<Ps...>();
  detail::dequantize_into(detail::runner_for("dequantize", policies...), q, list, scales, out,
                          zero_points);
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
