#pragma once

#include <guardiv/array/formula.hpp>
#include <guardiv/cpu/argument.hpp>
#include <guardiv/policy/reduction.hpp>

// What the arguments of a call along axes decide: the types that it reads, adds and returns, and
// which elements are present.

namespace guardiv::detail::inline GUARDIV_ABI {

/// The floating type that an argument asks a formula to be computed in. An array of integers asks
/// only if `AnyOut`.
template <class Arg, bool AnyOut = false>
auto asked_type() {
  if constexpr (array_like<Arg>) {
    constexpr bool counts = floating<number_t<Arg>> || AnyOut;
    return std::conditional_t<counts, compute_t<number_t<Arg>>, float>{};
  } else if constexpr (accumulation_policy<Arg> &&
                       !std::same_as<std::remove_cvref_t<Arg>, exact_policy>) {
    return typename std::remove_cvref_t<Arg>::type{};
  } else {
    return float{};
  }
}

template <class X, class... Args>
auto computed_type() {
  if constexpr (formula<X>) {
    constexpr bool any_out = outgrows<typename X::tree, float>;
    return compute_t<element_t<const X>, decltype(asked_type<Args, any_out>())...>{};
  } else {
    return element_t<const X>{};
  }
}

/// The numbers of `X` in a call with these further arguments. `accumulate_in` counts in the compute
/// type of a formula. So does `out`, if it is floating or the formula's integers outgrow a float.
template <class X, class... Args>
using computed_t = decltype(computed_type<X, Args...>());

/// The same as the owner of an array names its numbers.
template <class X, class... Args>
using given_t = std::conditional_t<formula<X>, computed_t<X, Args...>, number_t<const X>>;

template <class X, class... Args>
auto input_type() {
  if constexpr (lazy_long_array<X>) return typename X::tree::stored{};
  if constexpr (!lazy_long_array<X>) return computed_t<X, Args...>{};
}

/// The numbers that such a call reads of its elements.
template <class X, class... Args>
using input_t = decltype(input_type<X, Args...>());

template <class Weights, class... Args>
auto weight_type() {
  using given = item_t<const Weights>;
  static_assert(element<given> || std::same_as<given, bool>,
                "guardiv: weights must be numbers or bool.");
  return computed_t<std::conditional_t<element<given>, Weights, std::uint8_t>, Args...>{};
}

/// Likewise of weights, which may be `bool`.
template <class Weights, class... Args>
using weight_t = decltype(weight_type<Weights, Args...>());

inline constexpr mask_policy<no_mask> no_mask_policy{};

template <class... Ps>
GUARDIV_HOST_INLINE const auto& mask_among(const Ps&... policies) {
  return refer_to<kind::mask>(no_mask_policy, policies...).mask;
}

template <class... Ps>
using mask_t = std::remove_cvref_t<decltype(mask_among(std::declval<const Ps&>()...))>;

template <class... Ps>
GUARDIV_HOST_INLINE const lengths_policy* lengths_among([[maybe_unused]] const Ps&... policies) {
  if constexpr (has<kind::lengths, Ps...>)
    return &refer_to<kind::lengths>(no_mask_policy, policies...);
  return nullptr;
}

template <element In, class... Args>
inline constexpr presence presence_for = static_cast<presence>(
    (floating<In> && has<kind::missing, Args...> ? 1 : 0) + (has<kind::mask, Args...> ? 2 : 0));

template <element In, element Out, class... Ps>
auto accumulation_type(const Ps&... policies) {
  using usual = std::conditional_t<integer<In>, double,
                                   compute_t<In, std::conditional_t<floating<Out>, Out, In>>>;
  const auto chosen = pick<kind::accumulation>(accumulate_in<usual>, policies...);
  static_assert(!std::same_as<decltype(chosen), const exact_policy>,
                "guardiv: only sum and mean can be exact.");
  using C = typename decltype(chosen)::type;
  static_assert(sizeof(C) >= sizeof(compute_t<In>),
                "guardiv: accumulate_in cannot be narrower than the elements.");
  return C{};
}

/// The type that blocks of `In` are added in, on their way to `Out`.
template <element In, element Out, class... Ps>
using accumulation_t = decltype(accumulation_type<In, Out>(std::declval<Ps>()...));

/// What a statistic of `In` is returned as.
template <element In>
using statistic_t = std::conditional_t<floating<In>, compute_t<In>, double>;

/// What a row operation on an array returns.
template <element T>
using normalized_t = std::conditional_t<floating<T>, T, compute_t<T>>;

}  // namespace guardiv::detail::inline GUARDIV_ABI
