#pragma once

#include <guardiv/math/position.hpp>
#include <guardiv/ops/call_forms.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

/// The result of an empty output, if the policies give one.
template <element Out, class... Args>
default_result<Out> default_among(const char* function, const Args&... args) {
  const auto value = pick<kind::empty>(if_empty{0}, args...).value;
  if constexpr (integer<Out>) {
    if (!any_number(value).template exact_in<Out>())
      fail<std::invalid_argument>(function,
                                  "the value of if_empty is not exact in the integer result type");
  } else if (any_number(value).finite() && overflows_in<Out>(value)) {
    fail<std::invalid_argument>(function, "the value of if_empty overflows the result type");
  }
  return {function, convert<Out>(value)};
}

/// Unless the policies give a default, an output with nothing present is refused.
template <class... Args, class Call>
GUARDIV_HOST_INLINE void refuse_empty(Call& call) {
  if (!has<kind::empty, Args...> && element_count(call.shape()) == 0 && call.has_outputs())
    fail<shape_error>(call.function, "an axis of extent 0 has no extremum");
  call.least_count = has<kind::empty, Args...> ? 0 : 1;
  call.refuse = [](const char* function, std::int64_t output) {
    fail<std::invalid_argument>(
        function, "all elements of output ", output,
        Call::masked || has<kind::lengths, Args...> ? " are absent" : " are NaN");
  };
}

template <seek Sought, element In, element Out, class... Args>
GUARDIV_HOST_INLINE auto extremum_for(const char* function, const Args&... args) {
  constexpr bool given = has<kind::empty, Args...>;
  return extremum_program<ranked_t<In>, presence_for<In, Args...>, given,
                          extremum_output<Sought, Out, given>>{
      {default_among<Out>(function, args...)}};
}

template <seek Sought, class X, class... Args>
auto find_extremum(const char* function, const X& x, Args&... args) {
  auto call = reduction_call<given_t<X, Args...>, kind::missing, kind::empty>(function, x, args...);
  using In = typename decltype(call)::input;
  using Out = typename decltype(call)::output;
  refuse_empty<Args...>(call);
  call.run(extremum_for<Sought, In, Out>(function, args...));
  return call.result();
}

template <seek Sought, class X, class... Args>
auto find_position(const char* function, const X& x, Args&... args) {
  auto call = reduction_call<std::int64_t, kind::missing, kind::empty>(function, x, args...);
  using In = typename decltype(call)::input;
  using Out = typename decltype(call)::output;
  static_assert(integer<Out>, "guardiv: positions need an integer out.");
  refuse_empty<Args...>(call);
  const std::int64_t count = call.count();
  if (call.has_outputs() && count > 0 && !holds<Out>(count - 1))
    fail<std::invalid_argument>(function, "position ", count - 1,
                                " does not fit the elements of out");
  using T = std::conditional_t<converts_in_registers<In, float>, In, placed_t<In>>;
  using Key = int_like<placed_t<In>>;
  const auto run = [&]<class Index>(Index /*type*/) {
    call.run(position_program<T, Index, Sought, presence_for<In, Args...>, Out,
                              has<kind::empty, Args...>>{default_among<Out>(function, args...)});
  };
  holds<Key>(count) ? run(Key{}) : run(std::int64_t{});
  return call.result();
}

struct extremum_kernels {
  template <class T, seek Sought>
  using keys = ranking<T, Sought, false>;
  template <class T>
  using values = fold_kernels_of<extremum<T, presence::all, keys<T, seek::least>>,
                                 extremum<T, presence::all, keys<T, seek::greatest>>>;
  template <class T>
  using places =
      fold_kernels_of<placed_extremum<T, presence::all, keys<T, seek::least>, int_like<T>>,
                      placed_extremum<T, presence::all, keys<T, seek::greatest>, int_like<T>>>;
  using list = joined<for_integers<values>, for_floats<values>,
                      for_types<places, float, double, std::int32_t>>;
};

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

// These take the arguments of `sum`. NaN propagates unless skipped, -0 is below +0, and an output
// with nothing present throws `std::invalid_argument`, unless `gd::if_empty` gives it a value.

template <detail::array_or_formula X, class... Args>
auto amin(const X& x, Args&&... args) {
  return detail::find_extremum<detail::seek::least>("amin", x, args...);
}

template <detail::array_or_formula X, class... Args>
auto amax(const X& x, Args&&... args) {
  return detail::find_extremum<detail::seek::greatest>("amax", x, args...);
}

/// The position of the first NaN, or else of the first least element, counted in row-major order
/// over the reduced axes.
template <detail::array_or_formula X, class... Args>
auto argmin(const X& x, Args&&... args) {
  return detail::find_position<detail::seek::least>("argmin", x, args...);
}

template <detail::array_or_formula X, class... Args>
auto argmax(const X& x, Args&&... args) {
  return detail::find_position<detail::seek::greatest>("argmax", x, args...);
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
