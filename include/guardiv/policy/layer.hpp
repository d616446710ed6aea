#pragma once

#include <guardiv/core/error.hpp>
#include <guardiv/number/convert.hpp>
#include <guardiv/policy/select.hpp>

namespace guardiv {

/// What `layer_norm` and `rms_norm` add before their square root. It is 1e-5 unless given.
class epsilon {
 public:
  using policy_kind = kind::epsilon;

  GUARDIV_INLINE constexpr explicit epsilon(element auto e) : value_(detail::convert<double>(e)) {
    if (!detail::is_finite(value_) || value_ < 0)
      detail::raise<std::invalid_argument>("guardiv: epsilon must be finite and not negative");
  }

  [[nodiscard]] GUARDIV_INLINE constexpr double value() const { return value_; }

 private:
  double value_;
};

/// The part of an integer type that `quantize` uses, as in a format of 4 bits.
class levels {
 public:
  using policy_kind = kind::levels;

  GUARDIV_INLINE constexpr levels(std::int64_t least, std::int64_t greatest)
      : least_(least), greatest_(greatest) {
    if (least >= greatest)
      detail::raise<std::invalid_argument>("guardiv: the least level must be below the greatest");
  }

  [[nodiscard]] GUARDIV_INLINE constexpr std::int64_t least() const { return least_; }
  [[nodiscard]] GUARDIV_INLINE constexpr std::int64_t greatest() const { return greatest_; }

 private:
  std::int64_t least_;
  std::int64_t greatest_;
};

}  // namespace guardiv
