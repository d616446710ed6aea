#pragma once

#include <guardiv/engine/source.hpp>
#include <guardiv/engine/workers.hpp>
#include <guardiv/kernel/accumulator.hpp>
#include <guardiv/plan/overlap.hpp>
#include <guardiv/policy/reduction.hpp>

// The three forms of a call along axes: to a value, to a new tensor, and into `out`. Each becomes
// the same checked `arguments`.

namespace guardiv::detail::inline GUARDIV_ABI {

struct fused_kernels;

struct call_arrays {
  const char* function;
  const strided& values;
  axis_set axes;
  /// It has all the axes of the values. For a reduction, the reduced ones have extent 1.
  strided result_array;
  /// Of bytes that are 0 or 1, or null.
  const strided* mask;
  workers threads;
  const fused_kernels* fused = nullptr;

  [[nodiscard]] bool has_outputs() const { return element_count(result_array.shape) > 0; }

  /// The number of elements of each output, if there is one.
  [[nodiscard]] std::int64_t count() const {
    std::int64_t n = 1;
    for (int i = 0; i < values.shape.size(); ++i) n *= contains(axes, i) ? values.shape[i] : 1;
    return n;
  }
};

template <element In, element Out>
struct arguments : call_arrays {
  using input = In;
  using output = Out;
};

/// What a function does to the axes that it is given.
enum class result_axes { dropped, kept, whole };

/// Checks `out`, and gives it the axes that a reduction dropped.
GUARDIV_NOINLINE inline void fit_output(const char* function, layout& out, const dims& shape,
                                        axis_set axes, result_axes rule) {
  if (rule == result_axes::whole) return check_output(function, out, shape);
  const bool kept = rule == result_axes::kept || out.shape.size() == shape.size();
  check_output(function, out, reduced_shape(shape, axes, kept));
  for (int i = 0; !kept && i < shape.size(); ++i) {
    if (contains(axes, i)) out = with_axis(out, i, 1, 0);
  }
}

/// The axes that `list` names, among those of the items: a vector's components are never reduced.
template <class X>
axis_set item_axes(const char* function, const X& x, const axes& list) {
  return resolve_axes(function, list.list(), shape_of(function, x));
}

template <class X>
inline constexpr bool has_vectors = components_of<item_t<const X>> != 0;

/// What the arguments of a call refer to. Its result is an item, a tensor, or a reference to the
/// caller's `out`.
template <class X, element In, class Mask, class Result>
struct call_storage {
  source<X, In> given;
  source<Mask, In, has_vectors<X>> given_mask;
  Result held;

  /// The mask, once it is known to fit; or null.
  const strided* mask_for([[maybe_unused]] const char* function) const {
    if constexpr (std::same_as<Mask, no_mask>) {
      return nullptr;
    } else {
      require_broadcast(function, given_mask.shape, given.shape);
      return &given_mask;
    }
  }
};

template <class X, element In, class Mask, class Result>
class call : call_storage<X, In, Mask, Result>, public arguments<In, element_t<Result>> {
 public:
  /// `make()` gives the result.
  template <class Make, class... Ps>
  call(const char* name, const X& x, axis_set set, result_axes rule, const Make& make,
       const Ps&... policies)
      : call_storage<X, In, Mask, Result>{{name, x}, {name, mask_among(policies...)}, make()},
        call::arguments{{name, this->given, set, operand_of(this->held), this->mask_for(name),
                         workers_for(policies...)}} {
    fit_output(name, this->result_array, this->values.shape, set, rule);
  }

  auto result() {
    if constexpr (!std::is_reference_v<Result>) return static_cast<Result&&>(this->held);
  }
};

/// The values and the mask of a call whose outputs have a shape of their own.
template <class X, element In, class... Ps>
struct given_arrays : call_storage<X, In, mask_t<Ps...>, no_mask>, call_arrays {
  given_arrays(const char* name, const X& x, const guardiv::axes& list, const Ps&... policies)
      : call_storage<X, In, mask_t<Ps...>, no_mask>{{name, x}, {name, mask_among(policies...)}, {}},
        call_arrays{name, this->given,          item_axes(name, x, list),
                    {},   this->mask_for(name), workers_for(policies...)} {}

  template <class Test>
  [[nodiscard]] bool any_array(const Test& test) const {
    return any_array_of(&values, test) || any_array_of(mask, test);
  }
};

/// Reads `x, [axes, [out,]] policies...` for a function that returns `Number`s and takes policies
/// of these `Kinds`. One that keeps the `Whole` shape is a row operation.
template <class Number, bool Whole, class... Kinds>
class call_reader {
 public:
  template <class X, policy... Ps>
  static auto read(const char* function, const X& x, const Ps&... policies) {
    const axis_set all = all_axes(function, x);
    if constexpr (rule<Ps...>() == result_axes::dropped) {
      using Item = item_of<Number, item_t<const X>>;
      return call<X, input_t<X, Ps...>, mask_t<Ps...>, Item>(
          function, x, all, rule<Ps...>(), [] { return Item{}; }, policies...);
    } else {
      return to_tensor(function, x, all, policies...);
    }
  }

  template <class X, policy... Ps>
  static auto read(const char* function, const X& x, const axes& list, const Ps&... policies) {
    return to_tensor(function, x, item_axes(function, x, list), policies...);
  }

  template <class X, array_like Out, policy... Ps>
  static auto read(const char* function, const X& x, const axes& list, Out& out,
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
  static axis_set all_axes(const char* function, const X& x) {
    static_assert(
        !Whole || !has_vectors<X>,
        "guardiv: for small vectors, pass gd::components(x) and gd::axes{-1} to work on each "
        "vector, or x and gd::axes{0} to work across the array.");
    return (axis_set{1} << shape_of(function, x).size()) - 1;
  }

  template <class X, class Out, policy... Ps>
  static auto to_out(const char* function, const X& x, axis_set set, Out& out,
                     const Ps&... policies) {
    require_like_items<const X, Out>();
    return call<X, input_t<X, Out, Ps...>, mask_t<Ps...>, Out&>(
        function, x, set, rule<Ps...>(), [&]() -> Out& { return out; }, policies...);
  }

  template <class... Ps>
  static constexpr auto rule() {
    accepts<kind::execution, kind::mask, Kinds...>::template check<Ps...>();
    return Whole                            ? result_axes::whole
           : has<kind::result_shape, Ps...> ? result_axes::kept
                                            : result_axes::dropped;
  }

  template <class X, policy... Ps>
  static auto to_tensor(const char* function, const X& x, axis_set set, const Ps&... policies) {
    using Result = tensor<item_of<Number, item_t<const X>>>;
    const auto make = [&] {
      return Result(for_overwrite{function}, reduced_shape(shape_of(function, x), Whole ? 0 : set,
                                                           rule<Ps...>() == result_axes::kept));
    };
    return call<X, input_t<X, Ps...>, mask_t<Ps...>, Result>(function, x, set, rule<Ps...>(), make,
                                                             policies...);
  }
};

template <class Reader, class... Args>
auto read_call(const char* function, Args&... args) {
  constexpr bool spelled_right = requires { Reader::read(function, args...); };
  static_assert(spelled_right,
                "guardiv: a reduction takes an array, then optionally gd::axes{...} and after them "
                "an out, then policies.");
  if constexpr (spelled_right) return Reader::read(function, args...);
}

template <class Number, class... Kinds, class... Args>
auto reduction_call(const char* function, Args&... args) {
  return read_call<call_reader<Number, false, kind::result_shape, Kinds...>>(function, args...);
}

template <class Number, class... Kinds, class... Args>
auto row_call(const char* function, Args&... args) {
  return read_call<call_reader<Number, true, Kinds...>>(function, args...);
}

/// `input_t`, but as the owner of an array names its numbers.
template <class X, class... Args>
using given_t = std::conditional_t<formula<X>, input_t<X, Args...>, number_t<const X>>;

/// The one axis of a function that takes no more, as a number or as `gd::axes`.
template <class Axis>
concept one_axis = std::integral<Axis> || std::same_as<Axis, axes>;

template <one_axis Axis>
axes single_axis(const char* function, const Axis& axis) {
  const axes list{axis};
  if (list.list().size() != 1) fail<shape_error>(function, "it takes one axis, not ", list.list());
  return list;
}

template <element In, class... Args>
inline constexpr presence presence_for = static_cast<presence>(
    (floating<In> && has<kind::missing, Args...> ? 1 : 0) + (has<kind::mask, Args...> ? 2 : 0));

}  // namespace guardiv::detail::inline GUARDIV_ABI
