#pragma once

#include <guardiv/cpu/engine.hpp>

// Whatever a call along axes is given to read, as sources.

namespace guardiv::detail::inline GUARDIV_ABI {

/// Whether kernels convert these elements to `C` themselves. With no instruction for that, or with
/// no such kernel to dispatch to, staging them once is quicker.
template <element In, std::floating_point C>
inline constexpr bool converts_in_registers =
    !GUARDIV_DISPATCHES &&
    (integer<In> || (has_half_instructions && sizeof(In) == 2 && sizeof(C) == 4));

/// The type that a program in `C` reads elements of `In` in. If it maps, they become `Out`. Short
/// and long integers have sums of their own.
template <element In, std::floating_point C, element Out = In>
using read_t =
    std::conditional_t<long_integer<In> || ((short_integer<In> ||
                                             converts_in_registers<In, C>)&&std::same_as<In, Out>),
                       In, C>;

struct no_mask {};

/// An array whose numbers are `T`. If `Vectors`, it goes with an array of small vectors, and so
/// gains their last axis.
template <class X, element T, bool Vectors = false>
struct argument {
  using number = T;
  using first_stored = T;
  static constexpr int leaves = 0;
  static constexpr bool components = Vectors || components_of<item_t<const X>> != 0;

  GUARDIV_HOST_INLINE argument(const char* /*function*/, const X& x)
      : array(numbers_of<components>(x)) {}

  /// A formula puts its leaves at `next`.
  template <class Form>
  GUARDIV_HOST_INLINE source read(source*& /*next*/) const {
    return source_of(array, read_as<held_t<Form>, T>);
  }

  GUARDIV_HOST_INLINE const strided** list_arrays(const strided** next) const {
    *next = &array;
    return next + 1;
  }

  decltype(numbers_of<components>(std::declval<const X&>())) array;
};

template <element T, bool Vectors>
struct argument<no_mask, T, Vectors> {
  static constexpr int leaves = 0;
  GUARDIV_HOST_INLINE argument(const char* /*function*/, no_mask /*x*/) {}
};

template <class X, element T>
struct lanes_of_argument {
  using type = T;
};
template <condition X, element T>
struct lanes_of_argument<X, T> {
  using type = condition_compute_t<X>;
};

/// Sets `leader` to the first of one or more arrays that has their whole shape, and says which it
/// is. With none, that is `count`, and the leader is row-major and has no memory.
GUARDIV_NOINLINE inline int find_leader(const char* function, const strided* arrays, int count,
                                        std::int64_t element_size, strided& leader) {
  int k = 1;
  while (k < count && broadcasts_to(arrays[k].shape, arrays->shape)) ++k;
  if (k == count) return leader = *arrays, 0;
  const dims shape = broadcast_shapes(function, arrays, static_cast<std::size_t>(count));
  while (k < count && !(arrays[k].shape == shape)) ++k;
  leader = k < count ? arrays[k]
                     : strided{row_major(function, shape, element_size), nullptr, element_size};
  return k;
}

/// A formula that is computed in `T`, or a condition, which keeps its own compute type. It refers
/// to that and to itself, and so stays where it is made.
template <bool IsCondition, class Node, class... Views, element T, bool Vectors>
struct argument<expression<IsCondition, Node, Views...>, T, Vectors> {
  using X = expression<IsCondition, Node, Views...>;
  using M = formula_map<X, typename lanes_of_argument<X, T>::type>;
  using number = T;
  using first_stored = nth<0, types<typename Views::value_type...>>;
  static constexpr int count = sizeof...(Views);
  /// A `lazy_long_array` that is read as integers has none.
  static constexpr int leaves = !IsCondition && integer<T> ? 0 : count;
  static_assert(
      count <= most_formula_arrays,
      "guardiv: a formula in a reduction has at most 16 arrays, so evaluate a part of it first.");

  /// Its loops follow its first array with the whole shape, or else are row-major.
  argument(const char* function, const X& x)
      : map{x.node.template bind<typename M::compute>()}, arrays(x.arrays), node(x.node) {
    if constexpr (Vectors) {
      for (int k = 0; k < count; ++k) {
        const strided& given = x.arrays[k];
        with_components_[k] = {with_axis(given, given.shape.size(), 1, 1), given.data,
                               given.element_size};
      }
      // An error is to name the shapes that were given.
      static_cast<void>(shape_of(function, x));
      arrays = with_components_;
    }
    leading = find_leader(function, arrays, count, sizeof(T), array);
  }
  argument(const argument&) = delete;
  argument& operator=(const argument&) = delete;
  ~argument() = default;

  template <class Form>
  source read(source*& next) const {
    if constexpr (leaves == 0) {
      return source_of(array, read_as<held_t<Form>, T>);
    } else {
      made_ = recipe_of(map);
      const source* const first = next;
      const strided* x = arrays;
      ((*next++ = source_of(*x++, read_as<typename Views::value_type>)), ...);
      return {{}, &read_as<held_t<Form>, T>, &array, &made_, first};
    }
  }

  const strided** list_arrays(const strided** next) const {
    for (int k = 0; k < count; ++k) *next++ = arrays + k;
    return next;
  }

  strided array;
  M map;
  const strided* arrays;
  /// The tree as it was given.
  const Node& node;
  /// Which of its arrays `array` is, or else `count`.
  int leading;

 private:
  /// Made only for the processor.
  mutable recipe made_;
  std::conditional_t<Vectors, strided[count], no_mask> with_components_;
};

/// One array of a formula, as an argument of its own.
template <element T>
struct array_argument {
  using number = T;
  static constexpr int leaves = 0;
  const strided& array;

  template <class Form>
  GUARDIV_HOST_INLINE source read(source*& /*next*/) const {
    return source_of(array, read_as<T>);
  }

  const strided** list_arrays(const strided** next) const {
    *next = &array;
    return next + 1;
  }
};

/// An input that no program reads. The loops follow its array, as they would the argument that it
/// stands for. That is in memory if it can be, since it then needs no staging.
template <element Stored>
struct leader_argument {
  using first_stored = Stored;
  static constexpr int leaves = 0;
  const strided& array;
  const storage* how;

  template <class Form>
  GUARDIV_HOST_INLINE source read(source*& /*next*/) const {
    return source_of(array, *how);
  }
};

template <class X, element T, bool Vectors>
auto leader_of(const argument<X, T, Vectors>& x) {
  return leader_argument<T>{x.array, &read_as<T>};
}
template <class Node, class... Views, element T, bool Vectors>
auto leader_of(const argument<expression<false, Node, Views...>, T, Vectors>& x) {
  const storage* const ways[] = {&read_as<typename Views::value_type>..., &as_unread};
  return leader_argument<nth<0, types<typename Views::value_type...>>>{x.array, ways[x.leading]};
}

/// The sources of a job: the `inputs` in the forms that `Forms` starts with, and then `Outputs`
/// outputs.
template <int Outputs, class... Inputs>
struct job_arrays {
  static constexpr int inputs = sizeof...(Inputs);
  static constexpr int count = inputs + Outputs + (0 + ... + Inputs::leaves);

  template <class Forms>
  GUARDIV_HOST_INLINE job_arrays(Forms /*forms*/, const Inputs&... given) {
    source* next = all + inputs + Outputs;
    [&]<int... K>(std::integer_sequence<int, K...>) GUARDIV_ALWAYS {
      ((all[K] = given.template read<nth<K, Forms>>(next)), ...);
    }
    (std::make_integer_sequence<int, inputs>{});
  }

  // Nothing is cleared, since all that is read is set.
  union {
    source all[count + 2];
  };
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
