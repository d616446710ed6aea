#pragma once

#include <guardiv/array/expression.hpp>
#include <guardiv/array/lengths.hpp>
#include <guardiv/policy/reduction.hpp>

// Formulas and conditions: arithmetic on arrays that is done only where a function reads it.

namespace guardiv {
namespace detail {

template <class X>
concept formula_operand = formula<X> || array_like<X> || element<std::remove_cvref_t<X>>;

template <class A, class B>
concept formula_pair = (expression_kind<std::remove_cvref_t<A>> != 0 &&
                        (formula_operand<B> || condition<B>)) ||
                       (formula_operand<A> && expression_kind<std::remove_cvref_t<B>> != 0);

template <class X>
concept bool_array = array_like<X> && std::same_as < item_t<X>,
bool > ;

/// Any operand as an expression. `X` is its type as it was passed, which tells a temporary.
template <class X>
GUARDIV_HOST_INLINE decltype(auto) as_expression(const std::remove_reference_t<X>& x) {
  if constexpr (formula<X> || condition<X>) {
    return x;
  } else if constexpr (element<std::remove_cvref_t<X>>) {
    return scalar_node<canonical_t<std::remove_cvref_t<X>>>{canonical(x)};
  } else {
    static_assert(element<item_t<X>>, "guardiv: the arrays of a formula must hold numbers.");
    static_assert(!owning_temporary<X>,
                  "guardiv: a formula would outlive this temporary, so give that a name first.");
    return expression<false, array_node<element_t<X>>, view<const element_t<X>>>(
        {}, numbers_of<false>(x));
  }
}

template <class... Views>
struct view_list {
  template <bool IsCondition, class Node>
  using with = expression<IsCondition, Node, Views...>;

  template <class... More>
  view_list<Views..., More...> operator+(view_list<More...>) const {
    return {};
  }
};

template <element T>
view_list<> views_of(const scalar_node<T>&);

template <bool IsCondition, class Node, class... Views>
view_list<Views...> views_of(const expression<IsCondition, Node, Views...>&);

template <class... Lists>
auto join_lists(Lists... lists) {
  return (lists + ...);
}

template <class X>
GUARDIV_HOST_INLINE auto node_of(const X& x) {
  if constexpr (expression_kind<X> == 0) return x;
  if constexpr (expression_kind<X> != 0) return x.node;
}

template <class Node, class Operation, class A, class B = no_node, class Third = no_node>
GUARDIV_HOST_INLINE Node make_node(const Operation& operation, const A& a, const B& b = {},
                                   const Third& c = {}) {
  return {operation, a, b, c};
}

template <bool IsCondition, class Operation, class... Parts>
GUARDIV_HOST_INLINE auto combine(const Operation& operation, const Parts&... parts) {
  using Node = operation_node<Operation, sizeof...(Parts), decltype(node_of(parts))...>;
  using Views = decltype(join_lists(views_of(parts)...));
  return typename Views::template with<IsCondition, Node>(
      make_node<Node>(operation, node_of(parts)...), parts...);
}

template <class... Xs>
GUARDIV_INLINE constexpr auto require_no_conditions() {
  static_assert(!(condition<Xs> || ...),
                "guardiv: a condition is not a number, so pass it to gd::where or gd::select.");
}

template <arithmetic Which, class... Xs>
GUARDIV_HOST_INLINE auto calculate(const std::remove_reference_t<Xs>&... xs) {
  if constexpr (Which != arithmetic::choose) require_no_conditions<Xs...>();
  return combine<false>(arithmetic_operation<Which>{}, as_expression<Xs>(xs)...);
}

/// The same relation with its sides swapped.
consteval relation mirrored(relation which) {
  if (which == relation::less) return relation::greater;
  if (which == relation::greater) return relation::less;
  if (which == relation::at_most) return relation::at_least;
  return which == relation::at_least ? relation::at_most : which;
}

/// What stands for the scalar in `x Which scalar`, where x is a `T` that is computed in `C`. That
/// is the nearest `T`, so a nodata value matches. A scalar beyond the range of `T` compares as it
/// is.
template <relation Which, floating T, std::floating_point C>
GUARDIV_HOST_INLINE C comparand(const any_number& scalar) {
  const T nearest = scalar.as<T>();
  const bool huge = scalar.finite() && overflows_in<T>(scalar);
  if (!huge && (scalar.zero() || magnitude_bits(nearest) != 0)) return convert<C>(nearest);
  if (Which == relation::equal || Which == relation::unequal) return limits<C>::quiet_nan();
  const bool outward =
      (Which == relation::less || Which == relation::at_least) != scalar.negative();
  const C size = huge ? (outward ? limits<C>::infinity() : limits<C>::max())
                      : (outward ? limits<C>::denorm_min() : 0);
  return scalar.negative() ? -size : size;
}

/// The right side of `Other Which x`.
template <relation Which, class Other, class X>
GUARDIV_HOST_INLINE decltype(auto) compared_with(const X& x) {
  if constexpr (expression_kind<X> != 0) {
    return x;
  } else if constexpr (Other::tree::digits > 0 && X::digits > 0) {
    return X{x};
  } else if constexpr (Other::tree::digits > 0) {
    // Between two integers all numbers compare alike, and any compute type holds the middle one.
    const auto value = convert<double>(x.given);
    const double below = __builtin_floor(value);
    return scalar_node<double>{below == value ? value : below + 0.5};
  } else {
    using C = typename Other::compute;
    constexpr bool matches = Which == relation::equal || Which == relation::unequal;
    if constexpr (matches && requires { typename Other::tree::stored; }) {
      return scalar_node<C>{comparand<Which, typename Other::tree::stored, C>(x.given)};
    } else {
      return scalar_node<C>{comparand<Which, C, C>(x.given)};
    }
  }
}

template <relation Which, class A, class B>
GUARDIV_HOST_INLINE auto relate(const std::remove_reference_t<A>& a,
                                const std::remove_reference_t<B>& b) {
  if constexpr (Which < relation::conjunction) require_no_conditions<A, B>();
  const auto& left = as_expression<A>(a);
  const auto& right = as_expression<B>(b);
  return combine<true>(relation_operation<Which>{},
                       compared_with<mirrored(Which), std::remove_cvref_t<decltype(right)>>(left),
                       compared_with<Which, std::remove_cvref_t<decltype(left)>>(right));
}

/// `Mask` is a condition, or a view of `bool`.
template <class Mask>
struct mask_policy {
  using policy_kind = kind::mask;
  Mask mask;
};

}  // namespace detail

/// A formula of an array of numbers, or a condition of one of `bool`. It refers to the array's
/// memory, and copies none of it.
template <detail::array_or_formula X>
[[nodiscard]] GUARDIV_HOST_INLINE auto lazy(X&& x) {
  using namespace detail;
  if constexpr (bool_array<X>) {
    static_assert(!owning_temporary<X>,
                  "guardiv: a formula would outlive this temporary, so give that a name first.");
    using Bytes = expression<false, array_node<std::uint8_t>, view<const std::uint8_t>>;
    return relate<relation::unequal, Bytes, int>(Bytes({}, numbers_of<false>(x)), 0);
  } else {
    return as_expression<X>(x);
  }
}

#define GUARDIV_OF_TWO(name, make, which)                     \
  template <class A, class B>                                 \
  requires detail::formula_pair<A, B>                         \
  [[nodiscard]] GUARDIV_HOST_INLINE auto name(A&& a, B&& b) { \
    return detail::make<detail::which, A, B>(a, b);           \
  }

GUARDIV_OF_TWO(operator+, calculate, arithmetic::add)
GUARDIV_OF_TWO(operator-, calculate, arithmetic::subtract)
GUARDIV_OF_TWO(operator*, calculate, arithmetic::multiply)
GUARDIV_OF_TWO(operator/, calculate, arithmetic::divide)
// In these two NaN propagates, and -0 is below +0.
GUARDIV_OF_TWO(min, calculate, arithmetic::least)
GUARDIV_OF_TWO(max, calculate, arithmetic::greatest)
GUARDIV_OF_TWO(operator<, relate, relation::less)
GUARDIV_OF_TWO(operator<=, relate, relation::at_most)
GUARDIV_OF_TWO(operator>, relate, relation::greater)
GUARDIV_OF_TWO(operator>=, relate, relation::at_least)
GUARDIV_OF_TWO(operator==, relate, relation::equal)
GUARDIV_OF_TWO(operator!=, relate, relation::unequal)

#undef GUARDIV_OF_TWO

template <detail::formula X>
[[nodiscard]] GUARDIV_HOST_INLINE auto operator-(const X& x) {
  return detail::calculate<detail::arithmetic::negate, X>(x);
}

template <detail::formula X>
[[nodiscard]] GUARDIV_HOST_INLINE auto abs(const X& x) {
  return detail::calculate<detail::arithmetic::magnitude, X>(x);
}

/// x * x, in which the arrays and totals of `x` count, and are loaded, once.
template <detail::formula X>
[[nodiscard]] GUARDIV_HOST_INLINE auto square(const X& x) {
  return detail::calculate<detail::arithmetic::square, X>(x);
}

template <detail::formula X>
[[nodiscard]] GUARDIV_HOST_INLINE auto sqrt(const X& x) {
  return detail::calculate<detail::arithmetic::root, X>(x);
}

#define GUARDIV_ELEMENTARY(name)                                              \
  template <class X>                                                          \
  requires detail::formula<X> || detail::condition<X>                         \
  [[nodiscard]] GUARDIV_HOST_INLINE auto name(const X& x) {                   \
    using Operation = detail::elementary_operation<detail::elementary::name>; \
    detail::require_no_conditions<X>();                                       \
    return detail::combine<Operation::gives_mask>(Operation{}, x);            \
  }

// These are guardiv's own, and have the same bits everywhere. `round` takes ties to even, and the
// last two are conditions.
GUARDIV_ELEMENTARY(exp)
GUARDIV_ELEMENTARY(log)
GUARDIV_ELEMENTARY(sigmoid)
GUARDIV_ELEMENTARY(tanh)
GUARDIV_ELEMENTARY(round)
GUARDIV_ELEMENTARY(floor)
GUARDIV_ELEMENTARY(ceil)
GUARDIV_ELEMENTARY(isnan)
GUARDIV_ELEMENTARY(isfinite)

#undef GUARDIV_ELEMENTARY

/// Rounds to a floating `T`. With `double`, the whole formula is computed in that.
template <detail::floating T, detail::array_or_formula X>
[[nodiscard]] GUARDIV_HOST_INLINE auto cast(X&& x) {
  using namespace detail;
  require_no_conditions<X>();
  return combine<false>(cast_operation<canonical_t<T>>{}, as_expression<X>(x));
}

template <detail::condition A, detail::condition B>
[[nodiscard]] GUARDIV_HOST_INLINE auto operator&&(const A& a, const B& b) {
  return detail::relate<detail::relation::conjunction, A, B>(a, b);
}

template <detail::condition A, detail::condition B>
[[nodiscard]] GUARDIV_HOST_INLINE auto operator||(const A& a, const B& b) {
  return detail::relate<detail::relation::disjunction, A, B>(a, b);
}

template <detail::condition X>
[[nodiscard]] GUARDIV_HOST_INLINE auto operator!(const X& x) {
  return detail::combine<true>(detail::relation_operation<detail::relation::negation>{}, x);
}

/// `a` where the condition holds, and else `b`. Both are computed everywhere.
template <detail::condition X, detail::formula_operand A, detail::formula_operand B>
[[nodiscard]] GUARDIV_HOST_INLINE auto select(const X& condition, A&& a, B&& b) {
  return detail::calculate<detail::arithmetic::choose, X, A, B>(condition, a, b);
}

/// `divide` as a formula, under any guard but `checked`.
template <detail::formula_operand A, detail::formula_operand B, policy... Ps>
requires detail::array_or_formula<A> || detail::array_or_formula<B>
[[nodiscard]] GUARDIV_HOST_INLINE auto quotient(A&& a, B&& b, const Ps&... policies) {
  using namespace detail;
  division_policies::check<Ps...>();
  auto g = pick<kind::guard>(ieee, policies...);
  auto rounding = pick<kind::rounding>(no_rounding{}, policies...);
  static_assert(!std::derived_from<decltype(g), checked>,
                "guardiv: a formula cannot check all denominators first, so give it a guard other "
                "than checked.");
  using Side =
      std::conditional_t<formula<B>, void, side<number_t<B>, element<std::remove_cvref_t<B>>>>;
  return combine<false>(quotient_operation<Side, decltype(g), decltype(rounding)>{g, rounding},
                        as_expression<A>(a), as_expression<B>(b));
}

/// A policy of every reduction and row operation: only the elements where a condition holds, or
/// where an array of `bool` or integers is not 0, are present. It refers to the memory of the mask,
/// which broadcasts to the elements.
template <class Given>
requires detail::condition<Given> || array_like<const std::remove_cvref_t<Given>>
[[nodiscard]] GUARDIV_HOST_INLINE auto where(Given&& given) {
  using namespace detail;
  using Mask = std::remove_cvref_t<Given>;
  const Mask& mask = given;
  if constexpr (!condition<Mask>)
    static_assert(!owning_temporary<Given>,
                  "guardiv: a mask would outlive this temporary, so give that a name first.");
  if constexpr (condition<Mask>) {
    return mask_policy<Mask>{mask};
  } else if constexpr (std::same_as<item_t<const Mask>, bool>) {
    return mask_policy<view<const bool>>{borrow_view(mask)};
  } else {
    static_assert(integer<item_t<const Mask>>,
                  "guardiv: a mask is a condition, or an array of bool or integers.");
    return where(lazy(mask) != 0);
  }
}

}  // namespace guardiv
