#pragma once

#include <guardiv/ops/call.hpp>

// The three forms of a call along axes: to a value, to a new tensor, and into `out`.

namespace guardiv::detail::inline GUARDIV_ABI {

/// The axes that `list` names, among those of the items: a vector's components are never reduced.
template <class X>
GUARDIV_HOST_INLINE axis_set item_axes(const char* function, const X& x, const axes& list) {
  const int rank = rank_of(function, x);
  const dims& given = list.list();
  if (given.size() == 1 && given[0] >= -rank && given[0] < rank)
    return axis_set{1} << (given[0] < 0 ? given[0] + rank : given[0]);
  return resolve_axes(function, given, shape_of(function, x));
}

/// The one axis of a function that takes no more, as a number or as `gd::axes`.
template <class Axis>
concept one_axis = std::integral<Axis> || std::same_as<Axis, axes>;

template <one_axis Axis>
axes single_axis(const char* function, const Axis& axis) {
  const axes list{axis};
  if (list.list().size() != 1) fail<shape_error>(function, "it takes one axis, not ", list.list());
  return list;
}

/// The arguments of a call whose outputs have a shape of their own.
template <element In, class X, class... Ps>
auto call_without_result(const char* function, const X& x, const axes& list,
                         const Ps&... policies) {
  return call<X, In, mask_t<Ps...>, int>(
      function, x, item_axes(function, x, list), result_axes::kept, [] { return 0; }, policies...);
}

/// Reads `x, [axes, [out,]] policies...` for a function that returns `Number`s and takes policies
/// of these `Kinds`. One that keeps the `Whole` shape is a row operation.
template <class Number, bool Whole, class... Kinds>
class call_reader {
 public:
  template <class X, policy... Ps>
  GUARDIV_HOST_INLINE static auto read(const char* function, const X& x, const Ps&... policies) {
    const axis_set all = all_axes(function, x);
    if constexpr (rule<Ps...>() == result_axes::dropped) {
      using Item = item_of<Number, item_t<const X>>;
      return call<X, input_t<X, Ps...>, mask_t<Ps...>, Item, runner_t<Ps...>,
                  has<kind::lengths, Ps...>>(
          function, x, all, rule<Ps...>(), [] { return Item{}; }, policies...);
    } else {
      return to_tensor(function, x, all, policies...);
    }
  }

  template <class X, policy... Ps>
  GUARDIV_HOST_INLINE static auto read(const char* function, const X& x, const axes& list,
                                       const Ps&... policies) {
    return to_tensor(function, x, item_axes(function, x, list), policies...);
  }

  template <class X, array_like Out, policy... Ps>
  GUARDIV_HOST_INLINE static auto read(const char* function, const X& x, const axes& list, Out& out,
                                       const Ps&... policies) {
    return to_out(function, x, item_axes(function, x, list), out, policies...);
  }

  /// A row operation's `out` needs no axes before it.
  template <class X, array_like Out, policy... Ps>
  requires Whole static auto read(const char* function, const X& x, Out& out,
                                  const Ps&... policies) {
    return to_out(function, x, all_axes(function, x), out, policies...);
  }

 private:
  template <class X>
  GUARDIV_HOST_INLINE static axis_set all_axes(const char* function, const X& x) {
    static_assert(
        !Whole || !has_vectors<X>,
        "guardiv: for small vectors, pass gd::components(x) and gd::axes{-1} to work on each "
        "vector, or x and gd::axes{0} to work across the array.");
    return (axis_set{1} << rank_of(function, x)) - 1;
  }

  template <class X, class Out, policy... Ps>
  GUARDIV_HOST_INLINE static auto to_out(const char* function, const X& x, axis_set set, Out& out,
                                         const Ps&... policies) {
    require_like_items<const X, Out>();
    return call<X, input_t<X, Out, Ps...>, mask_t<Ps...>, Out&, runner_t<Ps...>,
                has<kind::lengths, Ps...>>(
        function, x, set, rule<Ps...>(), [&]() -> Out& { return out; }, policies...);
  }

  template <class... Ps>
  static constexpr auto rule() {
    accepts<kind::execution, kind::mask, kind::lengths, Kinds...>::template check<Ps...>();
    return Whole                            ? result_axes::whole
           : has<kind::result_shape, Ps...> ? result_axes::kept
                                            : result_axes::dropped;
  }

  template <class X, policy... Ps>
  GUARDIV_HOST_INLINE static auto to_tensor(const char* function, const X& x, axis_set set,
                                            const Ps&... policies) {
    require_host_result<Ps...>();
    using Result = tensor<item_of<Number, item_t<const X>>>;
    const auto make = [&] {
      return Result(for_overwrite{function}, reduced_shape(shape_of(function, x), Whole ? 0 : set,
                                                           rule<Ps...>() == result_axes::kept));
    };
    return call<X, input_t<X, Ps...>, mask_t<Ps...>, Result, runner_t<Ps...>,
                has<kind::lengths, Ps...>>(function, x, set, rule<Ps...>(), make, policies...);
  }
};

template <class Reader, class... Args>
GUARDIV_HOST_INLINE auto read_call(const char* function, Args&... args) {
  constexpr bool spelled_right = requires { Reader::read(function, args...); };
  static_assert(spelled_right,
                "guardiv: a reduction takes an array, then optionally gd::axes{...} and after them "
                "an out, then policies.");
  if constexpr (spelled_right) return Reader::read(function, args...);
}

template <class Number, class... Kinds, class... Args>
GUARDIV_HOST_INLINE auto reduction_call(const char* function, Args&... args) {
  return read_call<call_reader<Number, false, kind::result_shape, Kinds...>>(function, args...);
}

template <class Number, class... Kinds, class... Args>
GUARDIV_HOST_INLINE auto row_call(const char* function, Args&... args) {
  return read_call<call_reader<Number, true, Kinds...>>(function, args...);
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
