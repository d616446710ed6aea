#pragma once

#include <guardiv/engine/reduce.hpp>
#include <guardiv/kernel/position.hpp>
#include <guardiv/scalar/exact_integer.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

/// Finds an extremum of `In`, or its position. An output with nothing present is refused, unless it
/// `HasDefault`.
template <element In, element Out, seek Sought, bool Position, presence P, bool HasDefault = false>
struct extremum_reduction {
  // Positions are sought among elements that are staged to at least 32 bits.
  using T = std::conditional_t<(Position && sizeof(In) < 4) || (floating<In> && sizeof(In) == 1),
                               std::conditional_t<floating<In>, float, std::int32_t>, In>;
  using keys = ranking<T, Sought, drops_nan(P)>;

  using accumulator = std::conditional_t<
      !Position, extremum<keys, mask_of(P)>,
      std::conditional_t<has_mask(P), unmasked_position<keys>, extremum_position<keys>>>;
  using table = counted_table<accumulator>;
  static constexpr std::int64_t bytes_per_output =
      sizeof(state_of<accumulator>) + (has_mask(P) ? 8 : 0) + sizeof(Out);

  const char* function;
  Out if_empty = {};

  static table summarize(group& g) { return accumulate_counted<P, In>(g, accumulator{}); }

  static bool is_empty(const typename table::entry& s) {
    return s.count == 0 ||
           (drops_nan(P) && keys::is_nan_key(static_cast<typename keys::type>(s[0])));
  }

  [[nodiscard]] Out finish(const typename table::entry& s, const elements& /*all*/) const {
    if (HasDefault && is_empty(s)) return if_empty;
    if constexpr (Position) {
      return static_cast<Out>(bit_cast<double>(s[1]));
    } else if constexpr (integer<In> && !std::same_as<In, Out>) {
      return exact_integer(int128{keys::value(s[0])}).template as<Out>(function);
    } else {
      return convert<Out>(keys::value(s[0]));
    }
  }

  static bool finish_all(const table& all, const group& g) {
    if constexpr (std::same_as<T, Out> && !Position && !HasDefault) {
      using Bits = typename keys::type;
      g.store_lanes<Bits, Bits>([found = all.table.field(0)]<class V>(std::int64_t i, V)
                                    GUARDIV_ALWAYS { return keys::bits(lanes_in<V>(found, i)); },
                                g.out());
      return true;
    }
    return false;
  }

  static bool refuses(const typename table::entry& s,
                      const elements& /*all*/) requires(drops_some(P) && !HasDefault) {
    return is_empty(s);
  }

  static void refuse(const char* name, std::int64_t output) {
    fail<std::invalid_argument>(name, "all elements of output ", output,
                                has_mask(P) ? " are absent" : " are NaN");
  }
};

/// The result of an empty output, if the policies give one.
template <element Out, class... Args>
Out default_among(const char* function, const Args&... args) {
  const auto value = pick<kind::empty>(if_empty{0}, args...).value;
  if constexpr (integer<Out>) {
    if (!any_number(value).template exact_in<Out>())
      fail<std::invalid_argument>(function,
                                  "the value of if_empty is not exact in the integer result type");
  } else if (any_number(value).finite() && overflows_in<Out>(value)) {
    fail<std::invalid_argument>(function, "the value of if_empty overflows the result type");
  }
  return convert<Out>(value);
}

template <seek Sought, bool Position, class X, class... Args>
auto find_extremum(const char* function, const X& x, Args&... args) {
  auto call = reduction_call<std::conditional_t<Position, std::int64_t, given_t<X, Args...>>,
                             kind::missing, kind::empty>(function, x, args...);
  using In = typename decltype(call)::input;
  using Out = typename decltype(call)::output;
  static_assert(!Position || integer<Out>, "guardiv: positions need an integer out.");
  constexpr bool has_default = has<kind::empty, Args...>;
  if (!has_default && call.has_outputs() && call.count() == 0)
    fail<shape_error>(function, "an axis of extent 0 has no extremum");
  if constexpr (Position && integer<Out>) {
    if (call.has_outputs() && call.count() > 0 && !holds<Out>(call.count() - 1))
      fail<std::invalid_argument>(function, "position ", call.count() - 1,
                                  " does not fit the elements of out");
  }
  run_reduction(
      extremum_reduction<In, Out, Sought, Position, presence_for<In, Args...>, has_default>{
          function, default_among<Out>(function, args...)},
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
// with nothing present throws `std::invalid_argument`, unless `gd::if_empty` gives it a value.

template <detail::array_or_formula X, class... Args>
auto amin(const X& x, Args&&... args) {
  return detail::find_extremum<detail::seek::least, false>("amin", x, args...);
}

template <detail::array_or_formula X, class... Args>
auto amax(const X& x, Args&&... args) {
  return detail::find_extremum<detail::seek::greatest, false>("amax", x, args...);
}

/// The position of the first NaN, or else of the first least element, counted in row-major order
/// over the reduced axes.
template <detail::array_or_formula X, class... Args>
auto argmin(const X& x, Args&&... args) {
  return detail::find_extremum<detail::seek::least, true>("argmin", x, args...);
}

template <detail::array_or_formula X, class... Args>
auto argmax(const X& x, Args&&... args) {
  return detail::find_extremum<detail::seek::greatest, true>("argmax", x, args...);
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
