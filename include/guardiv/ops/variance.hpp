#pragma once

#include <guardiv/math/spread.hpp>
#include <guardiv/ops/call_forms.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

template <bool Root, class Call, class... Args>
GUARDIV_HOST_INLINE auto variance_for(Call& call, const Args&... args) {
  using In = typename Call::input;
  using Out = typename Call::output;
  using C = accumulation_t<In, Out, Args...>;
  auto g = guard_for<Out>(args...);
  using Finish = guarded_finish<Out, double, decltype(g)>;
  Finish divide(g);
  const double lost = pick<kind::freedom>(ddof{0}, args...).value();
  call.check_count(divide, lost);
  return variance_program<read_t<In, C>, C, presence_for<In, Args...>, Out, Finish, Root>{divide,
                                                                                          lost};
}

template <bool Root, class X, class... Args>
auto find_spread(const char* function, const X& x, Args&... args) {
  auto call = reduction_call<statistic_t<given_t<X, Args...>>, kind::guard, kind::freedom,
                             kind::accumulation, kind::missing>(function, x, args...);
  call.run(variance_for<Root>(call, args...));
  return call.result();
}

struct variance_kernels {
  using list = fold_kernels_of<floating_sum<float, float, deviation_terms<>>,
                               floating_sum<double, double, deviation_terms<>>,
                               floating_sum<float, float, deviation_terms<presence::all, 3>>,
                               floating_sum<double, double, deviation_terms<presence::all, 3>>,
                               integer_squares<std::uint8_t>, integer_squares<std::uint16_t>>;
};

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// Takes the arguments of `mean`, and a `gd::ddof`. The guard sees n - ddof, or 0 if that is
/// negative. The result is within ½ ulp + 32·u·(itself + (8·u·mean|x|)²).
template <detail::array_or_formula X, class... Args>
auto variance(const X& x, Args&&... args) {
  return detail::find_spread<false>("variance", x, args...);
}

/// The root of that, which is finite wherever it fits. A guard's fallback is the result itself.
template <detail::array_or_formula X, class... Args>
auto stddev(const X& x, Args&&... args) {
  return detail::find_spread<true>("stddev", x, args...);
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
