#pragma once

#include <guardiv/core/error.hpp>
#include <guardiv/number/convert.hpp>
#include <guardiv/number/ratio.hpp>

namespace guardiv::detail::inline GUARDIV_ABI {

/// A result, unless it is an integer that does not fit. A kernel cannot throw, so that is left to
/// whoever stores it.
template <element T>
struct fitted {
  T value;
  /// The function, if it does not fit.
  const char* overflowed_in = nullptr;

  GUARDIV_INLINE T or_throw() const {
    if (overflowed_in != nullptr) refuse_overflow(overflowed_in);
    return value;
  }
};

template <class T>
GUARDIV_INLINE auto as_fitted(const T& x) {
  if constexpr (element<T>) return fitted<T>{x};
  if constexpr (!element<T>) return x;
}

/// Whether an integer of type `From` may not fit `To`.
template <class To, class From>
inline constexpr bool may_not_fit = false;
template <integer To, integer From>
inline constexpr bool may_not_fit<To, From> =
    !holds<To>(limits<From>::lowest()) || !holds<To>(limits<From>::max());

/// An exact integer result on its way to an output.
template <class Total>
struct exact_integer {
  using type = std::conditional_t<sizeof(Total) == 8, std::uint64_t, uint128>;
  bool negative;
  type magnitude;

  GUARDIV_HOST_DEVICE explicit exact_integer(Total x)
      : negative(x < 0), magnitude(negative ? 0 - static_cast<type>(x) : static_cast<type>(x)) {}

  /// Rounded once if `Out` is floating.
  template <element Out>
  [[nodiscard]] GUARDIV_HOST_DEVICE fitted<Out> as(const char* function) const {
    if constexpr (floating<Out>) {
      return {over<Out>(1)};
    } else {
      const bool fits = magnitude <= limits<std::uint64_t>::max() &&
                        holds<Out>(negative, static_cast<std::uint64_t>(magnitude));
      return {static_cast<Out>(negative ? 0 - magnitude : magnitude), fits ? nullptr : function};
    }
  }

  /// The quotient, made whole by `rounding` if `Out` is an integer.
  template <element Out, class Rounding>
  [[nodiscard]] GUARDIV_HOST_DEVICE fitted<Out> mean(const char* function, std::int64_t count,
                                                     const Rounding& rounding) const {
    if constexpr (integer<Out>) {
      const auto n = static_cast<std::uint64_t>(count);
      const auto rest = static_cast<std::uint64_t>(magnitude % n);
      exact_integer whole = *this;
      whole.magnitude /= n;
      const int versus_half = (2 * rest > n ? 1 : 0) - (2 * rest < n ? 1 : 0);
      if (rest != 0 && rounding.rounds_away(negative, whole.magnitude % 2 != 0, versus_half))
        ++whole.magnitude;
      return whole.template as<Out>(function);
    } else {
      return {over<Out>(count)};
    }
  }

  /// The quotient, rounded once.
  template <floating Out>
  [[nodiscard]] GUARDIV_HOST_DEVICE Out over(std::int64_t count) const {
    // With so few digits in the divisor, a double quotient is on a midpoint of a narrower type only
    // if the exact one is.
    if (magnitude >> 53 == 0 && count >> (sizeof(Out) == 8 ? 53 : 27) == 0) {
      const auto total = static_cast<std::int64_t>(magnitude);
      return convert<Out>(static_cast<double>(negative ? -total : total) /
                          static_cast<double>(count));
    }
    return round_ratio<Out>(negative, magnitude, static_cast<std::uint64_t>(count));
  }
};

/// An element as a result.
template <element Out, element T>
GUARDIV_HOST_DEVICE fitted<Out> as_result(const char* function, T x) {
  if constexpr (may_not_fit<Out, T>) return {convert<Out>(x), holds<Out>(x) ? nullptr : function};
  if constexpr (!may_not_fit<Out, T>) return {convert<Out>(x)};
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
