#pragma once

#include <guardiv/math/description.hpp>
#include <guardiv/plan/order.hpp>

// What one pass over the elements must say, and what it is given.

namespace guardiv::detail::inline GUARDIV_ABI {

/// What an accumulator need not say.
struct accumulator_defaults {
  static constexpr int fields = 1;
  /// Whether the order of its elements can change a bit. Then they come as plan/order.hpp says.
  static constexpr bool ordered = false;
  /// Otherwise, the most elements of one lane that a step takes.
  static constexpr int depth = 128;
  /// Whether it asks a block for the positions of its elements.
  static constexpr bool uses_positions = false;
  /// Whether it is its own total, and may take an element twice. A block may then start from the
  /// total so far.
  static constexpr bool idempotent = false;
};

/// Which elements count.
enum class presence { all, numbers, unmasked, unmasked_numbers };

GUARDIV_INLINE constexpr bool drops_nan(presence p) { return (static_cast<int>(p) & 1) != 0; }
GUARDIV_INLINE constexpr bool has_mask(presence p) { return p >= presence::unmasked; }
GUARDIV_INLINE constexpr bool drops_some(presence p) { return p != presence::all; }
GUARDIV_INLINE constexpr presence mask_of(presence p) {
  return has_mask(p) ? presence::unmasked : presence::all;
}

template <presence P, class... Forms>
using inputs_under = std::conditional_t<has_mask(P), types<Forms..., mask_input>, types<Forms...>>;

/// The positions of a block's elements in their output: in row-major order over the reduced axes.
struct spaced_positions {
  std::int64_t first;
  /// From one element of a lane to its next, and from one lane to the next.
  std::int64_t step = 0;
  std::int64_t per_lane = 0;

  /// That of element i of the first lane.
  GUARDIV_MATH std::int64_t operator[](int i) const { return first + i * step; }
};

/// Some elements of each of the `Inputs`, for each lane of `V`: a tree of `Leaves`, or if that is
/// 0, a list of `count`. The executor's `load(number, lanes, i)` gives element i of an input.
template <class V, class Inputs, int Leaves, class Load, class Positions = spaced_positions>
struct block {
  using lanes = V;
  using held = held_t<nth<0, Inputs>>;

  static constexpr int leaves = Leaves;
  static constexpr bool masked = is_mask<nth<Inputs::count - 1, Inputs>>;

  Load load;
  int count;
  /// They rise within a block, but blocks may come in any order.
  Positions positions{};

  template <int K, class As = V>
  [[nodiscard]] GUARDIV_MATH As input(int i) const {
    return load(constant<K>{}, static_cast<As*>(nullptr), i);
  }
  template <class As = V>
  [[nodiscard]] GUARDIV_MATH As value(int i) const {
    return input<0, As>(i);
  }
  [[nodiscard]] GUARDIV_MATH auto unmasked(int i) const {
    return input<Inputs::count - 1, int_lanes<V>>(i) > int_lanes<V>(0);
  }

  template <class Visit>
  GUARDIV_MATH void for_each(const Visit& visit) const {
    GUARDIV_NO_UNROLL
    for (int i = 0; i < count; ++i) visit(i);
  }

  /// Combines `total` and each `term(i)`.
  template <class Total, class Term, class Combine>
  [[nodiscard]] GUARDIV_MATH Total fold(Total total, const Term& term,
                                        const Combine& combine) const {
    if constexpr (Leaves > 0) {
      return combine(total, tree(term, combine));
    } else {
      int i = 0;
      GUARDIV_NO_UNROLL
      for (; i + 4 <= count; i += 4) total = combine(total, tree<4>(term, combine, i));
      GUARDIV_NO_UNROLL
      for (; i < count; ++i) total = combine(total, term(i));
      return total;
    }
  }

  /// Combines `Size` terms from `first` on, as a tree of neighbours.
  template <int Size = Leaves, class Term, class Combine>
  [[nodiscard]] GUARDIV_MATH auto tree(const Term& term, const Combine& combine,
                                       int first = 0) const {
    if constexpr (Size <= 1) {
      return term(first);
    } else {
      // Naming the first half has it read first. GCC would keep a const one in memory.
      constexpr int half = (Size + 1) / 2;
      auto left = tree<half>(term, combine, first);
      return combine(left, tree<Size - half>(term, combine, first + half));
    }
  }
};

/// `term`, but `otherwise` in the lanes where element i of a block, which is `x`, is absent. With
/// no `otherwise`, that is 0.
template <presence P, class Block, class V, class T, class... Otherwise>
GUARDIV_MATH T if_present(const Block& b, int i, const V& x, T term,
                          const Otherwise&... otherwise) {
  const auto keep = [&](const auto& present) GUARDIV_LOOP {
    if constexpr (sizeof...(otherwise) == 0) term = only_where(present, term);
    if constexpr (sizeof...(otherwise) != 0) term = select(present, term, otherwise...);
  };
  if constexpr (drops_nan(P)) keep(number_lanes(x));
  if constexpr (has_mask(P) && Block::masked) keep(b.unmasked(i));
  return term;
}

/// Hiding each sum has GCC make it at once, and not after all the loads, which would not fit the
/// registers.
struct plus {
  template <class V>
  GUARDIV_MATH V operator()(const V& a, const V& b) const {
    return static_cast<V>(a + b);
  }
  template <class V, int Fields>
  GUARDIV_MATH state<V, Fields> operator()(state<V, Fields> a, const state<V, Fields>& b) const {
    for_each_index<Fields>([&](int f) GUARDIV_LOOP { a[f] = opaque(a[f] + b[f]); });
    return a;
  }
};

template <class A>
using state_of = state<typename A::field, A::fields>;

/// One pass over the elements. Its state is `fields` numbers of type `field`, which start as
/// `identity()`. `step(state, block)` takes in a block of its `inputs`, as lanes of type `compute`,
/// and `merge(state, state)` joins two parts. Each lane is a reduction of its own.
///
/// A state that is too narrow for many blocks names a wider `total`. That has fields, an identity
/// and a merge of its own; `of(state)` widens to it, and `value(total, k)` gives its k-th sum as
/// doubles.
template <class A>
concept accumulator = requires(const A& a, state_of<A> s) {
  typename A::compute;
  A::inputs::count;
  s = a.identity();
  s = a.merge(s, s);
};

template <class A>
struct total_type {
  using type = A;
};
template <class A>
requires requires { typename A::total; }
struct total_type<A> {
  using type = typename A::total;
};
template <class A>
using total_t = typename total_type<A>::type;

/// A state as a total.
template <class Total, class Part, class S>
GUARDIV_MATH auto as_total(const S& s) {
  if constexpr (std::same_as<Total, Part>) return s;
  if constexpr (!std::same_as<Total, Part>) return Total::of(s);
}

template <class A>
concept has_mask_input = is_mask<nth<A::inputs::count - 1, typename A::inputs>>;

/// An accumulator with a mask, for an executor that gives it only the elements that are present.
template <has_mask_input A>
struct without_mask : A {
  using inputs = sublist<typename A::inputs, 0, A::inputs::count - 1>;
};

template <class A>
inline constexpr int line_lanes = one_by_one<A> ? 1 : line_bytes / int{sizeof(typename A::compute)};

/// The most elements that one state takes in before it joins the total. A user's blocks are of one
/// length, whichever way they are walked.
template <class A>
inline constexpr int block_length = A::ordered      ? block_lines* line_lanes<A>
                                    : one_by_one<A> ? 256
                                                    : 4096;

/// An accumulator for so few elements that an executor takes them at once. Its state then needs no
/// wider total.
template <accumulator A>
struct one_block : A {
  using total = one_block;
  using any_length = A;
  /// With no order to keep, an executor may take each run of a row by itself, but only one that
  /// fills a line. Several runs of so few elements do not.
  static constexpr int most = A::ordered ? block_length<A> : line_bytes / 4;
  static_assert(A::ordered || line_lanes<A> >= most);
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
