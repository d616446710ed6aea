#pragma once

#include <cstdint>
#include <guardiv/policy/select.hpp>

namespace guardiv {
namespace detail {

enum class taps_kind { in_bounds, whole, raw };

template <taps_kind Which>
struct taps_policy {
  using policy_kind = kind::taps;
  static constexpr taps_kind which = Which;
};

enum class border_kind { none, reflect, mirror, nearest, wrap };

struct border_policy {
  using policy_kind = kind::border;
  border_kind which;

  /// The distance after which an extended axis of `n` positions repeats, or 0 if it does not.
  [[nodiscard]] GUARDIV_HOST_INLINE constexpr std::int64_t period(std::int64_t n) const {
    if (which == border_kind::reflect) return 2 * n;
    if (which == border_kind::mirror) return n > 1 ? 2 * n - 2 : 1;
    return which == border_kind::wrap ? n : 0;
  }

  /// The position that stands in for position `i`, which may be outside.
  [[nodiscard]] GUARDIV_HOST_INLINE constexpr std::int64_t inside(std::int64_t i,
                                                                  std::int64_t n) const {
    const std::int64_t length = period(n);
    if (length == 0) return i < 0 ? 0 : i < n ? i : n - 1;
    const std::int64_t turn = (i % length + length) % length;
    return turn < n ? turn : length - turn - (which == border_kind::reflect ? 1 : 0);
  }
};

template <class F>
struct supported_kernel {
  double support;
  F weight;

  GUARDIV_HOST_INLINE double operator()(double x) const { return weight(x); }
};

struct box_weight {
  GUARDIV_HOST_INLINE double operator()(double x) const { return x > -0.5 && x <= 0.5 ? 1 : 0; }
};

struct triangle_weight {
  GUARDIV_HOST_INLINE double operator()(double x) const {
    return __builtin_fabs(x) < 1 ? 1 - __builtin_fabs(x) : 0;
  }
};

/// Keys' cubic with a = -0.5, as products so that its zeros are exact.
struct cubic_weight {
  GUARDIV_HOST_INLINE double operator()(double x) const {
    const double t = __builtin_fabs(x);
    if (t >= 1) return t < 2 ? (1 - t) * (t - 2) * (t - 2) / 2 : 0;
    // The other roots of 1.5 t³ - 2.5 t² + 1 are (1 ± √7) / 3.
    return 1.5 * (1 - t) * (1.2152504370215302 - t) * (t + 0.5485837703548635);
  }
};

struct lanczos3_weight {
  GUARDIV_HOST_INLINE double operator()(double x) const {
    if (x == 0) return 1;
    if (__builtin_fabs(x) >= 3 || x == __builtin_floor(x)) return 0;
    const double angle = 3.141592653589793 * x;
    return 3 * __builtin_sin(angle) * __builtin_sin(angle / 3) / (angle * angle);
  }
};

}  // namespace detail

/// Which weights are summed to normalize those of a position near an edge.
namespace taps {
/// Those that land inside the input, so a constant stays constant. The default.
inline constexpr detail::taps_policy<detail::taps_kind::in_bounds> in_bounds{};
/// All of them, so the edge fades as under zero padding.
inline constexpr detail::taps_policy<detail::taps_kind::whole> whole{};
/// None: the taps are used as they are given, over zero padding. This is for derivatives.
inline constexpr detail::taps_policy<detail::taps_kind::raw> raw{};
}  // namespace taps

/// How the input goes on past its edges, as SciPy's `ndimage` modes of these names have it.
namespace border {

/// d c b a | a b c d | d c b a
inline constexpr detail::border_policy reflect{detail::border_kind::reflect};
/// d c b | a b c d | c b a
inline constexpr detail::border_policy mirror{detail::border_kind::mirror};
/// a a a | a b c d | d d d
inline constexpr detail::border_policy nearest{detail::border_kind::nearest};
/// a b c d | a b c d | a b c d
inline constexpr detail::border_policy wrap{detail::border_kind::wrap};

}  // namespace border

/// A weight for each distance, which is 0 further out than its `support`, a member or member
/// function.
template <class K>
concept resampling_kernel = std::is_invocable_r_v<double, const K&, double> &&(
    requires(const K& k) { static_cast<double>(k.support); } ||
    requires(const K& k) { static_cast<double>(k.support()); });

namespace kernels {

inline constexpr detail::supported_kernel<detail::box_weight> box{0.5, {}};
inline constexpr detail::supported_kernel<detail::triangle_weight> triangle{1, {}};
inline constexpr detail::supported_kernel<detail::cubic_weight> cubic{2, {}};
inline constexpr detail::supported_kernel<detail::lanczos3_weight> lanczos3{3, {}};

/// Makes a kernel of any callable.
template <std::invocable<double> F>
[[nodiscard]] GUARDIV_HOST_INLINE constexpr detail::supported_kernel<F> with_support(double support,
                                                                                     F weight) {
  return {support, weight};
}

}  // namespace kernels
}  // namespace guardiv
