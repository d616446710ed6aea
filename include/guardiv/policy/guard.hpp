#pragma once

#include <guardiv/core/error.hpp>
#include <guardiv/number/convert.hpp>
#include <guardiv/policy/select.hpp>

namespace guardiv {
namespace detail {

struct guard_access;

/// What the guards with a threshold share. A denominator d is valid when |d| > epsilon.
class threshold_guard {
 public:
  using policy_kind = kind::guard;

  [[nodiscard]] GUARDIV_INLINE constexpr double epsilon() const { return epsilon_.as<double>(); }

 protected:
  GUARDIV_INLINE constexpr threshold_guard() {}
  GUARDIV_INLINE constexpr explicit threshold_guard(any_number epsilon) : epsilon_(epsilon) {
    if (!epsilon.finite() || epsilon.negative()) {
      raise<std::invalid_argument>("guardiv: a guard's epsilon must be finite and not negative");
    }
  }

 private:
  friend guard_access;
  any_number epsilon_;
};

struct ieee_guard {
  using policy_kind = kind::guard;
};

/// What `normalize` and `standardize` use unless given a guard: a zero denominator gives 0, and a
/// NaN propagates.
struct zero_guard : threshold_guard {
  GUARDIV_INLINE constexpr zero_guard() {}
};

}  // namespace detail

/// No guard: a zero denominator gives an infinity or NaN.
GUARDIV_CONSTANT detail::ieee_guard ieee{};

/// An invalid denominator gives `fallback`, whatever the numerator.
class guard : public detail::threshold_guard {
 public:
  GUARDIV_INLINE constexpr guard() {}

  template <element Epsilon, element Fallback = int>
  GUARDIV_INLINE constexpr explicit guard(Epsilon epsilon, Fallback fallback = {})
      : threshold_guard(epsilon), fallback_(fallback) {
    if (!fallback_.finite()) {
      detail::raise<std::invalid_argument>(
          "guardiv: a guard's fallback must be finite; use mark_nan for NaN");
    }
  }

  [[nodiscard]] GUARDIV_INLINE constexpr double fallback() const { return fallback_.as<double>(); }

 private:
  friend detail::guard_access;
  detail::any_number fallback_;
};

/// An invalid denominator throws `division_error`, before anything is written.
class checked : public detail::threshold_guard {
 public:
  GUARDIV_INLINE constexpr checked() {}

  template <element Epsilon>
  GUARDIV_INLINE constexpr explicit checked(Epsilon epsilon) : threshold_guard(epsilon) {}
};

/// An invalid denominator gives a quiet NaN.
class mark_nan : public detail::threshold_guard {
 public:
  GUARDIV_INLINE constexpr mark_nan() {}

  template <element Epsilon>
  GUARDIV_INLINE constexpr explicit mark_nan(Epsilon epsilon) : threshold_guard(epsilon) {}
};

/// A denominator within epsilon of zero becomes epsilon with its sign. NaN propagates.
class clamped : public detail::threshold_guard {
 public:
  template <element Epsilon>
  GUARDIV_INLINE constexpr explicit clamped(Epsilon epsilon) : threshold_guard(epsilon) {
    if (detail::any_number(epsilon).zero()) {
      detail::raise<std::invalid_argument>("guardiv: the epsilon of clamped must be positive");
    }
  }
};

/// A guard: one of the above, or a user's own with the members `valid(d)` and `fallback(a, d)`.
template <class P>
concept guard_policy = policy_of<P, kind::guard>;

namespace detail {

template <class G>
concept user_guard =
    guard_policy<G> && !std::same_as<G, ieee_guard> && !std::derived_from<G, threshold_guard>;

struct guard_access {
  GUARDIV_INLINE static constexpr const any_number& epsilon(const threshold_guard& g) {
    return g.epsilon_;
  }
  GUARDIV_INLINE static constexpr const any_number& fallback(const guard& g) { return g.fallback_; }
};

}  // namespace detail
}  // namespace guardiv
