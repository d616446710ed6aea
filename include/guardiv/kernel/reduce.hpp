#pragma once

#include <guardiv/kernel/description.hpp>
#include <guardiv/kernel/tile.hpp>
#include <guardiv/simd/arithmetic.hpp>
#include <guardiv/simd/memory.hpp>

// The loops of every reduction. Each lane is a reduction of its own. The lanes and blocks are fixed
// here, whatever the registers, so every instruction set does the same operations in the same
// order.
//
// The output of a tile holds the states, with a field in each row.

namespace guardiv::detail::inline GUARDIV_ABI {

/// What an accumulator need not say.
struct accumulator_defaults {
  static constexpr int fields = 1;
  /// How many of the last fields are a parameter of the output, which steps and merges leave alone.
  static constexpr int carried = 0;
  /// The most elements of one lane that a step takes.
  static constexpr int depth = 32;
  static constexpr bool uses_positions = false;
};

/// `count` elements of each of the `Inputs`, for each lane of `V`.
template <class V, class Inputs, class Extent>
struct block {
  using lanes = V;

  plane inputs[Inputs::count];
  numbering positions;
  int count;
  Extent extent;
  /// How many bytes past an element to prefetch, or 0.
  std::int64_t ahead;

  template <int K, class As = V>
  [[nodiscard]] GUARDIV_HOST_INLINE As input(int i) const {
    return load<As, loaded_t<nth<K, Inputs>>>(inputs[K].at(i), extent);
  }
  [[nodiscard]] GUARDIV_HOST_INLINE V value(int i) const { return input<0>(i); }

  GUARDIV_HOST_INLINE void fetch_ahead(int first, int n) const {
    if (__builtin_expect(ahead == 0, 1)) return;
    for (int i = first; i < first + n; ++i)
      for_each_index<Inputs::count>([&](int k)
                                        GUARDIV_ALWAYS { prefetch(inputs[k].at(i), ahead); });
  }

  template <class Visit>
  GUARDIV_HOST_INLINE void for_each(const Visit& visit, int first = 0) const {
    GUARDIV_NO_UNROLL
    for (int i = first; i < count; ++i) {
      fetch_ahead(i, 1);
      visit(i);
    }
  }

  /// Combines `total`, an identity, and each `term(i)`. Eight terms at a time form a tree, which
  /// keeps the additions independent and their error small: in a block of 32, no term is rounded
  /// more than 7 times.
  template <class Total, class Term, class Combine>
  [[nodiscard]] GUARDIV_HOST_INLINE Total fold(Total total, const Term& term,
                                               const Combine& combine) const {
    // Naming the parts has them read in ascending order. GCC would keep const ones in memory.
    const auto four = [&](int i) GUARDIV_ALWAYS {
      Total a = term(i);
      Total ab = combine(a, term(i + 1));
      Total c = term(i + 2);
      return combine(ab, combine(c, term(i + 3)));
    };
    int i = 0;
    GUARDIV_NO_UNROLL
    for (; i + 8 <= count; i += 8) {
      fetch_ahead(i, 8);
      Total first = four(i);
      total = combine(total, combine(first, four(i + 4)));
    }
    if (i == count) return total;
    Total rest = term(i);
    GUARDIV_NO_UNROLL
    for (++i; i < count; ++i) rest = combine(rest, term(i));
    return combine(total, rest);
  }
};

struct plus {
  template <class V>
  GUARDIV_HOST_INLINE V operator()(const V& a, const V& b) const {
    return a + b;
  }

  template <class V, int Fields>
  GUARDIV_HOST_INLINE state<V, Fields> operator()(state<V, Fields> a,
                                                  const state<V, Fields>& b) const {
    for_each_index<Fields>([&](int f) GUARDIV_ALWAYS { a[f] = a[f] + b[f]; });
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
concept has_step = requires(const A& a, state_of<A> s,
                            block<typename A::compute, typename A::inputs, whole> b) {
  a.step(s, b);
};

template <class A>
concept has_merge = requires(const A& a, state_of<A> s) {
  a.merge(s, s);
};

/// One pass of a reduction. Its state is `fields` numbers of type `field`, which start as
/// `identity()`. `step(state, block)` takes in a block of its `inputs`, as lanes of type `compute`,
/// and `merge(state, state)` joins two parts.
template <class A>
concept accumulator = names_inputs<A> && has_identity<A> && has_step<A> && has_merge<A>;

/// The states of as many outputs as `Lanes` has, or of one.
template <class A, class Lanes>
struct states_in {
  using V = std::conditional_t<one_by_one<A>, typename A::compute, Lanes>;
  using W = rebind_t<typename A::field, V>;
  using S = state<W, A::fields>;
  static constexpr int size = lane_traits<V>::size;

  template <class Extent>
  using block_of = block<V, typename A::inputs, Extent>;

  template <class Extent>
  GUARDIV_HOST_INLINE static S load_from(const plane& from, std::int64_t i, Extent extent) {
    S s;
    for_each_index<A::fields>([&](int f) GUARDIV_ALWAYS {
      const std::byte* place = from.at(f) + i * std::int64_t{sizeof(typename A::field)};
      if constexpr (one_by_one<A>) s[f] = read<W>(place);
      if constexpr (!one_by_one<A>) s[f] = load<W>(place, extent);
    });
    return s;
  }

  template <class Extent>
  GUARDIV_HOST_INLINE static void store_to(const plane& to, std::int64_t i, const S& s,
                                           Extent extent) {
    for_each_index<A::fields>([&](int f) GUARDIV_ALWAYS {
      std::byte* place = to.at(f) + i * std::int64_t{sizeof(typename A::field)};
      if constexpr (one_by_one<A>) write(place, s[f]);
      if constexpr (!one_by_one<A>) store<typename A::field>(place, s[f], extent);
    });
  }
};

/// Reduces each row into its state: the lanes take turns along the row, and are folded at its end.
template <class A>
struct along_kernel {
  template <class Arch>
  static void run(const tile& given) {
    using L = states_in<A, line<typename A::compute, Arch>>;
    using S = typename L::S;
    using W = typename L::W;
    const tile t = given;
    const A a = parameters_of<A>(t);
    const plane states = t.output();
    const state_of<A> identity = a.identity();
    const std::int64_t packs = t.columns / L::size;
    const partial rest{static_cast<int>(t.columns % L::size)};
    constexpr std::int64_t step = L::size * sizeof(held_t<nth<0, typename A::inputs>>);
    for (std::int64_t r = 0; r < t.rows; ++r) {
      const auto block_at = [&](std::int64_t pack, std::int64_t count, auto extent) GUARDIV_ALWAYS {
        typename L::template block_of<decltype(extent)> b{
            {},
            {t.positions.first + pack * t.positions.column, t.positions.column, 0},
            static_cast<int>(count),
            extent,
            t.memory == traffic::cached ? 0 : prefetch_bytes};
        for_each_index<A::inputs::count>([&](int k) GUARDIV_ALWAYS {
          b.inputs[k] = {t.inputs[k].at(r) + pack * step, step, 0};
        });
        return b;
      };
      S before;
      S s;
      for_each_index<A::fields>([&](int f) GUARDIV_ALWAYS {
        before[f] = W(read<typename A::field>(states.at(f, r)));
        s[f] = f < A::fields - A::carried ? W(identity[f]) : before[f];
      });
      for (std::int64_t pack = 0; pack < packs; pack += A::depth)
        s = a.step(s, block_at(pack, lesser<std::int64_t>(A::depth, packs - pack), whole{}));
      if constexpr (one_by_one<A>) {
        L::store_to(states, r, a.merge(before, s), whole{});
      } else {
        if (rest.count != 0) {
          const S stepped = a.step(s, block_at(packs, 1, rest));
          for_each_index<A::fields>([&](int f) GUARDIV_ALWAYS {
            s[f] = select(covered_lanes<W>(rest), stepped[f], s[f]);
          });
        }
        s = a.merge(before, fold_lanes<L::size / 2>(a, s));
        for_each_index<A::fields>([&](int f)
                                      GUARDIV_ALWAYS { write(states.at(f, r), s[f].parts[0][0]); });
      }
    }
  }

 private:
  template <int Distance, class S>
  GUARDIV_HOST_INLINE static S fold_lanes(const A& a, const S& s) {
    if constexpr (Distance == 0) {
      return s;
    } else {
      S upper;
      for_each_index<A::fields>([&](int f)
                                    GUARDIV_ALWAYS { upper[f] = shift_down<Distance>(s[f]); });
      return fold_lanes<Distance / 2>(a, a.merge(s, upper));
    }
  }
};

/// `prefetch_bytes`, as a whole number of blocks that are `step` bytes apart.
GUARDIV_HOST_INLINE std::int64_t blocks_ahead(std::int64_t step) {
  return step == 0 ? 0 : step * static_cast<std::int64_t>(prefetch_bytes / unsigned_abs(step) + 1);
}

/// Reduces each column into its state, a block of rows at a time.
template <class A>
struct across_kernel {
  template <class Arch>
  static void run(const tile& given) {
    using L = states_in<A, single<typename A::compute, Arch>>;
    constexpr std::int64_t size = sizeof(held_t<nth<0, typename A::inputs>>);
    const tile t = given;
    const A a = parameters_of<A>(t);
    const plane states = t.output();
    plane inputs[A::inputs::count];
    for_each_index<A::inputs::count>([&](int k) GUARDIV_ALWAYS { inputs[k] = t.inputs[k]; });
    const std::int64_t stride = t.input().row;
    // With a row at a time, the compiler can vectorize single numbers itself.
    const int depth = one_by_one<A> ? 1 : t.deep ? A::depth : 8;
    // Short rows that follow each other are one stream, which memory serves best in its own order.
    const bool one_stream =
        t.memory != traffic::cached && depth == 8 && stride == t.columns * size && stride <= 1024;
    const std::int64_t ahead =
        t.memory == traffic::cached || one_stream ? 0 : blocks_ahead(depth * stride);
    for (std::int64_t r = 0; r < t.rows; r += depth) {
      const auto count =
          one_by_one<A> ? 1 : static_cast<int>(lesser<std::int64_t>(depth, t.rows - r));
      const numbering positions{t.positions.first + r * t.positions.row, t.positions.row, 0};
      for_each_pack<typename L::V>(t.columns, [&](std::int64_t i, auto extent) GUARDIV_ALWAYS {
        typename L::template block_of<decltype(extent)> b{
            {}, positions, count, extent, i * size % 64 == 0 ? ahead : 0};
        for_each_index<A::inputs::count>([&](int k) GUARDIV_ALWAYS {
          b.inputs[k] = {inputs[k].at(r) + i * size, inputs[k].row, 0};
          if (__builtin_expect(one_stream && inputs[k].row != 0, 0)) {
            for (std::int64_t line = 0; line < 8 * L::size * size; line += 64)
              prefetch(inputs[k].at(r), 8 * i * size + line + prefetch_bytes);
          }
        });
        L::store_to(states, i, a.step(L::load_from(states, i, extent), b), extent);
      });
    }
  }
};

/// Merges the states of the input into those of the output.
template <class A>
struct merge_kernel {
  template <class Arch>
  static void run(const tile& t) {
    using L = states_in<A, single<std::conditional_t<one_by_one<A>, int, typename A::field>, Arch>>;
    const A a = parameters_of<A>(t);
    const plane to = t.output();
    const plane from = t.input();
    for_each_pack<typename L::V>(t.columns, [&](std::int64_t i, auto extent) GUARDIV_ALWAYS {
      L::store_to(to, i, a.merge(L::load_from(to, i, extent), L::load_from(from, i, extent)),
                  extent);
    });
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
