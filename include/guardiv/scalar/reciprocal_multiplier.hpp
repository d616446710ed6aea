#pragma once

#include <guardiv/scalar/lane.hpp>

namespace guardiv::detail {

/// floor(n / d) for one d and many n, as a multiplication and shifts (Granlund and Montgomery,
/// 1994). If `Short`, n and d are at most half the range of `U`, as the magnitudes of signed values
/// are.
template <std::unsigned_integral U, bool Short>
class reciprocal_multiplier {
 public:
  reciprocal_multiplier() = default;
  GUARDIV_HOST_INLINE explicit reciprocal_multiplier(U d) : log_(bit_width(d - 1U)) {
    using wide = std::conditional_t<sizeof(U) == 8, uint128, std::uint64_t>;
    constexpr int bits = 8 * sizeof(U);
    if constexpr (Short) {
      factor_ = static_cast<U>(((wide{1} << (bits - 1 + log_)) - 1) / d + 1);
    } else {
      factor_ = static_cast<U>((((wide{1} << log_) - d) << bits) / d + 1);
    }
  }

  /// For d of 2 or more.
  template <class V>
  GUARDIV_INLINE V operator()(const V& n) const {
    const V high = multiply_high(n, V(factor_));
    if constexpr (Short) return V(high >> (log_ - 1));
    return V(V(high + V(V(n - high) >> 1)) >> (log_ - 1));
  }

 private:
  int log_;
  U factor_;
};

}  // namespace guardiv::detail
