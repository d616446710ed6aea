#pragma once

#include <guardiv/cpu/tuning.hpp>
#include <guardiv/math/steps.hpp>

// Chooses the sums of a call that share a pass.

namespace guardiv::detail::inline GUARDIV_ABI {

/// The sums in some steps or makers that can share a pass.
template <class X>
auto summands_in(const X& x) {
  if constexpr (requires { requires X::joins; }) {
    return bundled(x.as_summand());
  } else if constexpr (requires { x.mask; }) {
    return join(summands_in(x.elements), summands_in(x.mask));
  } else if constexpr (requires { x.elements; }) {
    return summands_in(x.elements);
  } else if constexpr (requires { x.makers; }) {
    return summands_in(x.makers);
  } else if constexpr (requires { x.a; }) {
    return join(summands_in(x.a), summands_in(x.b), summands_in(x.c));
  } else if constexpr (requires { x.first; }) {
    return join(summands_in(x.first), summands_in(x.second));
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

template <class A, class B>
concept like_formulas = std::same_as<decltype(A::map.map), decltype(B::map.map)>;

/// Leaves out each sum whose formula has the type of an earlier one. As a rule it is that total
/// again, which is known only once the call runs, and would then part all the sums.
inline auto unlike() { return bundle<>{}; }
template <class First, class... Rest>
auto unlike(const First& first, const Rest&... rest) {
  [[maybe_unused]] const auto unless_like = []<class Other>(const Other& other) {
    if constexpr (like_formulas<First, Other>) return bundle<>{};
    if constexpr (!like_formulas<First, Other>) return bundled(other);
  };
  return join(bundled(first), unpack(join(bundle<>{}, unless_like(rest)...),
                                     [](const auto&... others) { return unlike(others...); }));
}

/// Whether the second half of the arrays with these numbers are the first again.
template <class... Numbers>
bool names_twice(const strided* const* arrays, types<Numbers...> /*chosen*/) {
  const strided* const chosen[] = {arrays[Numbers::value]...};
  return repeats_first_half(chosen);
}

/// The step that takes such sums of some others, if there are several. `arrays` are those of the
/// program's inputs.
template <std::floating_point C, class Steps>
auto joint_step_for(const Steps& steps, const strided* const* arrays) {
  const auto fit = [](const auto&... all) {
    return fitting<most_light_fields, most_fused_arrays>(all...);
  };
  const auto sums = unpack(summands_in(steps), [&](const auto&... all) {
    if constexpr (decltype(unlike(all...))::count > 1) return unpack(unlike(all...), fit);
    if constexpr (decltype(unlike(all...))::count <= 1) return fit(all...);
  });
  return unpack(sums, [&]<class... Summands>(const Summands&... /*all*/) {
    if constexpr (sizeof...(Summands) < 2) return no_part{};
    if constexpr (sizeof...(Summands) >= 2) {
      using Numbers = joined<typename Summands::array_numbers...>;
      return joint_step<C, Summands...>{{{}, sums}, names_twice(arrays, Numbers{})};
    }
  });
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
