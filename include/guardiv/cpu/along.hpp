#pragma once

#include <guardiv/cpu/block.hpp>
#include <guardiv/cpu/tuning.hpp>
#include <guardiv/simd/deinterleave.hpp>

// The loop of a fold whose elements are contiguous: the lanes take turns along a row.

namespace guardiv::detail::inline GUARDIV_ABI {

/// Whether the kernel takes rows of 2 to 15 elements that follow each other, such as pixels, if
/// there are `fewest_tuples`. Its lanes then run into the neighbouring rows.
template <class A>
concept takes_tuples =
    GUARDIV_SIMD != 0 && A::ordered&& std::same_as<typename A::inputs, types<float>>&&
                             std::same_as<typename A::compute, float>;
inline constexpr std::int64_t fewest_tuples = 32;

/// Takes each row into its total. A row that is shorter than a line is read in part, unless it
/// `has_line_before` to step back over. If the tile's work is `line_lists`, rows are whole blocks.
template <accumulator A>
struct along_kernel {
  template <class Arch>
  static void run(const tile& t) {
    const bool goes_singly = t.rows < 8 || t.ends != nullptr || t.work != nullptr;
    __builtin_expect(goes_singly, 1) ? take_rest<Arch>(t, 0) : take_many_rows<Arch>(t);
  }

 protected:
  using Total = total_t<A>;
  static constexpr int count = A::inputs::count;
  static constexpr unsigned lanes = line_lanes<A>;
  /// Whether a register's worth of blocks, a **batch**, share the shuffles that fold their lanes.
  /// Those are a chain, which a block alone would wait for.
  static constexpr bool batches =
      !one_by_one<A> && sizeof(typename A::field) >= 4 && A::fields <= most_light_fields;
  /// Whether that pays in rows of several blocks too.
  static constexpr bool batches_blocks = batches && A::ordered && A::fields > 1;
  /// Two read most rows of a model in the order of memory.
  static constexpr int batches_at_once = batches_blocks ? 2 : 1;

  template <class Arch>
  GUARDIV_NOINLINE static void take_many_rows(const tile& t) {
    const std::int64_t columns = t.fresh ? t.columns : 0;
    std::int64_t r = 0;
    if constexpr (batches && lanes == 16 && count <= 2 && A::fields <= 2) {
      // Choosing the steps of so short a row would take as long as running them.
      if (columns == 32 || columns == 64)
        r = columns == 32 ? take_batches<Arch, 2>(t) : take_batches<Arch, 4>(t);
    }
    if constexpr (takes_tuples<A>) {
      if (columns > 1 && columns < lanes && t.rows >= fewest_tuples && t.input().row == 4 * columns)
        r = columns == 2   ? take_pixels<Arch, 2>(t)
            : columns == 3 ? take_pixels<Arch, 3>(t)
            : columns == 4 ? take_pixels<Arch, 4>(t)
                           : take_tuples<Arch>(t);
    }
    if constexpr (batches) {
      // A batch of longer rows is read out of order, which main memory is slow at.
      const bool in_order = t.columns <= batches_at_once * block_length<A>;
      if (r == 0 && !is_short(t) && (in_order || (batches_blocks && t.memory == traffic::cached)))
        r = take_batches<Arch>(t);
    }
    take_rest<Arch>(t, r);
  }

  GUARDIV_LOOP_INLINE static bool is_short(const tile& t) {
    return t.columns < lanes && !t.has_line_before;
  }

  template <class Arch>
  GUARDIV_HOST_INLINE static void take_rest(const tile& t, std::int64_t r) {
    if constexpr (!one_by_one<A>) {
      if (__builtin_expect(is_short(t) || t.ends != nullptr, 0)) take_rows<Arch, in_part>(t, r);
      if (is_short(t)) return;
      if constexpr (A::ordered) {
        if (__builtin_expect(t.work != nullptr, 0)) return take_rows<Arch, listed>(t, r);
      }
    }
    take_rows<Arch, 0>(t, r);
  }

  /// Takes the rows from `r` on that have such `Lines`, one by one. A batch is then the next blocks
  /// of a row.
  template <class Arch, int Lines>
  GUARDIV_WHOLE GUARDIV_NOINLINE static void take_rows(const tile& t, std::int64_t r) {
    using V = lanes_for<A, typename A::field, Arch>;
    constexpr int most = batches_blocks && Lines == 0 ? lane_traits<V>::size : 1;
    const auto& a = parameters_of<A>(t);
    const std::int64_t rows = t.rows;
    const std::int64_t* const ends = t.ends != nullptr ? t.ends : &t.columns;
    const std::int64_t next_end = t.ends != nullptr ? 1 : 0;
    plane totals = copy_of(t.output());
    const bool fresh = t.fresh, widens = widens_in(t);
    plane inputs[count];
    for_each_index<count>([&](int k) GUARDIV_LOOP { inputs[k] = copy_of(t.inputs[k]); });
    for (; r < rows; ++r) {
      using L = states_in<Total, typename Total::field>;
      const std::int64_t place = r * totals.column, columns = ends[r * next_end];
      if (next_end != 0 && (columns < lanes) != (Lines == in_part)) continue;
      state_of<Total> total = fresh ? state_of<Total>{} : L::load_from(totals, place);
      const auto take = [&](bool is_first, const state_of<A>& s) GUARDIV_LOOP {
        if (!widens) states_in<A, typename A::field>::store_to(totals, place, s);
        auto part = as_total<Total, A>(s);
        total = fresh && is_first ? part : merge_totals(a, total, part);
      };
      const auto start = [&](std::int64_t c) GUARDIV_LOOP {
        if constexpr (A::idempotent) return fresh && c == 0 ? a.identity() : total;
        if constexpr (!A::idempotent) return a.identity();
      };
      state<V, A::fields> waiting[most];
      for (std::int64_t c = 0; c < columns; c += block_length<A>) {
        auto s = take_block<Arch, Lines>(a, t, start(c), inputs, r, c, columns - c);
        if constexpr (most > 1) {
          constexpr std::int64_t batch = most * block_length<A>;
          if (__builtin_expect((c | (batch - 1)) < columns, 0)) {
            const std::int64_t i = (c & (batch - 1)) / block_length<A>;
            for_each_index<A::fields>([&](int f) GUARDIV_LOOP { waiting[i][f] = s[f]; });
            if (i < most - 1) continue;
            typename A::field folded[A::fields][most];
            const plane all = dense(folded, most, sizeof(typename A::field));
            states_in<A, V>::store_to(all, 0, lane_each<0, 1, most>(a, waiting));
            GUARDIV_NO_UNROLL
            for (int b = 0; b < most; ++b)
              take(c < batch && b == 0,
                   states_in<A, typename A::field>::load_from(all, b * all.column));
            continue;
          }
        }
        take(c == 0, one_lane(a, s));
        if (Lines == in_part) break;
      }
      if (widens) L::store_to(totals, place, total);
    }
  }

  /// How many blocks so many elements are, up to `most`.
  GUARDIV_LOOP_INLINE static int blocks_in(std::int64_t elements, int most) {
    return static_cast<int>(
        lesser<std::uint64_t>(static_cast<std::uint64_t>(elements - 1) / block_length<A> + 1,
                              static_cast<unsigned>(most)));
  }

  /// Only sums with no values are ever of `one_block`, and of those in no order, only plain ones.
  GUARDIV_LOOP_INLINE static bool widens_in(const tile& t) {
    return (!A::ordered && A::fields > 1) || has_values<A> || std::same_as<Total, A> || t.widens;
  }

  /// Stores the states of the only block of some rows, from `r` on.
  template <class S>
  GUARDIV_LOOP_INLINE static void store_block(const plane& totals, std::int64_t r, const S& s,
                                              bool widens) {
    using V = typename S::lanes;
    if (!widens)
      return states_in<A, V>::store_to(totals, r * std::int64_t{sizeof(typename A::field)}, s);
    states_in<Total, V>::store_to(totals, r * std::int64_t{sizeof(typename Total::field)},
                                  as_total<Total, A>(s));
  }

  template <class S>
  GUARDIV_LOOP_INLINE static S merge_totals(const A& a, const S& x, const S& y) {
    if constexpr (std::same_as<Total, A>) return a.merge(x, y);
    if constexpr (!std::same_as<Total, A>) return Total::merge(x, y);
  }

  /// Takes the first rows, with a block of each to a batch, and says how many. Unless `Lines` is 0,
  /// they have just so many.
  template <class Arch, int Lines = 0>
  GUARDIV_WHOLE GUARDIV_NOINLINE static std::int64_t take_batches(const tile& t) {
    using V = single<typename A::field, Arch>;
    using L = states_in<Total, V>;
    constexpr int depth = Lines == 0 ? batches_at_once : 1;
    const auto& a = parameters_of<A>(t);
    plane totals = copy_of(t.output());
    const bool fresh = Lines != 0 || t.fresh, widens = widens_in(t);
    const std::int64_t rows = t.rows & -V::width, columns = Lines != 0 ? Lines * lanes : t.columns;
    plane inputs[count];
    for_each_index<count>([&](int k) GUARDIV_LOOP { inputs[k] = copy_of(t.inputs[k]); });
    for (std::int64_t r = 0; r < rows; r += V::width) {
      const std::int64_t place = r * std::int64_t{sizeof(typename Total::field)};
      for (std::int64_t first = 0; first < columns; first += depth * block_length<A>) {
        const int n = depth == 1 ? 1 : blocks_in(columns - first, depth);
        state<V, A::fields> waiting[depth][V::width];
        GUARDIV_NO_UNROLL
        for (int i = 0; i < V::width; ++i) {
          GUARDIV_NO_UNROLL
          for (int b = 0; b < n; ++b) {
            const std::int64_t c = first + b * block_length<A>;
            auto s = take_block<Arch, Lines>(a, t, a.identity(), inputs, r + i, c, columns - c);
            for_each_index<A::fields>([&](int f) GUARDIV_LOOP { waiting[b][i][f] = s[f]; });
          }
        }
        GUARDIV_NO_UNROLL
        for (int b = 0; b < n; ++b) {
          auto s = lane_each<0, 1, V::width>(a, waiting[b]);
          if (fresh && first + b == 0) {
            store_block(totals, r, s, widens);
          } else {
            L::store_to(totals, place,
                        merge_totals(a, L::load_from(totals, place), as_total<Total, A>(s)));
          }
        }
      }
    }
    return rows;
  }

  /// Likewise for rows of `K` elements, which shuffles turn into a register for each element.
  template <class Arch, int K>
  GUARDIV_WHOLE GUARDIV_NOINLINE static std::int64_t take_pixels(const tile& t) {
    using V = single<float, Arch>;
    const auto& a = parameters_of<A>(t);
    plane totals = t.output(), from = t.input();
    const bool widens = widens_in(t);
    const std::int64_t rows = t.rows & -V::width;
    for (std::int64_t r = 0; r < rows; r += V::width) {
      const tuple_block<typename V::part, K> pixels(from.data + r * 4 * K);
      // The tree pairs the even lanes first.
      const V leaves[] = {pixels.template channel<0>(),
                          pixels.template channel < K == 2 ? 1 : 2 > (),
                          pixels.template channel<1>(), pixels.template channel<K - 1>()};
      const auto load_input = [&](constant<0>, V*, int i) GUARDIV_LOOP { return leaves[i]; };
      auto s = a.step(states_in<A, V>::repeated(a.identity()),
                      block<V, types<float>, K, decltype(load_input)>{load_input, K});
      store_block(totals, r, s, widens);
    }
    return rows;
  }

  /// Likewise for other rows that are shorter than a line.
  template <class Arch>
  GUARDIV_WHOLE GUARDIV_NOINLINE static std::int64_t take_tuples(const tile& t) {
    using V = single<float, Arch>;
    using Row = line<float, Arch>;
    const auto& a = parameters_of<A>(t);
    plane totals = t.output(), from = t.input();
    const bool widens = widens_in(t);
    // The lanes of the last rows would run past the end.
    const std::int64_t rows = t.rows - (lanes - 1) / t.columns;
    const auto columns = static_cast<int>(t.columns);
    auto none = states_in<A, Row>::repeated(a.identity());
    for (std::int64_t next = 0; next < rows; next += V::width) {
      const std::int64_t r = lesser(next, rows - V::width);
      std::byte* row = from.at(r);
      state<V, A::fields> waiting[V::width];
      for_each_index<V::width>([&](int i) GUARDIV_LOOP {
        const auto load_input = [&](constant<0>, Row*, int) GUARDIV_LOOP { return load<Row>(row); };
        auto s = a.step(none, block<Row, types<float>, 1, decltype(load_input)>{load_input, 1});
        waiting[i] = halve<Arch, 0, 1>(a, first_lanes(a, s, columns));
        row += from.row;
      });
      store_block(totals, r, lane_each<0, 1, V::width>(a, waiting), widens);
    }
    return rows;
  }
};

/// All that a call with one output compiles of that.
template <accumulator A>
struct one_row_of : along_kernel<A> {
  template <class Arch>
  static void run(const tile& t) {
    along_kernel<A>::template take_rest<Arch>(t, 0);
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
