#pragma once

#include <guardiv/vec/operators.hpp>

#include <cmath>

// Functions of each component. A number may stand for any one of several vectors.

// The C library's function for `float` or `double`. The overloads in `std` are inline functions,
// which files with different flags would share.
#define GUARDIV_C_FUNCTION(name)                                \
  []<class W>(W x, auto... more) GUARDIV_ALWAYS {               \
    if constexpr (sizeof(W) == 4) return ::name##f(x, more...); \
    if constexpr (sizeof(W) == 8) return ::name(x, more...);    \
  }

namespace guardiv {
namespace detail {

template <class T>
GUARDIV_INLINE constexpr bool is_missing(T x) {
  // A comparison is quicker than a look at the bits, but -ffast-math takes it for false.
  if constexpr (floating<T>) return GUARDIV_FAST_MATH ? is_nan(x) : x != x;
  return false;
}

// As C's fmin and fmax, which are not constexpr. The comparison stands alone so that it becomes one
// instruction, and not a branch that the data decides.
struct least {
  template <class T>
  GUARDIV_INLINE constexpr T operator()(T a, T b) const {
    const T first = is_missing(a) ? b : a;
    return b < first ? b : first;
  }
};

struct greatest {
  template <class T>
  GUARDIV_INLINE constexpr T operator()(T a, T b) const {
    const T first = is_missing(a) ? b : a;
    return b > first ? b : first;
  }
};

/// Whether b - a may overflow. They then have opposite signs, or are not finite.
template <std::floating_point T>
GUARDIV_INLINE constexpr bool are_far_apart(T a, T b) {
  return magnitude_bits(product(b, T(0.5)) - product(a, T(0.5))) >
         magnitude_bits(limits<T>::max() / 2);
}

struct interpolation {
  /// Each half of the way is measured from its own end, which makes both ends exact, and stops at
  /// the middle, which keeps the whole monotonic.
  template <std::floating_point T>
  GUARDIV_INLINE constexpr T operator()(T a, T b, T t) const {
    if (are_far_apart(a, b)) return product(1 - t, a) + product(t, b);
    const T halves = product(a, T(0.5)) + product(b, T(0.5));
    const T middle = lesser(greater(halves, lesser(a, b)), greater(a, b));
    const bool early = t < T(0.5);
    const T x = (early ? a : b) + product(early ? t : t - 1, b - a);
    const T bounded = early == (a < b) ? lesser(x, middle) : greater(x, middle);
    return t == T(0.5) ? middle : bounded;
  }
};

}  // namespace detail

/// The lowest integer stays as it is.
template <element T, int N>
GUARDIV_INLINE constexpr vec<T, N> abs(const vec<T, N>& v) {
  if constexpr (detail::integer<T>) {
    return detail::map([](T x) GUARDIV_ALWAYS { return detail::unsigned_abs(x); }, v);
  } else {
    return detail::map([](auto x) GUARDIV_ALWAYS { return detail::absolute(x); }, v);
  }
}

#define GUARDIV_OF_EACH(name)                        \
  template <detail::floating_vector V>               \
  GUARDIV_INLINE constexpr V name(const V& v) {      \
    return detail::map(GUARDIV_C_FUNCTION(name), v); \
  }

GUARDIV_OF_EACH(floor)
GUARDIV_OF_EACH(ceil)
GUARDIV_OF_EACH(exp)
GUARDIV_OF_EACH(log)
GUARDIV_OF_EACH(log10)
GUARDIV_OF_EACH(sin)
GUARDIV_OF_EACH(cos)
GUARDIV_OF_EACH(tan)
GUARDIV_OF_EACH(asin)
GUARDIV_OF_EACH(acos)
GUARDIV_OF_EACH(atan)
GUARDIV_OF_EACH(sinh)
GUARDIV_OF_EACH(cosh)
GUARDIV_OF_EACH(tanh)

#undef GUARDIV_OF_EACH

/// Below 1, even where v - floor(v) would round to that.
template <detail::floating_vector V>
GUARDIV_INLINE constexpr V frac(const V& v) {
  const auto below_one = []<class W>(W x) GUARDIV_ALWAYS {
    return x == 1 ? 1 - detail::convert<W>(limits<detail::scalar_t<V>>::epsilon()) / 2 : x;
  };
  return detail::map(below_one, v - floor(v));
}

template <detail::floating_vector V>
GUARDIV_INLINE constexpr V sqrt(const V& v) {
  return detail::map([](auto x) GUARDIV_ALWAYS { return detail::square_root(x); }, v);
}

template <detail::floating_vector V>
GUARDIV_INLINE constexpr V rsqrt(const V& v) {
  return detail::map(
      [](auto x)
          GUARDIV_ALWAYS { return detail::quotient(decltype(x){1}, detail::square_root(x)); },
      v);
}

template <class A, class B>
requires detail::floating_operands<A, B> GUARDIV_INLINE constexpr auto pow(const A& a, const B& b) {
  return detail::map(GUARDIV_C_FUNCTION(pow), a, b);
}

template <class A, class B>
requires detail::floating_operands<A, B> GUARDIV_INLINE constexpr auto fmod(const A& a,
                                                                            const B& b) {
  return detail::map(GUARDIV_C_FUNCTION(fmod), a, b);
}

/// Passes over a NaN.
template <class A, class B>
requires detail::vector_operands<A, B> GUARDIV_INLINE constexpr auto min(const A& a, const B& b) {
  return detail::map(detail::least{}, a, b);
}

/// Passes over a NaN.
template <class A, class B>
requires detail::vector_operands<A, B> GUARDIV_INLINE constexpr auto max(const A& a, const B& b) {
  return detail::map(detail::greatest{}, a, b);
}

/// `min(max(v, low), high)`.
template <class V, class Low, class High>
requires detail::vector_operands<V, Low, High> GUARDIV_INLINE constexpr auto clamp(
    const V& v, const Low& low, const High& high) {
  return detail::map([](auto x, auto a, auto b)
                         GUARDIV_ALWAYS { return detail::least{}(detail::greatest{}(x, a), b); },
                     v, low, high);
}

// These three are more specialised than their namesakes in std, so they win beside them.
template <class T, int N>
GUARDIV_INLINE constexpr vec<T, N> min(const vec<T, N>& a, const vec<T, N>& b) {
  return detail::map(detail::least{}, a, b);
}

template <class T, int N>
GUARDIV_INLINE constexpr vec<T, N> max(const vec<T, N>& a, const vec<T, N>& b) {
  return detail::map(detail::greatest{}, a, b);
}

template <class T, int N>
GUARDIV_INLINE constexpr vec<T, N> clamp(const vec<T, N>& v, const vec<T, N>& low,
                                         const vec<T, N>& high) {
  return min(max(v, low), high);
}

/// As `std::lerp`: exactly `a` at t = 0 and `b` at t = 1, monotonic in t, and `a` wherever a == b.
template <class A, class B, class T>
requires detail::floating_operands<A, B, T> GUARDIV_INLINE constexpr auto lerp(const A& a,
                                                                               const B& b,
                                                                               const T& t) {
  return detail::map(detail::interpolation{}, a, b, t);
}

/// 0 at `low`, 1 at `high`, and 3t² - 2t³ between them. Equal edges give a step.
template <class Low, class High, class V>
requires detail::floating_operands<Low, High, V> GUARDIV_INLINE constexpr auto smoothstep(
    const Low& low, const High& high, const V& v) {
  const auto curve = []<class W>(W a, W b, W x) GUARDIV_ALWAYS {
    if (detail::are_far_apart(a, b))
      a = detail::product(a, W(0.5)), b = detail::product(b, W(0.5)),
      x = detail::product(x, W(0.5));
    const W t = a == b
                    ? W(x >= a)
                    : detail::lesser(detail::greater(detail::quotient(x - a, b - a), W(0)), W(1));
    return detail::product(detail::product(t, t), 3 - (t + t));
  };
  return detail::map(curve, low, high, v);
}

}  // namespace guardiv

#undef GUARDIV_C_FUNCTION
