#pragma once

#include <guardiv/scalar/divide.hpp>

// Guarded division of a user's own real numbers, such as those of automatic differentiation.

namespace guardiv {

/// The type that holds a value of `T`. Specialise it where `T` may be an unevaluated expression.
template <class T>
struct real_value {
  using type = T;
};

/// Not an element, but ordered against `double` and closed under division.
template <class T>
concept user_real = !element<T> && !std::integral<T> && requires(const T& x) {
  { x > 0.0 } -> std::convertible_to<bool>;
  static_cast<typename real_value<T>::type>(x / x);
  static_cast<typename real_value<T>::type>(0.0);
};

namespace detail {

/// `value` in the form of `like`, which for a dual number includes the length of its derivative.
template <class R>
GUARDIV_INLINE constexpr R constant_like(R like, double value) {
  if constexpr (std::is_assignable_v<R&, double>) {
    like = value;
    return like;
  } else {
    return R(value);
  }
}

template <class A, class B, class G>
GUARDIV_HOST_INLINE constexpr auto divide_reals(const char* function, const A& a, const B& b,
                                                const G& g) {
  using R = typename real_value<std::conditional_t<user_real<B>, B, A>>::type;
  if constexpr (user_guard<G>) {
    return g.valid(b) ? R(a / b) : R(g.fallback(a, b));
  } else {
    if constexpr (std::derived_from<G, threshold_guard>) {
      bool valid = false;
      if constexpr (element<B>) {
        valid = exceeds(convert<double>(b), bind_epsilon<double, B>(g));
      } else {
        valid = b > g.epsilon() || b < -g.epsilon();
      }
      if (!valid) {
        const auto like = [&]() GUARDIV_ALWAYS {
          if constexpr (user_real<B>) return R(b);
          if constexpr (!user_real<B>) return R(a);
        };
        if constexpr (std::derived_from<G, checked>) refuse_division(function, 0, false);
        if constexpr (std::derived_from<G, guard>) return constant_like(like(), g.fallback());
        if constexpr (std::derived_from<G, mark_nan>)
          return constant_like(like(), limits<double>::quiet_nan());
        // Of the invalid denominators only NaN fails this, and it propagates.
        if (b < limits<double>::infinity())
          return R(a / constant_like(like(), b < 0.0 ? -g.epsilon() : g.epsilon()));
      }
    }
    return R(a / b);
  }
}

}  // namespace detail

/// a / b under a guard. A fallback is a constant, so its derivative is 0.
template <class A, class B, policy... Ps>
requires(user_real<A> && (user_real<B> || element<B>)) || (element<A> && user_real<B>)
                                                              [[nodiscard]] GUARDIV_HOST_INLINE
    constexpr auto divide(const A& a, const B& b, const Ps&... policies) {
  detail::accepts<kind::guard>::check<Ps...>();
  return detail::divide_reals("divide", a, b, detail::pick<kind::guard>(ieee, policies...));
}

template <user_real B, policy... Ps>
[[nodiscard]] GUARDIV_HOST_INLINE constexpr auto reciprocal(const B& b, const Ps&... policies) {
  detail::accepts<kind::guard>::check<Ps...>();
  return detail::divide_reals("reciprocal", 1.0, b, detail::pick<kind::guard>(ieee, policies...));
}

}  // namespace guardiv
