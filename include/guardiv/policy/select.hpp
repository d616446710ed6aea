#pragma once

#include <guardiv/core/config.hpp>

#include <concepts>
#include <type_traits>

// A policy without state. Device code needs its own copy to refer to.
#if defined(__CUDA_ARCH__)
#define GUARDIV_CONSTANT __device__ constexpr
#else
#define GUARDIV_CONSTANT inline constexpr
#endif

namespace guardiv {

namespace detail {
struct known_kind {};
}  // namespace detail

/// A policy says which kind it is with a member `using policy_kind = gd::kind::...`.
namespace kind {
struct guard : detail::known_kind {};
struct rounding : detail::known_kind {};
struct accumulation : detail::known_kind {};
struct result_shape : detail::known_kind {};
struct missing : detail::known_kind {};
struct total : detail::known_kind {};
struct freedom : detail::known_kind {};
struct reduction : detail::known_kind {};
struct taps : detail::known_kind {};
struct execution : detail::known_kind {};
struct mask : detail::known_kind {};
struct lengths : detail::known_kind {};
struct weights : detail::known_kind {};
struct levels : detail::known_kind {};
struct empty : detail::known_kind {};
struct epsilon : detail::known_kind {};
struct affine : detail::known_kind {};
struct border : detail::known_kind {};
}  // namespace kind

template <class P>
concept policy = requires {
  typename std::remove_cvref_t<P>::policy_kind;
};

template <class P, class Kind>
concept policy_of = policy<P> && std::same_as<typename std::remove_cvref_t<P>::policy_kind, Kind>;

namespace detail {

template <class Kind, class... Ps>
inline constexpr int count_of = (0 + ... + (policy_of<Ps, Kind> ? 1 : 0));

template <class Kind, class... Ps>
inline constexpr bool has = count_of<Kind, Ps...> > 0;

/// Says which policy does not apply.
template <class Kind>
GUARDIV_INLINE constexpr void refuse_kind() {
  static_assert(!std::same_as<Kind, kind::guard>, "guardiv: this function does not take a guard.");
  static_assert(!std::same_as<Kind, kind::rounding>,
                "guardiv: this function does not take a gd::rounding.");
  static_assert(!std::same_as<Kind, kind::accumulation>,
                "guardiv: this function does not take gd::accumulate_in or gd::exact.");
  static_assert(!std::same_as<Kind, kind::result_shape>,
                "guardiv: this function does not take gd::keep_dims.");
  static_assert(!std::same_as<Kind, kind::missing>,
                "guardiv: this function does not take gd::skip_nan.");
  static_assert(!std::same_as<Kind, kind::total>, "guardiv: this function does not take a gd::by.");
  static_assert(!std::same_as<Kind, kind::freedom>,
                "guardiv: this function does not take gd::ddof.");
  static_assert(!std::same_as<Kind, kind::reduction>,
                "guardiv: this function does not take a reduction.");
  static_assert(!std::same_as<Kind, kind::taps>,
                "guardiv: this function does not take a gd::taps.");
  static_assert(!std::same_as<Kind, kind::execution>,
                "guardiv: this function does not take threads.");
  static_assert(!std::same_as<Kind, kind::mask>, "guardiv: this function does not take gd::where.");
  static_assert(!std::same_as<Kind, kind::lengths>,
                "guardiv: this function does not take gd::lengths.");
  static_assert(!std::same_as<Kind, kind::weights>,
                "guardiv: this function does not take gd::weights.");
  static_assert(!std::same_as<Kind, kind::levels>,
                "guardiv: this function does not take gd::levels.");
  static_assert(!std::same_as<Kind, kind::empty>,
                "guardiv: this function does not take gd::if_empty.");
  static_assert(!std::same_as<Kind, kind::epsilon>,
                "guardiv: this function does not take gd::epsilon.");
  static_assert(!std::same_as<Kind, kind::affine>,
                "guardiv: this function does not take gd::affine.");
  static_assert(!std::same_as<Kind, kind::border>,
                "guardiv: this function does not take a gd::border.");
  static_assert(std::derived_from<Kind, known_kind>,
                "guardiv: a policy_kind must be one of gd::kind.");
}

/// The kinds of policy that a function takes.
template <class... Kinds>
struct accepts {
  template <class... Ps>
  GUARDIV_INLINE static constexpr void check() {
    (check_kind<typename std::remove_cvref_t<Ps>::policy_kind>(), ...);
    static_assert(((count_of<Kinds, Ps...> <= 1) && ...),
                  "guardiv: pass at most one policy of each kind.");
  }

 private:
  template <class Kind>
  GUARDIV_INLINE static constexpr void check_kind() {
    if constexpr (!(std::same_as<Kind, Kinds> || ...)) refuse_kind<Kind>();
  }
};

/// The policy of `Kind` in the list, or else `otherwise`.
template <class Kind, class Default>
GUARDIV_INLINE constexpr const Default& refer_to(const Default& otherwise) {
  return otherwise;
}

template <class Kind, class Default, class First, class... Rest>
GUARDIV_INLINE constexpr const auto& refer_to(const Default& otherwise, const First& first,
                                              const Rest&... rest) {
  if constexpr (policy_of<First, Kind>) {
    return first;
  } else {
    return refer_to<Kind>(otherwise, rest...);
  }
}

/// A copy of it.
template <class Kind, class Default, class... Ps>
GUARDIV_INLINE constexpr auto pick(const Default& otherwise, const Ps&... policies) {
  return refer_to<Kind>(otherwise, policies...);
}

}  // namespace detail
}  // namespace guardiv
