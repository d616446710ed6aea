#pragma once

#include <guardiv/number/narrow_float.hpp>

#if defined(__STDCPP_BFLOAT16_T__) || defined(__STDCPP_FLOAT32_T__)
#include <stdfloat>
#endif

namespace guardiv {

/// Admits another library's floating type as an element, with no copy. Specialise it with a member
/// `type` that names the floating type of guardiv's or of C++ with the same bits.
template <class T>
struct number_format {};

template <class T>
requires std::same_as<T, float8_e4m3> || std::same_as<T, float8_e5m2> || std::same_as<T, half> ||
    std::same_as<T, bfloat16> || std::same_as<T, float> || std::same_as<T, double>
struct number_format<T> {
  using type = T;
};

template <std::integral T>
requires(!std::same_as<T, bool> && sizeof(T) <= 8) struct number_format<T> {
  using type = std::conditional_t<std::is_signed_v<T>, detail::int_like<T>, detail::uint_like<T>>;
};

// GCC 12 defines the macro on AArch64 too, where only its C has the type.
#if defined(__FLT16_MAX__) && !defined(__CUDACC__) && \
    (defined(__x86_64__) || defined(__clang__) || __GNUC__ >= 13)
#define GUARDIV_HAS_FLOAT16
template <>
struct number_format<_Float16> {
  using type = half;
};
#endif

#if defined(__STDCPP_BFLOAT16_T__)
template <>
struct number_format<std::bfloat16_t> {
  using type = bfloat16;
};
#endif

#if defined(__STDCPP_FLOAT32_T__) && defined(__STDCPP_FLOAT64_T__)
template <>
struct number_format<std::float32_t> {
  using type = float;
};
template <>
struct number_format<std::float64_t> {
  using type = double;
};
#endif

/// A number that guardiv divides and reduces.
template <class T>
concept element = requires {
  typename number_format<std::remove_cv_t<T>>::type;
};

namespace detail {

/// The library's own type with the bits of `T`. Kernels exist for these types alone.
template <element T>
using canonical_t = typename number_format<std::remove_cv_t<T>>::type;

template <class T>
concept integer = element<T> && std::integral<T>;
template <class T>
concept floating = element<T> && !std::integral<T>;
template <class T>
concept narrow_floating = floating<T> && !std::floating_point<canonical_t<T>>;

/// What one item of an array is made of. Small vectors specialise it.
template <class T>
struct item_traits {
  using scalar = T;
  static constexpr int components = 0;
  template <class U>
  using of = U;
};

template <class T>
using scalar_t = typename item_traits<std::remove_cv_t<T>>::scalar;

template <class T>
inline constexpr int components_of = item_traits<std::remove_cv_t<T>>::components;

/// An item like `T`, made of `U`.
template <class U, class T>
using item_of = typename item_traits<std::remove_cv_t<T>>::template of<U>;

template <class T>
concept item = element<scalar_t<T>>;

template <element T>
GUARDIV_INLINE constexpr canonical_t<T> canonical(const T& x) {
  return bit_cast<canonical_t<T>>(x);
}

// Only declared, to map each floating type to its format.
float_format format_of(float);
double_format format_of(double);
template <class Format>
Format format_of(narrow_float<Format>);

template <floating T>
using format_t = decltype(format_of(std::declval<canonical_t<T>>()));

// These look at the bits, so they raise no flag and hold under -ffast-math.
template <floating T>
GUARDIV_INLINE constexpr uint_like<T> magnitude_bits(T x) {
  return bit_cast<uint_like<T>>(x) & format_t<T>::magnitude;
}
template <floating T>
GUARDIV_INLINE constexpr bool is_finite(T x) {
  return magnitude_bits(x) <= format_t<T>::largest;
}
template <floating T>
GUARDIV_INLINE constexpr bool is_nan(T x) {
  return magnitude_bits(x) >= format_t<T>::first_nan;
}

template <floating T>
GUARDIV_INLINE constexpr T power_of_two(int exponent) {
  return bit_cast<T>(format_t<T>::power_of_two(exponent));
}

template <class... Ts>
inline constexpr bool float_holds = ((sizeof(Ts) <= (floating<Ts> ? 4 : 2)) && ...);

/// The narrower of `float` and `double` that holds all of `Ts` exactly; `double` for 64-bit
/// integers.
template <element... Ts>
using compute_t = std::conditional_t<float_holds<Ts...>, float, double>;

/// What a sum of `T` is returned as.
template <element T>
using sum_t =
    std::conditional_t<floating<T>, compute_t<T>,
                       std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>>;

}  // namespace detail
}  // namespace guardiv
