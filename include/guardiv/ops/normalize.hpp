#pragma once

#include <guardiv/cpu/divide.hpp>
#include <guardiv/math/normalize.hpp>
#include <guardiv/ops/norm.hpp>
#include <guardiv/ops/variance.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

template <class Rule>
requires shares_divider<float, float, Rule, true_quotient>
struct row_start<standardize_map<float, float, Rule>> {
  static constexpr bool exists = true;

  template <class Arch>
  GUARDIV_LOOP_INLINE static std::int64_t run(const auto& map, std::byte* out, std::int64_t n,
                                              const std::byte* x, const std::byte* centre,
                                              const std::byte* offset, const std::byte* d) {
    using V = single<float, Arch>;
    const auto centred = [a = V(read<float>(centre)), b = V(read<float>(offset))](const V& value)
                             GUARDIV_LOOP { return value - a - b; };
    return divide_by_one<Arch>(out, n, x, map.rule, read<float>(d), centred);
  }
};

/// Divides each row by a norm, or if `Centres` standardizes it.
template <bool Centres, class Call, class... Args>
GUARDIV_HOST_INLINE void divide_rows(Call& call, const Args&... args) {
  using In = typename Call::input;
  using Out = typename Call::output;
  static_assert(floating<Out>, "guardiv: normalized values need a floating out.");
  using C = compute_t<In, Out>;
  using Sum = compute_t<C, accumulation_t<In, Out, Args...>>;
  using Read = std::conditional_t<integer<In>, read_t<In, C>, C>;
  constexpr presence p = presence_for<In, Args...>;
  auto g = pick<kind::guard>(zero_guard{}, args...);
  auto rule = bind_guard<C, C, Out>(g);
  using Division = row_division<
      C, decltype(g),
      std::conditional_t<drops_nan(p), nan_keeping_rule<decltype(rule)>, decltype(rule)>>;
  Division by{{rule}, 0};
  if constexpr (Division::checks) by.epsilon = bind_epsilon<C, C>(g);
  if constexpr (Centres) {
    call.run(standardize_program<Read, Sum, C, p, Division>{
        by, pick<kind::freedom>(ddof{0}, args...).value()});
  } else {
    call.run(normalize_program<Read, Sum, C, total_among<Args...>, p, Division>{by});
  }
}

struct normalize_kernels {
  using list = row_map_kernels<standardize_map<float, float, replace_rule<float>>,
                               standardize_map<double, double, replace_rule<double>>>;
};

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// `normalize(x, axes, [out,] policies...)` divides x by its `norm` along those axes, or all if
/// none are given. Unless a guard is given, zeros stay zeros and a NaN propagates. The norm itself
/// need not fit any type.
template <detail::array_or_formula X, class... Args>
auto normalize(const X& x, Args&&... args) {
  using namespace detail;
  auto call = row_call<normalized_t<given_t<X, Args...>>, kind::guard, kind::total,
                       kind::accumulation, kind::missing>("normalize", x, args...);
  divide_rows<false>(call, args...);
  return call.result();
}

/// Likewise divides x - mean by the standard deviation.
template <detail::array_or_formula X, class... Args>
auto standardize(const X& x, Args&&... args) {
  using namespace detail;
  auto call = row_call<normalized_t<given_t<X, Args...>>, kind::guard, kind::freedom,
                       kind::accumulation, kind::missing>("standardize", x, args...);
  divide_rows<true>(call, args...);
  return call.result();
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
