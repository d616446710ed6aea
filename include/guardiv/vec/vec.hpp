#pragma once

#include <guardiv/scalar/lane.hpp>

#include <iosfwd>
#include <utility>

namespace guardiv {
namespace detail {

template <class T>
concept component = (element<T> || std::same_as<T, bool>)&&std::same_as<T, std::remove_cv_t<T>>;

template <class T, int N>
struct named_components;

template <class T>
struct named_components<T, 2> {
  T x, y;
};
template <class T>
struct named_components<T, 3> {
  T x, y, z;
};
template <class T>
struct named_components<T, 4> {
  T x, y, z, w;
};

/// `static_cast`, but a floating value saturates in an integer, and foreign types go by their bits.
template <component To, component From>
GUARDIV_INLINE constexpr To component_cast(From x) {
  if constexpr (std::same_as<From, bool>) {
    return component_cast<To>(x ? 1 : 0);
  } else if constexpr (std::same_as<To, bool>) {
    return canonical(x) != 0;
  } else if constexpr (integer<To> && floating<From>) {
    const auto wide = convert<double>(x);
    return convert<To>(truncate(wide));
  } else {
    return convert<To>(x);
  }
}

/// A number that can stand beside components of type `T`: a floating one cannot join integers.
template <class S, class T>
concept scalar_for = component<S> &&(!floating<S> || floating<T>);

}  // namespace detail

/// Two to four numbers, with no padding.
template <detail::component T, int N>
requires(N >= 2 && N <= 4) struct vec : detail::named_components<T, N> {
  using value_type = T;

  /// Leaves the components unset, as for a number; `vec{}` is zeros.
  vec() = default;

  template <detail::scalar_for<T>... Ss>
  requires(sizeof...(Ss) == N) GUARDIV_INLINE constexpr vec(Ss... values)
      : detail::named_components<T, N>{detail::component_cast<T>(values)...} {}

  template <detail::scalar_for<T> S>
  GUARDIV_INLINE constexpr explicit vec(S all) : detail::named_components<T, N>{} {
    for (int i = 0; i < N; ++i) (*this)[i] = detail::component_cast<T>(all);
  }

  template <int M, detail::scalar_for<T> S>
  requires(M == N - 1) GUARDIV_INLINE constexpr vec(const vec<T, M>& first, S last) : vec(first) {
    (*this)[M] = detail::component_cast<T>(last);
  }

  /// Cut, or padded with 0. Floating components are truncated to integers, and saturate.
  template <class U, int M>
  GUARDIV_INLINE constexpr explicit vec(const vec<U, M>& other) : detail::named_components<T, N>{} {
    for (int i = 0; i < detail::lesser(N, M); ++i) (*this)[i] = detail::component_cast<T>(other[i]);
  }

  GUARDIV_INLINE static constexpr int size() { return N; }

  /// For an index below `N`.
  GUARDIV_INLINE constexpr T& operator[](std::integral auto i) GUARDIV_ALWAYS {
    return at(*this, static_cast<int>(i));
  }
  GUARDIV_INLINE constexpr const T& operator[](std::integral auto i) const {
    return at(*this, static_cast<int>(i));
  }

  template <class Char, class Traits>
  GUARDIV_HOST_INLINE friend std::basic_ostream<Char, Traits>& operator<<(
      std::basic_ostream<Char, Traits>& stream, const vec& v) {
    for (int i = 0; i < N; ++i) {
      stream << (i == 0 ? "(" : ", ")
             << static_cast<std::conditional_t<sizeof(T) == 1, int, T>>(v[i]);
    }
    return stream << ")";
  }

 private:
  template <class Self>
  GUARDIV_INLINE static constexpr auto& at(Self& self, int i) {
    if constexpr (N > 3) {
      if (i == 3) return self.w;
    }
    if constexpr (N > 2) {
      if (i == 2) return self.z;
    }
    return i == 1 ? self.y : self.x;
  }
};

template <class T, std::same_as<T>... Ts>
vec(T, T, Ts...) -> vec<T, 2 + sizeof...(Ts)>;

using half2 = vec<half, 2>;
using half3 = vec<half, 3>;
using half4 = vec<half, 4>;
using float2 = vec<float, 2>;
using float3 = vec<float, 3>;
using float4 = vec<float, 4>;
using double2 = vec<double, 2>;
using double3 = vec<double, 3>;
using double4 = vec<double, 4>;
using int2 = vec<std::int32_t, 2>;
using int3 = vec<std::int32_t, 3>;
using int4 = vec<std::int32_t, 4>;
using uint2 = vec<std::uint32_t, 2>;
using uint3 = vec<std::uint32_t, 3>;
using uint4 = vec<std::uint32_t, 4>;
using uchar2 = vec<std::uint8_t, 2>;
using uchar3 = vec<std::uint8_t, 3>;
using uchar4 = vec<std::uint8_t, 4>;
using bool2 = vec<bool, 2>;
using bool3 = vec<bool, 3>;
using bool4 = vec<bool, 4>;

template <class T, int N>
struct detail::item_traits<vec<T, N>> {
  using scalar = T;
  static constexpr int components = N;
  template <class U>
  using of = vec<U, N>;
};

}  // namespace guardiv
