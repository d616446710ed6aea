#pragma once

#include <guardiv/array/flat.hpp>
#include <guardiv/cpu/argument.hpp>
#include <guardiv/cpu/check.hpp>
#include <guardiv/cpu/divide.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

/// The map for out = a / b, on arrays of `Out`, `A` and `B`. Where they have one type the kernel
/// reads and writes that, and it converts integer numerators itself. Any other mix is staged in the
/// compute type.
template <element C, element Out, element A, element B, bool LoneB, class Rule, class Quotient>
auto division_for(const division<Rule, Quotient>& divide) {
  constexpr bool one_type =
      std::same_as<A, Out> && (LoneB || std::same_as<B, Out>)&&(floating<Out> || integer<C>);
  using T = std::conditional_t<one_type, Out, C>;
  if constexpr (integer<A> && floating<C> && std::same_as<Out, C> &&
                (LoneB || std::same_as<B, C>)&&!long_integer<A> && !GUARDIV_DISPATCHES) {
    return division_into<C, C, division<Rule, Quotient>, A>{divide};
  } else {
    return division_map<T, C, Rule, Quotient, std::conditional_t<LoneB, C, T>>{divide};
  }
}

/// Takes each element for a row of its own, and refuses those that are no denominator.
template <std::floating_point C>
struct denominator_check {
  using inputs = types<C>;
  static constexpr bool may_refuse = true;

  C epsilon;

  template <class Rows>
  void operator()(const Rows& rows) const {
    rows.template refuse<C>([&](const auto& d) GUARDIV_LOOP { return !exceeds(d, epsilon); },
                            rows.template first_of<C, 0>());
  }
};

/// A formula is made an extra time to check it.
template <floating C, element D, formula B>
void check_formula(const char* function, const B& b, const checked& g) {
  const argument<B, C> given(function, b);
  job_arrays<0, std::remove_const_t<decltype(given)>> arrays(types<C>{}, given);
  const denominator_check<C> check{bind_epsilon<C, D>(g)};
  job j(function, {arrays.all, 1, 0, arrays.count}, 0, result_axes::kept, this_thread, &check,
        &run_program<denominator_check<C>>);
  j.refusal = &refuse_denominator;
  run_job(j);
}

/// Throws for the first denominator that `g` refuses.
template <element C, element D, class A, class B>
void check_operands(const char* function, const fused_input<A, C>& a, const fused_input<B, C>& b,
                    const dims& shape, const checked& g, const workers& threads) {
  if constexpr (formula<B>) {
    check_formula<C, D>(function, b.given, g);
  } else if constexpr (formula<A>) {
    check_denominators<C, D, C, element_t<const B>>(function, b.array, b.array, shape, g, threads);
  } else {
    check_denominators<C, D, element_t<const A>, element_t<const B>>(function, a.array, b.array,
                                                                     shape, g, threads);
  }
}

template <class X>
using side_of = side<number_t<X>, element<std::remove_cvref_t<X>>>;

/// Whichever of two operands' items is a vector, if one is.
template <class A, class B>
using wider_item = std::conditional_t<components_of<item_t<A>> != 0, item_t<A>, item_t<B>>;

/// A lone number in the compute type, and anything else as it is.
template <element C, class X>
decltype(auto) in_compute_type(const X& x) {
  if constexpr (element<X>) {
    return to_compute<C>(x);
  } else {
    return x;
  }
}

/// Where an operand is a formula, one map makes the operands and divides them. A lone number is of
/// the compute type already.
template <element C, element D, class A, class B, class Given, policy... Ps>
GUARDIV_NOINLINE void divide_planned(const char* function, const A& a, const B& b, Given& given,
                                     const Ps&... policies) {
  using Out = element_t<Given>;
  constexpr bool vectors = components_of<item_t<Given>> != 0, fuses = formula<A> || formula<B>;
  static_assert(!vectors || !fuses,
                "guardiv: a formula works on numbers, so pass the gd::components of vectors.");
  const auto divide = bind_division<C, D, Out>(policies...);
  const auto g = guard_for<C>(policies...);
  const auto out = operand_of(given);
  const fused_input<A, C> top(a, vectors);
  const fused_input<B, C> bottom(b, vectors);
  check_output(function, out,
               broadcast_shapes(function, top.shape(function), bottom.shape(function)));
  if (element_count(out.shape) == 0) return;
  const auto runner = runner_for(function, policies...);
  if constexpr (std::derived_from<decltype(g), checked>)
    check_operands<C, D>(function, top, bottom, out.shape, g, runner);
  if constexpr (integer<Out> && floating<C> && sizeof(Out) >= sizeof(C) &&
                std::derived_from<decltype(g), guard>) {
    const wide_fallback_map<Out, C, decltype(divide.divide)> exact{divide, bind_fallback<Out>(g)};
    if (convert<Out>(divide.rule.fallback) != exact.fallback)
      return run_fused(exact, runner, out, top, bottom);
  }
  if constexpr (fuses)
    run_fused(division_into<Out, C, std::remove_const_t<decltype(divide)>>{divide}, runner, out,
              top, bottom);
  if constexpr (!fuses)
    run_fused(division_for<C, Out, element_t<const A>, element_t<const B>, element<B>>(divide),
              runner, out, top, bottom);
}

/// Divides contiguous arrays of one type and shape, if that is what these are, with no planning.
template <element C, element D, class A, class B, class Out, policy... Ps>
GUARDIV_HOST_INLINE bool divide_flat(const A& a, const B& b, Out& out, const Ps&... policies) {
  using T = canonical_t<number_t<Out>>;
  constexpr bool fits =
      !on_device<Ps...> && flattenable<A, item_t<Out>> && flattenable<Out, item_t<Out>> &&
      (element<B> || flattenable<B, item_t<Out>>)&&(
          floating<T> ||
          integer<C>)&&!std::derived_from<decltype(guard_for<C>(policies...)), checked>;
  if constexpr (fits) {
    // Only a plan knows how to treat the cache and threads.
    const std::int64_t most_bytes =
        has<kind::execution, Ps...> ? threshold.shared_bytes / 3 : threshold.unplanned_bytes;
    const std::int64_t size = flat_size(out);
    if (size < 0 || size > most_bytes / std::int64_t{sizeof(item_t<Out>)} ||
        !pairs_with(a, out, size))
      return false;
    const auto map = division_for<C, T, T, T, element<B>>(bind_division<C, D, T>(policies...));
    const std::int64_t n = size * greater(components_of<item_t<Out>>, 1);
    if constexpr (element<B>) {
      run_flat<true>(map, n, flat_data(out), flat_data(a), &b);
    } else {
      if (!pairs_with(b, out, size)) return false;
      run_flat(map, n, flat_data(out), flat_data(a), flat_data(b));
    }
  }
  return fits;
}

template <class A, class B, class Out, policy... Ps>
GUARDIV_HOST_INLINE void divide_into(const char* function, const A& a, const B& b, Out& out,
                                     const Ps&... policies) {
  require_numbers<const A>();
  require_numbers<const B>();
  require_writable<Out>();
  accepts<kind::guard, kind::rounding, kind::execution>::check<Ps...>();
  constexpr int components = components_of<wider_item<const A, const B>>;
  static_assert(components_of<item_t<const B>> == 0 || components_of<item_t<const B>> == components,
                "guardiv: vectors of different lengths cannot be divided.");
  static_assert(components == components_of<item_t<Out>>,
                "guardiv: out must hold vectors of the operands' length, or numbers if they do.");
  using types = promotion<side_of<const A>, side_of<const B>, number_t<Out>>;
  using C = typename types::compute;
  const auto& top = in_compute_type<C>(a);
  const auto& bottom = in_compute_type<C>(b);
  using D = typename types::denominator;
  if (!divide_flat<C, D>(top, bottom, out, policies...))
    divide_planned<C, D>(function, top, bottom, out, policies...);
}

template <class A, class B, policy... Ps>
auto divide_to_tensor(const char* function, const A& a, const B& b, const Ps&... policies) {
  require_numbers<const A>();
  require_numbers<const B>();
  require_host_result<Ps...>();
  using types = promotion<side_of<const A>, side_of<const B>>;
  using Item = item_of<typename types::result, wider_item<const A, const B>>;
  tensor<Item> result(for_overwrite{function},
                      broadcast_shapes(function, shape_of(function, a), shape_of(function, b)));
  divide_into(function, a, b, result, policies...);
  return result;
}

template <class X>
concept division_operand = array_or_item<X> || array_or_formula<X>;

struct any_argument {
  any_argument(const auto& /*value*/) {}
};

struct division_kernels {
  template <class T, class C, class Rule, class Quotient = true_quotient>
  using both = types<map_kernel<division_map<T, C, Rule, Quotient>>,
                     map_kernel<division_map<T, C, Rule, Quotient, C>, true>>;
  template <class T, class C = compute_t<T>>
  using guarded =
      joined<both<T, C, unguarded_rule>, both<T, C, replace_rule<C>>, both<T, C, clamp_rule<C>>>;
  template <class T>
  using of_floats = guarded<T>;
  template <class C>
  using rounded = both<C, C, unguarded_rule, whole_quotient>;
  template <class T>
  using of_integers = joined<both<T, T, replace_rule<T>, truncated_quotient>,
                             both<T, T, replace_rule<T>, whole_quotient>>;

  // Only by one number do 64-bit integers divide in registers.
  template <class T>
  using by_one = types<map_kernel<division_map<T, T, replace_rule<T>, truncated_quotient>, true>>;

  using list = joined<for_types<by_one, std::int64_t, std::uint64_t>, for_floats<of_floats>,
                      for_types<rounded, float, double>,
                      for_types<of_integers, std::uint8_t, std::int8_t, std::uint16_t, std::int16_t,
                                std::uint32_t, std::int32_t>>;
};

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// out = a / b, with the bits of the scalar `divide`. Either operand may be a scalar or a formula,
/// and shapes broadcast by NumPy's rules to that of `out`, which may overlap them.
template <detail::division_operand A, detail::division_operand B, array_like Out, policy... Ps>
GUARDIV_HOST_INLINE void divide(const A& a, const B& b, Out&& out, const Ps&... policies) {
  detail::divide_into("divide", a, b, out, policies...);
}

/// a / b as a new tensor.
template <detail::division_operand A, detail::division_operand B, policy... Ps>
requires detail::array_or_formula<A> || detail::array_or_formula<B>
[[nodiscard]] auto divide(const A& a, const B& b, const Ps&... policies) {
  return detail::divide_to_tensor("divide", a, b, policies...);
}

/// Chosen only where no other form is.
template <class... Rest>
void divide(detail::any_argument /*a*/, detail::any_argument /*b*/, const Rest&... /*rest*/) {
  static_assert(
      sizeof...(Rest) + 1 == 0,
      "guardiv: divide takes two numbers or arrays, then optionally an out, then policies such as "
      "gd::guard{epsilon, fallback}.");
}

/// out = 1 / b.
template <detail::division_operand B, array_like Out, policy... Ps>
void reciprocal(const B& b, Out&& out, const Ps&... policies) {
  detail::divide_into("reciprocal", std::int8_t{1}, b, out, policies...);
}

/// 1 / b as a new tensor.
template <detail::array_or_formula B, policy... Ps>
[[nodiscard]] auto reciprocal(const B& b, const Ps&... policies) {
  return detail::divide_to_tensor("reciprocal", 1, b, policies...);
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
