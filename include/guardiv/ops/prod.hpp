#pragma once

#include <guardiv/math/product.hpp>
#include <guardiv/ops/call_forms.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

struct product_kernels {
  using list = fold_kernels_of<floating_product<float>, floating_product<double>>;
};

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// Takes the arguments of `sum`. Floats are multiplied in `double`, and nothing overflows on the
/// way. An integer product is exact, and throws `std::overflow_error` if it does not fit.
template <detail::array_or_formula X, class... Args>
auto prod(const X& x, Args&&... args) {
  using namespace detail;
  auto call = reduction_call<sum_t<given_t<X, Args...>>, kind::missing>("prod", x, args...);
  using In = typename decltype(call)::input;
  using Out = typename decltype(call)::output;
  constexpr presence p = presence_for<In, Args...>;
  constexpr bool is_exact = integer<computed_t<X>>;
  if constexpr (is_exact) call.run(integer_product_program<sum_t<In>, p, Out>{});
  if constexpr (!is_exact) call.run(product_program<compute_t<In>, p, Out>{});
  return call.result();
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
