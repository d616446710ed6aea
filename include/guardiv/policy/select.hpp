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

/// A policy says which kind it is with a member `using policy_kind = gd::kind::...`.
namespace kind {
struct guard {};
struct rounding {};
struct accumulation {};
struct result_shape {};
struct missing {};
struct total {};
struct freedom {};
struct reduction {};
struct taps {};
struct execution {};
struct mask {};
struct empty {};
struct epsilon {};
struct affine {};
struct border {};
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

/// The kinds of policy that a function takes.
template <class... Kinds>
struct accepts {
  template <class... Ps>
  GUARDIV_INLINE static constexpr void check() {
    static_assert((0 + ... + count_of<Kinds, Ps...>) == sizeof...(Ps),
                  "guardiv: one of these policies does not apply to this function.");
    static_assert(((count_of<Kinds, Ps...> <= 1) && ...),
                  "guardiv: pass at most one policy of each kind.");
  }
};

/// The policy of `Kind` in the list, or else `otherwise`.
template <class Kind, class Default>
GUARDIV_INLINE constexpr Default pick(const Default& otherwise) {
  return otherwise;
}

template <class Kind, class Default, class First, class... Rest>
GUARDIV_INLINE constexpr auto pick(const Default& otherwise, const First& first,
                                   const Rest&... rest) {
  if constexpr (policy_of<First, Kind>) {
    return first;
  } else {
    return pick<Kind>(otherwise, rest...);
  }
}

}  // namespace detail
}  // namespace guardiv
