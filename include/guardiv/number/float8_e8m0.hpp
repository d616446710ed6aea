#pragma once

#include <guardiv/number/convert.hpp>

namespace guardiv {

/// The OCP scale of 8 bits: a power of two from 2^-127 to 2^127, or NaN. It is no element, and
/// serves only as the `scales` of `quantize` and `dequantize`.
class float8_e8m0 {
 public:
  float8_e8m0() = default;

  /// The nearest power, and of two the greater. What is not positive, or is too large, becomes NaN.
  template <element T>
  GUARDIV_INLINE constexpr explicit float8_e8m0(T value) : bits_(nan) {
    using format = detail::double_format;
    const auto given = detail::bit_cast<std::uint64_t>(detail::convert<double>(value));
    if (given == 0 || given >= format::infinity) return;
    const auto exponent = static_cast<int>((given + format::min_normal / 2) >> 52) - format::bias;
    bits_ = static_cast<std::uint8_t>(detail::lesser(detail::greater(exponent + 127, 0), 255));
  }

  GUARDIV_INLINE static constexpr float8_e8m0 from_bits(std::uint8_t bits) {
    return detail::bit_cast<float8_e8m0>(bits);
  }
  [[nodiscard]] GUARDIV_INLINE constexpr std::uint8_t bits() const { return bits_; }

  GUARDIV_INLINE constexpr operator float() const {
    if (bits_ == nan) return limits<float>::quiet_nan();
    return bits_ == 0 ? 0x1p-127F : detail::power_of_two<float>(bits_ - 127);
  }

 private:
  static constexpr std::uint8_t nan = 255;

  std::uint8_t bits_;
};

}  // namespace guardiv
