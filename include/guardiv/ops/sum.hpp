#pragma once

#include <guardiv/math/exact.hpp>
#include <guardiv/math/mean.hpp>
#include <guardiv/ops/call_forms.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

template <class... Ps>
inline constexpr bool asks_exact = (std::same_as<std::remove_cvref_t<Ps>, exact_policy> || ...);

/// A plain sum reads every float of 16 bits or more as it is.
template <element In, std::floating_point C>
using summed_t = std::conditional_t<floating<In> && (sizeof(In) > 1), In, C>;

template <class X, class... Args>
constexpr void refuse_accumulation_of_integers() {
  if constexpr (array_like<X> && has<kind::accumulation, Args...> && !asks_exact<Args...>)
    static_assert(floating<number_t<X>>,
                  "guardiv: integer sums are exact, so accumulate_in does not apply.");
}

template <element In, element Out, class... Args>
GUARDIV_HOST_INLINE auto sum_for() {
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
  refuse_accumulation_of_integers<const X, Args...>();
  auto call = reduction_call<sum_t<given_t<X, Args...>>, kind::accumulation, kind::missing>(
      "sum", x, args...);
  call.run(sum_for<typename decltype(call)::input, typename decltype(call)::output, Args...>());
  return call.result();
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
