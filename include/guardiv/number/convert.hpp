#pragma once

#include <guardiv/number/arithmetic.hpp>
#include <guardiv/number/limits.hpp>

namespace guardiv::detail {

/// Whether the integer type `To` holds ±magnitude.
template <integer To>
GUARDIV_INLINE constexpr bool holds(bool negative, std::uint64_t magnitude) {
  return magnitude <= unsigned_abs(negative ? limits<To>::lowest() : limits<To>::max());
}

template <integer To, std::integral From>
GUARDIV_INLINE constexpr bool holds(From x) {
  return holds<To>(is_negative(x), unsigned_abs(x));
}

/// Converts between element types, rounding once, to nearest even. A floating value saturates in an
/// integer type, and NaN becomes 0. An integer must fit an integer `To`.
template <element To, element From>
GUARDIV_INLINE constexpr To convert(From from) {
  const auto x = canonical(from);
  if constexpr (std::same_as<canonical_t<To>, canonical_t<From>>) {
    return bit_cast<To>(from);
  } else if constexpr (floating<To> || integer<From>) {
#if defined(__CUDA_ARCH__)
    if constexpr (std::floating_point<To> && floating<From>) {
      using Other = std::conditional_t<sizeof(To) == 8, float, double>;
      if constexpr (sizeof(To) == 8 || sizeof(From) == 8) {
        if (!__builtin_is_constant_evaluated()) return device_convert(static_cast<Other>(x));
      }
    }
#endif
    if constexpr (narrow_floating<To> && narrow_floating<From>) return convert<To>(float{x});
    return bit_cast<To>(static_cast<canonical_t<To>>(x));
  } else {
    if (is_nan(x)) return 0;
    const auto value = convert<double>(x);
    if (value <= static_cast<double>(limits<To>::lowest())) return limits<To>::lowest();
    if (value >= static_cast<double>(limits<To>::max())) return limits<To>::max();
    const auto whole = static_cast<To>(value);
    const double rest = value - static_cast<double>(whole);
    const bool odd = (whole & 1) != 0;
    if (rest > 0.5 || (rest == 0.5 && odd)) return static_cast<To>(whole + 1);
    if (rest < -0.5 || (rest == -0.5 && odd)) return static_cast<To>(whole - 1);
    return whole;
  }
}

/// A double as fraction · 2^exponent, with the fraction below 1. Zero, infinity and NaN stay as
/// they are.
struct split_exponent {
  double fraction;
  int exponent = 0;

  GUARDIV_INLINE explicit split_exponent(double x) : fraction(x) {
    if (is_finite(x)) fraction = __builtin_frexp(x, &exponent);
  }
};

/// Any element's value, held exactly until a call knows which type it is needed in.
class any_number {
 public:
  GUARDIV_INLINE constexpr any_number() : real_(0), floor_(0), whole_(true) {}

  template <element T>
  GUARDIV_INLINE constexpr any_number(T x) : real_(convert<double>(x)) {
    if constexpr (integer<T>) {
      floor_ = unsigned_abs(x);
      whole_ = true;
    } else if (magnitude_bits(real_) < double_format::power_of_two(64)) {
      const double magnitude = negative() ? -real_ : real_;
      floor_ = static_cast<std::uint64_t>(magnitude);
      whole_ = static_cast<double>(floor_) == magnitude;
    }
  }

  [[nodiscard]] GUARDIV_INLINE constexpr bool finite() const { return is_finite(real_); }
  [[nodiscard]] GUARDIV_INLINE constexpr bool zero() const { return magnitude_bits(real_) == 0; }
  [[nodiscard]] GUARDIV_INLINE constexpr bool negative() const {
    return bit_cast<std::uint64_t>(real_) > double_format::sign;
  }

  /// The magnitude rounded down, saturating.
  [[nodiscard]] GUARDIV_INLINE constexpr std::uint64_t floor_magnitude() const { return floor_; }

  template <integer T>
  [[nodiscard]] GUARDIV_INLINE constexpr bool exact_in() const {
    return whole_ && holds<T>(negative(), floor_);
  }

  /// The value rounded once to a floating `T`, or in an integer `T` that it is exact in.
  template <element T>
  [[nodiscard]] GUARDIV_INLINE constexpr T as() const {
    if constexpr (integer<T>) {
      return static_cast<T>(negative() ? 0 - floor_ : floor_);
    } else {
      // Only an integer above 2^53 is rounded in `real_`.
      if (!whole_ || floor_ >> 53 == 0) return convert<T>(real_);
      return bit_cast<T>(format_t<T>::round(negative(), floor_, 0));
    }
  }

 private:
  double real_;
  std::uint64_t floor_ = ~std::uint64_t{0};
  bool whole_ = false;
};

}  // namespace guardiv::detail
