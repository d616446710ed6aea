#pragma once

#include <guardiv/vec/divide.hpp>

// A number may stand on either side of an operator, for all components.

namespace guardiv {

template <class A, class B>
requires detail::vector_operands<A, B> GUARDIV_INLINE constexpr auto operator+(const A& a,
                                                                               const B& b) {
  return detail::map([](auto x, auto y) GUARDIV_ALWAYS { return x + y; }, a, b);
}

template <class A, class B>
requires detail::vector_operands<A, B> GUARDIV_INLINE constexpr auto operator-(const A& a,
                                                                               const B& b) {
  return detail::map([](auto x, auto y) GUARDIV_ALWAYS { return x - y; }, a, b);
}

template <class A, class B>
requires detail::vector_operands<A, B> GUARDIV_INLINE constexpr auto operator*(const A& a,
                                                                               const B& b) {
  return detail::map([](auto x, auto y) GUARDIV_ALWAYS { return detail::product(x, y); }, a, b);
}

/// As `divide` with no policy, so integers are `checked`.
template <class A, class B>
requires detail::vector_operands<A, B> GUARDIV_INLINE constexpr auto operator/(const A& a,
                                                                               const B& b) {
  return divide(a, b);
}

#define GUARDIV_ASSIGNMENT(name, sign)                                                        \
  template <detail::vector A, class B>                                                        \
  requires detail::vector_operands<A, B> GUARDIV_INLINE constexpr A& name(A& a, const B& b) { \
    return a = a sign b;                                                                      \
  }

GUARDIV_ASSIGNMENT(operator+=, +)
GUARDIV_ASSIGNMENT(operator-=, -)
GUARDIV_ASSIGNMENT(operator*=, *)
GUARDIV_ASSIGNMENT(operator/=, /)

#undef GUARDIV_ASSIGNMENT

template <detail::vector V>
GUARDIV_INLINE constexpr V operator-(const V& v) {
  return detail::map([](auto x) GUARDIV_ALWAYS { return -x; }, v);
}

#define GUARDIV_COMPARISON(name, sign)                                                      \
  template <class A, class B>                                                               \
  requires detail::vector_operands<A, B> GUARDIV_INLINE constexpr auto name(const A& a,     \
                                                                            const B& b) {   \
    return detail::map<bool>([](auto x, auto y) GUARDIV_ALWAYS { return x sign y; }, a, b); \
  }

GUARDIV_COMPARISON(operator<, <)
GUARDIV_COMPARISON(operator<=, <=)
GUARDIV_COMPARISON(operator>, >)
GUARDIV_COMPARISON(operator>=, >=)
GUARDIV_COMPARISON(equal, ==)
GUARDIV_COMPARISON(not_equal, !=)

#undef GUARDIV_COMPARISON

template <int N>
GUARDIV_INLINE constexpr bool any(const vec<bool, N>& v) {
  return detail::fold<N>([&](int i) GUARDIV_ALWAYS { return v[i]; },
                         [](bool a, bool b) GUARDIV_ALWAYS { return a || b; });
}

template <int N>
GUARDIV_INLINE constexpr bool all(const vec<bool, N>& v) {
  return detail::fold<N>([&](int i) GUARDIV_ALWAYS { return v[i]; },
                         [](bool a, bool b) GUARDIV_ALWAYS { return a && b; });
}

template <class T, int N>
GUARDIV_INLINE constexpr bool operator==(const vec<T, N>& a, const vec<T, N>& b) {
  return all(equal(a, b));
}

/// `a` where `condition` holds, and `b` elsewhere.
template <int N, class A, class B>
requires detail::vector_operands<A, B> &&
    (detail::components_of<detail::vector_among<A, B>> == N) GUARDIV_INLINE
    constexpr auto select(const vec<bool, N>& condition, const A& a, const B& b) {
  using V = detail::vector_among<A, B>;
  using T = typename V::value_type;
  return detail::generate<V>([&](int i) GUARDIV_ALWAYS {
    return condition[i] ? detail::as_work<T>(detail::component_of(a, i))
                        : detail::as_work<T>(detail::component_of(b, i));
  });
}

}  // namespace guardiv
