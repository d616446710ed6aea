#pragma once

#include <guardiv/kernel/description.hpp>
#include <guardiv/kernel/tile.hpp>
#include <guardiv/plan/order.hpp>
#include <guardiv/simd/arithmetic.hpp>
#include <guardiv/simd/memory.hpp>

// What one pass of a reduction must say, and what it is given. Each lane is a reduction of its own.

namespace guardiv::detail::inline GUARDIV_ABI {

/// What an accumulator need not say.
struct accumulator_defaults {
  static constexpr int fields = 1;
  /// Whether the order of its elements can change a bit. Then they come as plan/order.hpp says, in
  /// blocks of 1, 2, 4 or 8.
  static constexpr bool ordered = false;
  /// Otherwise, the most elements of one lane that a step takes.
  static constexpr int depth = 128;
  /// Whether each output has a `centre`, which its steps get.
  static constexpr bool centred = false;
  static constexpr bool uses_positions = false;
};

/// Which elements count.
enum class presence { all, numbers, unmasked, unmasked_numbers };

constexpr bool drops_nan(presence p) {
  return p == presence::numbers || p == presence::unmasked_numbers;
}
constexpr bool has_mask(presence p) { return p >= presence::unmasked; }
constexpr bool drops_some(presence p) { return p != presence::all; }

constexpr presence mask_of(presence p) { return has_mask(p) ? presence::unmasked : presence::all; }

/// A mask is one more input, of bytes that are 0 or 1.
template <presence P, class... Forms>
using inputs_under =
    std::conditional_t<has_mask(P), types<Forms..., std::uint8_t>, types<Forms...>>;

/// Some elements of each of the `Inputs`, for each lane of `V`: `Count`, or if that is 0, `count`.
template <class V, class Inputs, int Count, class Address>
struct block {
  using lanes = V;

  /// `address(k, i)` is where element i of input k is.
  Address address;
  int count;
  V centre;
  /// Element i is at `first + i * row`.
  numbering positions;

  template <int K, class As = V>
  [[nodiscard]] GUARDIV_LOOP_INLINE As input(int i) const {
    return load<As, loaded_t<nth<K, Inputs>>>(address(K, i));
  }
  [[nodiscard]] GUARDIV_LOOP_INLINE V value(int i) const { return input<0>(i); }

  /// `term`, but `otherwise` in the lanes where element i, which is `x`, is absent.
  template <presence P, class T>
  [[nodiscard]] GUARDIV_LOOP_INLINE T if_present(int i, const V& x, T term,
                                                 const T& otherwise) const {
    if constexpr (drops_nan(P)) term = select(nan_lanes(x), otherwise, term);
    if constexpr (has_mask(P)) {
      using I = int_lanes<V>;
      term = select(input<Inputs::count - 1, I>(i) == I(0), otherwise, term);
    }
    return term;
  }

  /// The same where `otherwise` is 0.
  template <presence P>
  [[nodiscard]] GUARDIV_LOOP_INLINE V if_present(int i, const V& x, V term) const {
    if constexpr (drops_nan(P)) term = only_where(!nan_lanes(x), term);
    if constexpr (has_mask(P))
      term = only_where(input<Inputs::count - 1, int_lanes<V>>(i) > int_lanes<V>(0), term);
    return term;
  }

  template <class Visit>
  GUARDIV_LOOP_INLINE void for_each(const Visit& visit, int first = 0) const {
    GUARDIV_NO_UNROLL
    for (int i = first; i < count; ++i) visit(i);
  }

  /// Combines `total` and each `term(i)`.
  template <class Total, class Term, class Combine>
  [[nodiscard]] GUARDIV_LOOP_INLINE Total fold(Total total, const Term& term,
                                               const Combine& combine) const {
    if constexpr (Count > 0) {
      return combine(total, tree<Count>(0, term, combine));
    } else {
      int i = 0;
      GUARDIV_NO_UNROLL
      for (; i + 4 <= count; i += 4) total = combine(total, tree<4>(i, term, combine));
      GUARDIV_NO_UNROLL
      for (; i < count; ++i) total = combine(total, term(i));
      return total;
    }
  }

  /// Combines `Size` terms from `first` on, as a tree of neighbours.
  template <int Size = Count, class Term, class Combine>
  GUARDIV_LOOP_INLINE static auto tree(int first, const Term& term, const Combine& combine) {
    if constexpr (Size <= 1) {
      return term(first);
    } else {
      // Naming the first half has it read first. GCC would keep a const one in memory.
      auto left = tree<Size / 2>(first, term, combine);
      return combine(left, tree<Size / 2>(first + Size / 2, term, combine));
    }
  }
};

struct plus {
  template <class V>
  GUARDIV_LOOP_INLINE V operator()(const V& a, const V& b) const {
    return static_cast<V>(a + b);
  }

  template <class V, int Fields>
  GUARDIV_LOOP_INLINE state<V, Fields> operator()(state<V, Fields> a,
                                                  const state<V, Fields>& b) const {
    for_each_index<Fields>([&](int f) GUARDIV_LOOP { a[f] = a[f] + b[f]; });
    return a;
  }
};

template <class A>
using state_of = state<typename A::field, A::fields>;

template <class A>
concept has_identity = requires(const A& a) {
  { a.identity() } -> std::same_as<state_of<A>>;
};

template <class A>
concept has_step =
    requires(const A& a, state_of<A> s,
             block<typename A::compute, typename A::inputs, 1, std::byte* (*)(int, int)> b) {
  a.step(s, b);
};

template <class A>
concept has_merge = requires(const A& a, state_of<A> s) {
  a.merge(s, s);
};

/// One pass of a reduction. Its state is `fields` numbers of type `field`, which start as
/// `identity()`. `step(state, block)` takes in a block of its `inputs`, as lanes of type `compute`,
/// and `merge(state, state)` joins two parts.
///
/// A state that is too narrow for many blocks names a wider `total`. That has fields, an identity
/// and a merge of its own, and `of(state)` widens to it.
template <class A>
concept accumulator = names_inputs<A> && has_identity<A> && has_step<A> && has_merge<A>;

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

/// What is known of an output after a pass.
template <class A>
using total_of = state_of<total_t<A>>;

template <class A>
inline constexpr int line_lanes = one_by_one<A> ? 1 : line_bytes / int{sizeof(typename A::compute)};

/// The most elements that one state takes in before it joins the total. A user's blocks are of one
/// length, whichever way they are walked.
template <class A>
inline constexpr int block_length = A::ordered      ? block_lines* line_lanes<A>
                                    : one_by_one<A> ? 256
                                                    : 4096;

/// The states of as many outputs as `Lanes` has, or of one. In memory, each field is a row.
template <class A, class Lanes>
struct states_in {
  using field = typename A::field;
  using W = rebind_t<field, Lanes>;
  using S = state<W, A::fields>;
  static constexpr bool scalar = std::same_as<W, field>;

  GUARDIV_LOOP_INLINE static S repeated(const state_of<A>& one) {
    S s;
    for_each_index<A::fields>([&](int f) GUARDIV_LOOP { s[f] = W(one[f]); });
    return s;
  }

  GUARDIV_LOOP_INLINE static S load_from(const plane& from, std::int64_t offset) {
    S s;
    for_each_index<A::fields>([&](int f) GUARDIV_LOOP {
      if constexpr (scalar) s[f] = read<W>(from.at(f) + offset);
      if constexpr (!scalar) s[f] = load<W>(from.at(f) + offset);
    });
    return s;
  }

  GUARDIV_LOOP_INLINE static void store_to(const plane& to, std::int64_t offset, const S& s) {
    for_each_index<A::fields>([&](int f) GUARDIV_LOOP {
      if constexpr (scalar) write(to.at(f) + offset, s[f]);
      if constexpr (!scalar) store<field>(to.at(f) + offset, s[f]);
    });
  }
};

/// One register of `T`, unless `A` works on single numbers.
template <class A, class T, class Arch>
using lanes_for =
    std::conditional_t<one_by_one<A>, T, single<std::conditional_t<one_by_one<A>, int, T>, Arch>>;

}  // namespace guardiv::detail::inline GUARDIV_ABI
