#pragma once

#include <guardiv/number/element.hpp>

#include <limits>

namespace guardiv {

/// The extreme and special values of an element type.
template <class T>
struct limits {
  static_assert(element<T>, "guardiv: limits<T> needs a floating or integer element type.");

  GUARDIV_INLINE static constexpr T max() {
    if constexpr (detail::floating<T>) {
      return special([](auto f) { return f.largest; });
    } else {
      constexpr auto ones = static_cast<detail::uint_like<T>>(~std::uint64_t{0});
      return static_cast<T>(ones >> (std::is_signed_v<T> ? 1 : 0));
    }
  }

  GUARDIV_INLINE static constexpr T lowest() {
    if constexpr (detail::floating<T>) {
      return special([](auto f) { return f.sign | f.largest; });
    } else {
      return static_cast<T>(~max());
    }
  }

  /// The smallest positive normal value; for an integer, `lowest()`.
  GUARDIV_INLINE static constexpr T min() {
    if constexpr (detail::floating<T>) {
      return special([](auto f) { return f.min_normal; });
    } else {
      return lowest();
    }
  }

  /// The distance from 1 to the next value.
  GUARDIV_INLINE static constexpr T epsilon() {
    return special([](auto f) { return f.power_of_two(-f.fraction_bits); });
  }
  GUARDIV_INLINE static constexpr T infinity() {
    return special([](auto f) {
      static_assert(f.has_infinity, "guardiv: this format has no infinity.");
      return f.infinity;
    });
  }
  GUARDIV_INLINE static constexpr T negative_infinity() {
    return special([](auto f) {
      static_assert(f.has_infinity, "guardiv: this format has no infinity.");
      return f.sign | f.infinity;
    });
  }
  GUARDIV_INLINE static constexpr T quiet_nan() {
    return special([](auto f) { return f.quiet_nan; });
  }
  GUARDIV_INLINE static constexpr T signaling_nan() {
    return special([](auto f) {
      static_assert(f.has_infinity, "guardiv: this format has only a quiet NaN.");
      return f.infinity | (f.min_normal >> 2);
    });
  }
  GUARDIV_INLINE static constexpr T denorm_min() {
    return special([](auto) { return 1; });
  }

 private:
  template <class Bits>
  GUARDIV_INLINE static constexpr T special(Bits) {
    static_assert(detail::floating<T>,
                  "guardiv: an integer has no epsilon, infinity, NaN or subnormal value.");
    if constexpr (detail::floating<T>) {
      constexpr auto bits = static_cast<detail::uint_like<T>>(Bits{}(detail::format_t<T>{}));
      return detail::bit_cast<T>(bits);
    } else {
      return T{};
    }
  }
};

}  // namespace guardiv

template <class Format>
class std::numeric_limits<guardiv::detail::narrow_float<Format>> {
  using type = guardiv::detail::narrow_float<Format>;
  using limits = guardiv::limits<type>;

  static constexpr int floor_log10_of_two_to(int exponent) { return exponent * 30103 / 100000; }

 public:
  static constexpr bool is_specialized = true;
  static constexpr bool is_signed = true;
  static constexpr bool is_integer = false;
  static constexpr bool is_exact = false;
  static constexpr bool has_infinity = Format::has_infinity;
  static constexpr bool has_quiet_NaN = true;
  static constexpr bool has_signaling_NaN = Format::has_infinity;
  // C++23 deprecates this member's type.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  static constexpr std::float_denorm_style has_denorm = std::denorm_present;
#pragma GCC diagnostic pop
  static constexpr bool has_denorm_loss = false;
  static constexpr std::float_round_style round_style = std::round_to_nearest;
  static constexpr bool is_iec559 = std::is_same_v<type, guardiv::half>;
  static constexpr bool is_bounded = true;
  static constexpr bool is_modulo = false;
  static constexpr bool traps = false;
  static constexpr bool tinyness_before = false;
  static constexpr int radix = 2;
  static constexpr int digits = Format::fraction_bits + 1;
  static constexpr int min_exponent = 2 - Format::bias;
  static constexpr int max_exponent = Format::bias + (has_infinity ? 1 : 2);
  static constexpr int digits10 = floor_log10_of_two_to(digits - 1);
  static constexpr int max_digits10 = floor_log10_of_two_to(digits) + 2;
  static constexpr int min_exponent10 = -floor_log10_of_two_to(1 - min_exponent);
  static constexpr int max_exponent10 = floor_log10_of_two_to(max_exponent);

  GUARDIV_INLINE static constexpr type min() noexcept { return limits::min(); }
  GUARDIV_INLINE static constexpr type max() noexcept { return limits::max(); }
  GUARDIV_INLINE static constexpr type lowest() noexcept { return limits::lowest(); }
  GUARDIV_INLINE static constexpr type epsilon() noexcept { return limits::epsilon(); }
  GUARDIV_INLINE static constexpr type round_error() noexcept { return type(0.5); }
  GUARDIV_INLINE static constexpr type infinity() noexcept {
    if constexpr (has_infinity) return limits::infinity();
    return {};
  }
  GUARDIV_INLINE static constexpr type quiet_NaN() noexcept { return limits::quiet_nan(); }
  GUARDIV_INLINE static constexpr type signaling_NaN() noexcept {
    if constexpr (has_signaling_NaN) return limits::signaling_nan();
    return {};
  }
  GUARDIV_INLINE static constexpr type denorm_min() noexcept { return limits::denorm_min(); }
};
