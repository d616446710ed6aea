#pragma once

#include <guardiv/ops/call_forms.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

/// What a formula is computed in on its way to `Out`. From integers to integers, no digit that
/// `Out` holds is lost.
template <class X, element Out>
struct evaluation;

template <class Node, class... Views, element Out>
struct evaluation<expression<false, Node, Views...>, Out> {
  static constexpr bool of_integers = Node::digits > 0 ||
                                      (integer<typename Views::value_type> && ...);
  using type = compute_t<typename expression<false, Node, Views...>::compute,
                         std::conditional_t<floating<Out> || of_integers, Out, float>>;
};

/// Whether `divide` would give another integer than rounding this node does.
template <class Node>
inline constexpr bool is_integer_quotient = false;
template <class Side, class Guard, class Rounding, integer A, integer B>
inline constexpr bool is_integer_quotient<
    operation_node<quotient_operation<Side, Guard, Rounding>, 2, array_node<A>, array_node<B>>> =
    std::same_as<Rounding, no_rounding> || long_integer<A> || long_integer<B>;

/// Refuses a fallback that would reach `out` and not arrive as it was given.
template <element Out, std::floating_point C, class Node>
void check_fallbacks(const Node& node) {
  if constexpr (requires { guard_access::fallback(node.operation.guard); }) {
    const Out fallback = bind_fallback<Out>(node.operation.guard);
    if (integer<Out> && convert<Out>(convert<C>(fallback)) != fallback)
      fail<std::invalid_argument>("evaluate",
                                  "the fallback is not exact in the formula's compute type");
  } else if constexpr (requires { requires Node::which == arithmetic::choose; }) {
    check_fallbacks<Out, C>(node.b);
    check_fallbacks<Out, C>(node.c);
  }
}

template <element Out, formula X>
auto evaluation_map(const X& x) {
  static_assert(!integer<Out> || !is_integer_quotient<typename X::tree>,
                "guardiv: a formula does not divide integers to integers, so call gd::divide.");
  using C = typename evaluation<X, Out>::type;
  const formula_into<X, C, Out> map{{x.node.template bind<C>()}};
  check_fallbacks<Out, C>(x.node);
  return map;
}

template <element Out, formula X, policy... Ps>
void evaluate_into(const X& x, const strided& out, const Ps&... policies) {
  accepts<kind::execution>::check<Ps...>();
  const auto map = evaluation_map<Out>(x);
  const unchecked_shape shape{"evaluate", out, x.arrays, std::extent_v<decltype(x.arrays)>};
  with_arrays(x, [&](auto... arrays) {
    run_formula(map, runner_for("evaluate", policies...), shape, kept_array<Out>{out}, arrays...);
  });
}

template <element Number, formula X, class... Args>
auto evaluate_along(const X& x, Args&... args) {
  auto call = [&] {
    if constexpr (per_row_formula<X>) return reduction_call<Number>("evaluate", x, args...);
    if constexpr (!per_row_formula<X>) return row_call<Number>("evaluate", x, args...);
  }();
  static_assert(!per_row_formula<X> || !has<kind::mask, Args...>,
                "guardiv: this formula has no elements to mask, so give gd::where to its totals.");
  using Map = decltype(evaluation_map<typename decltype(call)::output>(x));
  evaluation_map<typename decltype(call)::output>(x);
  if constexpr (per_row_formula<X> && needs_elements<typename X::tree>) {
    call.least_count = 1, call.refuse = &refuse_empty_total;
    if (call.count() == 0 && call.has_outputs()) refuse_empty_total(call.function, 0);
  }
  call.run(evaluation_program<Map, mask_of(presence_for<int, Args...>)>{});
  return call.result();
}

/// A condition is stored as the bytes 0 and 1.
template <condition X>
auto zero_or_one(const X& x) {
  return guardiv::select(x, std::uint8_t{1}, std::uint8_t{0});
}

template <array_like Out>
view<std::uint8_t> bytes_of(Out& out) {
  static_assert(bool_array<Out> && !std::is_const_v<stored_t<Out>>,
                "guardiv: a condition is stored to a writable array of bool.");
  const auto& given = borrow_view(out);
  return view_access::make(reinterpret_cast<std::uint8_t*>(given.data()),
                           view_access::layout_of(given));
}

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// Stores a formula, or an array of numbers, in `out`, which has its shape and may overlap its
/// arrays. The numbers are converted as those of `divide` are. A condition goes to `bool`.
template <detail::array_or_formula X, array_like Out, policy... Ps>
void evaluate(const X& formula, Out&& out, const Ps&... policies) {
  using namespace detail;
  require_no_totals<X>();
  if constexpr (condition<X> && bool_array<Out>) {
    evaluate(zero_or_one(formula), bytes_of(out), policies...);
  } else if constexpr (!has_totals<X>) {
    require_like_items<const X, Out>();
    if constexpr (!condition<X>)
      evaluate_into<element_t<Out>>(as_expression<const X&>(formula), numbers_of<false>(out),
                                    policies...);
  }
}

/// A formula as a new tensor of its compute type, or a condition as one of `bool`.
template <detail::array_or_formula X, policy... Ps>
[[nodiscard]] auto evaluate(const X& formula, const Ps&... policies) {
  using namespace detail;
  require_host_result<Ps...>();
  using Number = number_t<std::conditional_t<condition<X>, float, const X>>;
  tensor<std::conditional_t<condition<X>, bool, compute_t<Number>>> result(
      for_overwrite{"evaluate"}, shape_of("evaluate", formula));
  evaluate(formula, result, policies...);
  return result;
}

/// `evaluate(formula, axes, [out,] policies...)` gives the totals of a formula their axes. It has
/// the forms of `normalize`, or if no array is left outside the totals, those of `sum`.
template <detail::array_or_formula X, class... Args>
auto evaluate(const X& formula, const axes& list, Args&&... args) {
  using namespace detail;
  if constexpr (!condition<X>) {
    return evaluate_along<computed_t<decltype(lazy(formula))>>(as_expression<const X&>(formula),
                                                               list, args...);
  } else if constexpr ((policy<Args> && ...)) {
    const auto bytes = evaluate_along<std::uint8_t>(zero_or_one(formula), list, args...);
    tensor<bool> result(for_overwrite{"evaluate"}, bytes.shape());
    evaluate(bytes, bytes_of(result));
    return result;
  } else {
    [&](auto& out, const auto&... policies) {
      evaluate(zero_or_one(formula), list, bytes_of(out), policies...);
    }(args...);
  }
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
