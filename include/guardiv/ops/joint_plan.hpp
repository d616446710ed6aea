#pragma once

#include <guardiv/cpu/tuning.hpp>
#include <guardiv/math/totals.hpp>

// Chooses the sums of a call that share a pass.

namespace guardiv::detail::inline GUARDIV_ABI {

/// The sums in some steps or makers that can share a pass.
template <class X>
auto summands_in(const X& x) {
  if constexpr (requires { requires X::joins; }) {
    return bundled(x.as_summand());
  } else if constexpr (requires { x.elements; }) {
    return join(summands_in(x.elements), summands_in(x.mask));
  } else if constexpr (requires { x.maker; }) {
    return summands_in(x.maker);
  } else if constexpr (requires { x.makers; }) {
    return summands_in(x.makers);
  } else if constexpr (requires { X::count; }) {
    return unpack(x, [](const auto&... parts) { return join(bundle<>{}, summands_in(parts)...); });
  } else {
    return bundle<>{};
  }
}

/// Those of some sums that the registers hold together, with room for so many sums and arrays.
template <int Sums, int Arrays>
auto fitting() {
  return bundle<>{};
}
template <int Sums, int Arrays, class First, class... Rest>
auto fitting(const First& first, const Rest&... rest) {
  constexpr int left = Arrays - First::inputs::count;
  if constexpr (Sums > 0 && left >= 0)
    return join(bundled(first), fitting<Sums - 1, left>(rest...));
  if constexpr (Sums == 0 || left < 0) return fitting<Sums, Arrays>(rest...);
}

/// The steps, after one that takes such sums, if there are several.
template <std::floating_point C, class Steps>
auto with_joint_step(const Steps& steps) {
  const auto sums = unpack(
      summands_in(steps), [](const auto&... all) { return fitting<3, most_fused_arrays>(all...); });
  return unpack(sums, [&]<class... Summands>(const Summands&... all) {
    if constexpr (sizeof...(all) < 2) {
      return steps;
    } else {
      return join(bundled(joint_step<C, Summands...>{{{}, sums}, (all.is_twin || ...)}), steps);
    }
  });
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
