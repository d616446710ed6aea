#pragma once

#include <guardiv/engine/reduce.hpp>
#include <guardiv/kernel/position.hpp>
#include <guardiv/scalar/exact_integer.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

/// Finds an extremum of `In`, or its position.
template <element In, element Out, seek Sought, bool Position, bool SkipNan>
struct extremum_reduction {
  // Positions are sought among elements that are staged to at least 32 bits.
  using T = std::conditional_t<Position && sizeof(In) < 4,
                               std::conditional_t<floating<In>, float, std::int32_t>, In>;
  using keys = ranking<T, Sought, SkipNan>;
  using accumulator = std::conditional_t<Position, extremum_position<keys>, extremum<keys>>;

  const char* function;

  [[nodiscard]] Out finish(const state_of<accumulator>& s, const elements& /*all*/) const {
    if constexpr (Position) {
      return static_cast<Out>(bit_cast<double>(s[1]));
    } else if constexpr (integer<In> && !std::same_as<In, Out>) {
      return exact_integer(int128{keys::value(s[0])}).template as<Out>(function);
    } else {
      return convert<Out>(keys::value(s[0]));
    }
  }

  static bool refuses(const state_of<accumulator>& s, const elements& /*all*/) requires SkipNan {
    return keys::is_nan_key(static_cast<typename keys::type>(s[0]));
  }

  static void refuse(const char* name, std::int64_t output) {
    fail<std::invalid_argument>(name, "all elements of output ", output, " are NaN");
  }
};

template <seek Sought, bool Position, class X, class... Args>
auto find_extremum(const char* function, const X& x, Args&... args) {
  auto call = reduction_call<std::conditional_t<Position, std::int64_t, given_t<X>>, kind::missing>(
      function, x, args...);
  using In = element_t<const X>;
  using Out = typename decltype(call)::output;
  static_assert(!Position || integer<Out>, "guardiv: positions need an integer out.");
  if (call.has_outputs() && call.count() == 0)
    fail<shape_error>(function, "an axis of extent 0 has no extremum");
  if constexpr (Position && integer<Out>) {
    if (call.has_outputs() && !holds<Out>(call.count() - 1))
      fail<std::invalid_argument>(function, "position ", call.count() - 1,
                                  " does not fit the elements of out");
  }
  run_reduction(extremum_reduction<In, Out, Sought, Position, skips_nan<In, Args...>>{function},
                call);
  return call.result();
}

struct extremum_kernels {
  template <class T>
  using values = accumulator_kernels<extremum<ranking<T, seek::least, false>>,
                                     extremum<ranking<T, seek::greatest, false>>>;
  template <class T>
  using positions = accumulator_kernels<extremum_position<ranking<T, seek::least, false>>,
                                        extremum_position<ranking<T, seek::greatest, false>>>;

  using list = joined<for_integers<values>, for_floats<values>,
                      for_types<positions, float, double, std::int32_t>>;
};

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

// These take the arguments of `sum`. NaN propagates unless skipped, -0 is below +0, and an output
// with no elements throws `std::invalid_argument`.

template <array_like X, class... Args>
auto amin(const X& x, Args&&... args) {
  return detail::find_extremum<detail::seek::least, false>("amin", x, args...);
}

template <array_like X, class... Args>
auto amax(const X& x, Args&&... args) {
  return detail::find_extremum<detail::seek::greatest, false>("amax", x, args...);
}

/// The position of the first NaN, or else of the first least element, counted in row-major order
/// over the reduced axes.
template <array_like X, class... Args>
auto argmin(const X& x, Args&&... args) {
  return detail::find_extremum<detail::seek::least, true>("argmin", x, args...);
}

template <array_like X, class... Args>
auto argmax(const X& x, Args&&... args) {
  return detail::find_extremum<detail::seek::greatest, true>("argmax", x, args...);
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
