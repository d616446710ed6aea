#pragma once

#include <guardiv/math/exact.hpp>
#include <guardiv/math/mean.hpp>
#include <guardiv/ops/call.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

template <class... Ps>
inline constexpr bool asks_exact = (std::same_as<std::remove_cvref_t<Ps>, exact_policy> || ...);

/// A plain sum reads every float of 16 bits or more as it is.
template <element In, std::floating_point C>
using summed_t = std::conditional_t<floating<In> && (sizeof(In) > 1), In, C>;

template <element In, class... Args>
constexpr void refuse_accumulation_of_integers() {
  static_assert(floating<In> || !has<kind::accumulation, Args...> || asks_exact<Args...>,
                "guardiv: integer sums are exact, so accumulate_in does not apply.");
}

template <element In, element Out, class... Args>
GUARDIV_HOST_INLINE auto sum_for() {
  refuse_accumulation_of_integers<In, Args...>();
  constexpr presence p = presence_for<In, Args...>;
  if constexpr (integer<In>) {
    return integer_sum_program<In, p, Out>{};
  } else if constexpr (asks_exact<Args...>) {
    return exact_program<compute_t<In>, p, Out>{};
  } else {
    using C = accumulation_t<In, Out, Args...>;
    return sum_program<summed_t<In, C>, C, p, Out>{};
  }
}

template <class Program, class X, class In, class Mask>
concept fuses_in = fusable<X, In, Mask, typename Program::sum::compute>;

template <accumulator A, bool Several>
fused_kernels fused_kernels_of(const auto& parameters) {
  return {along_kernel_for<A, Several>(), across_kernel_for<A, Several>(), A::inputs::count,
          &parameters};
}

/// Runs a sum or a mean of `x` with these arguments.
template <class Program, class Call, class X, class... Args>
GUARDIV_HOST_INLINE void run_sum(const Program& p, Call& call, const X& x, const Args&... args) {
  if constexpr (!on_device<Args...> &&
                fuses_in<Program, X, typename Call::input, mask_t<Args...>>) {
    using C = typename Program::sum::compute;
    auto value = map_of<C, nth<0, typename Program::inputs>>(x);
    auto condition = map_of<C, C>(mask_among(args...));
    using A = fused_sum<typename Program::sum, decltype(value), decltype(condition)>;
    const A sum{{}, value, condition};
    fused_kernels fused = fused_kernels_of<A, Call::several>(sum);
    // A condition is often on the very arrays of the values.
    if constexpr (std::same_as<typename decltype(value)::inputs,
                               typename decltype(condition)::inputs>) {
      const strided* arrays[A::inputs::count];
      call.list_arrays(arrays);
      using Twice = fused_sum<typename Program::sum, decltype(value), decltype(condition), true>;
      if (repeats_first_half(arrays)) fused = fused_kernels_of<Twice, Call::several>(sum);
    }
    call.fused = &fused;
    call.run(p);
    call.fused = nullptr;
  } else {
    call.run(p);
  }
}

struct sum_kernels {
  template <class T>
  using of_integers = fold_kernels_of<integer_sum<T>>;
  template <class T>
  using of_floats = fold_kernels_of<plain_sum<T, compute_t<T>, presence::all>>;
  template <class C>
  using others = fold_kernels_of<plain_sum<C, C, presence::numbers>, certified_sum<C>>;
  using list =
      joined<for_integers<of_integers>, for_floats<of_floats>, for_types<others, float, double>,
             fold_kernels_of<plain_sum<float, double, presence::all>>,
             types<absorb_kernel<plain_sum<float, float, presence::all>>,
                   absorb_kernel<plain_sum<float, float, presence::numbers>>,
                   absorb_kernel<plain_sum<double, double, presence::all>>>>;
};

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// `sum(x, policies...)` or `sum(x, axes, [out,] policies...)`.
///
/// A floating sum is within ½ ulp + 8·u·Σ|x| for any length and axis, u being the unit roundoff of
/// the compute type, and correctly rounded under `gd::exact`. An integer sum is exact, and throws
/// `std::overflow_error` if it does not fit.
template <detail::array_or_formula X, class... Args>
auto sum(const X& x, Args&&... args) {
  using namespace detail;
  auto call = reduction_call<sum_t<given_t<X, Args...>>, kind::accumulation, kind::missing>(
      "sum", x, args...);
  run_sum(sum_for<typename decltype(call)::input, typename decltype(call)::output, Args...>(), call,
          x, args...);
  return call.result();
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
