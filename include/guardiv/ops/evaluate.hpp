#pragma once

#include <guardiv/cpu/elementwise.hpp>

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
  using type = compute_t<typename Views::value_type...,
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

template <element Out, formula X, policy... Ps>
void evaluate_into(const X& x, const operand<Out>& out, const Ps&... policies) {
  accepts<kind::execution>::check<Ps...>();
  static_assert(!integer<Out> || !is_integer_quotient<typename X::tree>,
                "guardiv: a formula does not divide integers to integers, so call gd::divide.");
  using C = typename evaluation<X, Out>::type;
  const formula_into<X, C, Out> map{{x.node.template bind<C>()}};
  check_fallbacks<Out, C>(x.node);
  check_output("evaluate", out, shape_of("evaluate", x));
  if (element_count(out.shape) == 0) return;
  with_arrays(x, [&](auto... arrays) {
    run_formula(map, runner_for("evaluate", policies...), out, arrays...);
  });
}

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// Stores a formula, or an array of numbers, in `out`, which has its shape and may overlap its
/// arrays. The numbers are converted as those of `divide` are.
template <detail::array_or_formula X, array_like Out, policy... Ps>
void evaluate(const X& formula, Out&& out, const Ps&... policies) {
  detail::require_like_items<const X, Out>();
  if constexpr (array_like<const X>) {
    detail::evaluate_into(lazy(formula), detail::operand_of(out), policies...);
  } else if constexpr (detail::formula<X>) {
    detail::evaluate_into(formula, detail::operand_of(out), policies...);
  }
}

/// A formula as a new tensor of its compute type.
template <detail::array_or_formula X, policy... Ps>
[[nodiscard]] auto evaluate(const X& formula, const Ps&... policies) {
  detail::require_host_result<Ps...>();
  tensor<detail::compute_t<detail::number_t<const X>>> result(
      detail::for_overwrite{"evaluate"}, detail::shape_of("evaluate", formula));
  evaluate(formula, result, policies...);
  return result;
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
