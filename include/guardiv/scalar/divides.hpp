#pragma once

#include <guardiv/scalar/divide.hpp>

namespace guardiv {
namespace detail {

template <element T, class Division>
struct division_functor {
  using compute = std::conditional_t<floating<T>, compute_t<T>, canonical_t<T>>;
  Division divide;

  GUARDIV_INLINE constexpr T operator()(const T& a, const T& b) const {
    // The functor may have been made at compile time, or on a thread with another mode.
    Division here = divide;
    if constexpr (floating<T> && requires { here.rule.epsilon; })
      here.rule.epsilon = over_flushed(here.rule.epsilon);
    return convert<T>(here(convert<compute>(a), convert<compute>(b)));
  }
};

}  // namespace detail

/// A function object that divides two `T`s, on the host or a device. The policies are checked here,
/// once, so a call cannot fail.
template <element T, policy... Ps>
[[nodiscard]] GUARDIV_INLINE constexpr auto divides(const Ps&... policies) {
  using namespace detail;
  using C = typename division_functor<T, int>::compute;
  division_policies::check<Ps...>();
  static_assert(!std::derived_from<decltype(guard_for<C>(policies...)), checked>,
                "guardiv: a functor cannot check all denominators first, so give it a guard other "
                "than checked.");
  auto divide = bind_division<C, canonical_t<T>, canonical_t<T>>(policies...);
  return division_functor<T, decltype(divide)>{divide};
}

}  // namespace guardiv
