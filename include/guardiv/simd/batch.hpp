#pragma once

#include <guardiv/scalar/divide.hpp>
#include <guardiv/simd/arithmetic.hpp>

// Guarded division of xsimd batches, for users' own kernels.

#if GUARDIV_SIMD

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

template <class Batch, class X>
GUARDIV_HOST_INLINE Batch as_batch(const X& x) {
  if constexpr (element<X>) {
    return Batch(to_compute<typename Batch::value_type>(x));
  } else {
    return x;
  }
}

/// Whether the packs of simd/pack.hpp can hold this architecture's registers. SVE's are of another
/// kind.
template <class Arch>
concept packable = (GUARDIV_SIMD_X86 != 0) || std::derived_from<Arch, xsimd::neon>;

template <class T, class Arch, class A, class B, policy... Ps>
GUARDIV_HOST_INLINE xsimd::batch<T, Arch> divide_batch(const char* function, const A& a, const B& b,
                                                       const Ps&... policies) {
  using batch = xsimd::batch<T, Arch>;
  const batch top = as_batch<batch>(a);
  const batch bottom = as_batch<batch>(b);
  if constexpr (floating<T> && packable<Arch>) {
    using V = single<T, Arch>;
    division_policies::check<Ps...>();
    const auto g = guard_for<T>(policies...);
    const V d{V::from_batch(bottom)};
    bool refused = false;
    if constexpr (std::derived_from<decltype(g), checked>) {
      refused = any_lane(!exceeds(d, bind_epsilon<T, T>(g)));
    }
    if (!refused)
      return V::to_batch(bind_division<T, T, T>(policies...)(V{V::from_batch(top)}, d).parts[0]);
  }
  using types = promotion<side<T, false>, side<T, false>>;
  T lanes[2][batch::size];
  top.store_unaligned(lanes[0]);
  bottom.store_unaligned(lanes[1]);
  for (int i = 0; i < int{batch::size}; ++i)
    lanes[0][i] = divide_one<types>(function, lanes[0][i], lanes[1][i], i, policies...);
  return batch::load_unaligned(lanes[0]);
}

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// Each lane as the scalar `divide` gives it. Under `checked`, the error's index is the lane.
template <element T, class Arch, class B, policy... Ps>
requires element<B> || std::same_as<B, xsimd::batch<T, Arch>>
[[nodiscard]] GUARDIV_HOST_INLINE xsimd::batch<T, Arch> divide(const xsimd::batch<T, Arch>& a,
                                                               const B& b, const Ps&... policies) {
  static_assert(detail::floating<T> || !detail::floating<B>,
                "guardiv: an integer batch cannot hold a floating quotient.");
  return detail::divide_batch<T, Arch>("divide", a, b, policies...);
}

template <element A, element T, class Arch, policy... Ps>
[[nodiscard]] GUARDIV_HOST_INLINE xsimd::batch<T, Arch> divide(A a, const xsimd::batch<T, Arch>& b,
                                                               const Ps&... policies) {
  static_assert(detail::floating<T> || !detail::floating<A>,
                "guardiv: an integer batch cannot hold a floating quotient.");
  return detail::divide_batch<T, Arch>("divide", a, b, policies...);
}

template <element T, class Arch, policy... Ps>
[[nodiscard]] GUARDIV_HOST_INLINE xsimd::batch<T, Arch> reciprocal(const xsimd::batch<T, Arch>& b,
                                                                   const Ps&... policies) {
  return detail::divide_batch<T, Arch>("reciprocal", 1, b, policies...);
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv

#endif
