#pragma once

#include <guardiv/kernel/accumulator.hpp>

// The loop of a reduction whose elements are contiguous: the lanes take turns along a row.

namespace guardiv::detail::inline GUARDIV_ABI {

/// Gives a state for each block of each row, in that order; or where the memory is not cached, for
/// each row of each block. The last line of a row steps back over elements that are counted, so a
/// row shorter than a line needs memory before it. After the inputs comes a centre for each row.
template <class A>
struct along_kernel {
  template <class Arch>
  static void run(const tile& given) {
    using L = states_in<A, lanes_for<A, typename A::field, Arch>>;
    constexpr int width = lane_traits<typename L::W>::size;
    constexpr std::int64_t size = sizeof(typename A::field);
    const A a = parameters_of<A>(given);
    const std::int64_t columns = given.columns;
    const bool rows_take_turns = given.memory != traffic::cached;
    const plane states = given.output();
    plane inputs[count + 1];
    for_each_index<count + A::centred>([&](int k) GUARDIV_LOOP { inputs[k] = given.inputs[k]; });

    // A register's worth of blocks share the shuffles that fold their lanes.
    std::int64_t left = given.rows * ((columns - 1) / block_length<A> + 1);
    for (std::int64_t r = 0, c = 0, done = 0; left > 0; left -= width, done += width * size) {
      typename L::S waiting[width];
      const auto n = static_cast<int>(lesser<std::int64_t>(left, width));
      const bool taken = take_short_rows<Arch>(a, inputs, r, columns, n, waiting);
      if (taken) r += n;
      GUARDIV_NO_UNROLL
      for (int i = taken ? n : 0; i < n; ++i) {
        const auto length =
            static_cast<unsigned>(lesser<std::int64_t>(columns - c, block_length<A>));
        waiting[i] = take_block<Arch>(a, inputs, given.positions, r, c, length);
        if (rows_take_turns) start_fetching(inputs, r, c + 2 * block_length<A>);
        if (rows_take_turns && ++r < given.rows) continue;
        c += block_length<A>;
        if (rows_take_turns) {
          r = 0;
        } else if (c >= columns) {
          c = 0, ++r;
        }
      }
      if (n == width) {
        L::store_to(states, done, fold<width / 2, 0, 1>(a, waiting));
      } else if constexpr (width > 1) {
        fold_some<width / 2>(a, waiting, n);
        GUARDIV_NO_UNROLL
        for (int i = 0; i < n; ++i) {
          for_each_index<A::fields>([&](int f) GUARDIV_LOOP {
            write(states.at(f) + done + i * size, waiting[0][f].parts[0][i]);
            __asm__("");  // Keeps this a loop, not a call to memcpy.
          });
        }
      }
    }
  }

 private:
  static constexpr int count = A::inputs::count;
  static constexpr unsigned lanes = line_lanes<A>;

  /// Asks for the first lines of a later block, which keeps the processor fetching ahead in a row
  /// while the others have their turns.
  GUARDIV_LOOP_INLINE static void start_fetching(const plane* inputs, std::int64_t r,
                                                 std::int64_t c) {
    for_each_index<count>([&](int k) GUARDIV_LOOP {
      GUARDIV_NO_UNROLL
      for (int i = 0; i < 4 * line_bytes; i += line_bytes)
        prefetch(inputs[k].at(r), c * held_sizes(typename A::inputs{})[k] + i);
    });
  }

  /// Takes `n` rows from `r` on if each has 16, 32 or 64 lanes of 32 bits, and says whether they
  /// had. Choosing the steps of such a row would take as long as running them.
  template <class Arch, int Lines = 4, class S>
  GUARDIV_LOOP_INLINE static bool take_short_rows(const A& a, const plane* inputs, std::int64_t r,
                                                  std::int64_t columns, int n, S* states) {
    if constexpr (Lines == 0 || lanes != 16 || A::uses_positions || count > 1) {
      return false;
    } else {
      if (columns != Lines * lanes)
        return take_short_rows<Arch, Lines / 2>(a, inputs, r, columns, n, states);
      GUARDIV_NO_UNROLL
      for (int i = 0; i < n; ++i)
        states[i] = take_block<Arch, Lines>(a, inputs, {}, r + i, 0, Lines * lanes);
      return true;
    }
  }

  /// The state of the block at a row and column, in the lanes of one register. Unless `Lines` is 0,
  /// the block is one step of that many.
  template <class Arch, int Lines = 0>
  GUARDIV_LOOP_INLINE static auto take_block(const A& a, const plane* inputs,
                                             const numbering& positions, std::int64_t r,
                                             std::int64_t c, unsigned length) {
    using C = typename A::compute;
    using V =
        std::conditional_t<one_by_one<A>, C, line<std::conditional_t<one_by_one<A>, int, C>, Arch>>;
    using L = states_in<A, V>;
    V centre(C{});
    if constexpr (A::centred) centre = V(read<C>(inputs[count].at(r)));
    const typename L::S identity = L::repeated(a.identity());
    typename L::S s = identity;
    const auto step = [&]<int Count>(std::integral_constant<int, Count>, std::int64_t first,
                                     unsigned lines) GUARDIV_LOOP {
      const auto address = [&](int k, int i) GUARDIV_LOOP {
        return inputs[k].at(r) +
               (c + first + i * std::int64_t{lanes}) * held_sizes(typename A::inputs{})[k];
      };
      s = a.step(s, block<V, typename A::inputs, Count, decltype(address)>{
                        address,
                        static_cast<int>(lines),
                        centre,
                        {positions.first + (c + first) * positions.column, positions.column, 0}});
    };
    const unsigned lines = length / lanes;
    if constexpr (!one_by_one<A> && Lines == 0) {
      if (length % lanes != 0) {
        step(std::integral_constant<int, 1>{}, std::int64_t{length} - lanes, 1);
        const auto counted =
            covered_lanes<typename L::W>({static_cast<int>(lanes - length % lanes)});
        for_each_index<A::fields>([&](int f)
                                      GUARDIV_LOOP { s[f] = select(counted, identity[f], s[f]); });
      }
    }
    if constexpr (Lines != 0) {
      step(std::integral_constant<int, Lines>{}, 0, Lines);
    } else if constexpr (A::ordered) {
      // The tree is built from its short end.
      if ((lines & 1) != 0) step(std::integral_constant<int, 1>{}, (lines & ~1U) * lanes, 1);
      if ((lines & 2) != 0) step(std::integral_constant<int, 2>{}, (lines & ~3U) * lanes, 2);
      if ((lines & 4) != 0) step(std::integral_constant<int, 4>{}, (lines & ~7U) * lanes, 4);
      GUARDIV_NO_UNROLL
      for (unsigned i = 0; i + 8 <= lines; i += 8)
        step(std::integral_constant<int, 8>{}, i * lanes, 8);
    } else {
      GUARDIV_NO_UNROLL
      for (unsigned i = 0; i < lines; i += A::depth)
        step(std::integral_constant<int, 0>{}, i * lanes, lesser<unsigned>(lines - i, A::depth));
    }
    if constexpr (one_by_one<A>) {
      return s;
    } else {
      return halve<Arch, 0, 1>(a, s);
    }
  }

  /// Merges the registers `First`, `First + Step`, ... of a line, in the order of halving.
  template <class Arch, int First, int Step, class S>
  GUARDIV_LOOP_INLINE static auto halve(const A& a, const S& s) {
    using One = single<typename A::field, Arch>;
    if constexpr (Step * One::width == lanes) {
      state<One, A::fields> part;
      for_each_index<A::fields>([&](int f) GUARDIV_LOOP { part[f] = {s[f].parts[First]}; });
      return part;
    } else {
      return a.merge(halve<Arch, First, 2 * Step>(a, s), halve<Arch, First + Step, 2 * Step>(a, s));
    }
  }

  /// Halves the lanes of two states into one.
  template <int Distance, class S>
  GUARDIV_LOOP_INLINE static S join(const A& a, const S& x, const S& y) {
    S lower;
    S upper;
    for_each_index<A::fields>([&](int f) GUARDIV_LOOP {
      lower[f] = paired_lanes<Distance, false>(x[f], y[f]);
      upper[f] = paired_lanes<Distance, true>(x[f], y[f]);
    });
    return a.merge(lower, upper);
  }

  /// Lane i of the result is all the lanes of state i, of twice `Half`.
  template <int Half, int First, int Step, class S>
  GUARDIV_LOOP_INLINE static S fold(const A& a, S* states) {
    if constexpr (Step > Half) {
      return states[First];
    } else if constexpr (Half > 4 || A::fields > 2) {
      fold_some<Half>(a, states, 2 * Half);  // Unrolled, this would be long and gain little.
      return states[0];
    } else {
      return join<Step>(a, fold<Half, First, 2 * Step>(a, states),
                        fold<Half, First + Step, 2 * Step>(a, states));
    }
  }

  /// The same for the first `n` states, into the first.
  template <int Distance, class S>
  GUARDIV_LOOP_INLINE static void fold_some(const A& a, S* states, int n) {
    const int pairs = lesser(n, Distance);
    GUARDIV_NO_UNROLL
    for (int i = 0; i < pairs; ++i)
      states[i] = join<Distance>(a, states[i], states[i + Distance < n ? i + Distance : i]);
    if constexpr (Distance > 1) fold_some<Distance / 2>(a, states, pairs);
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
