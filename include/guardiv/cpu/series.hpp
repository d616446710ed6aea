#pragma once

#include <guardiv/cpu/panel.hpp>
#include <guardiv/math/guarded_finish.hpp>

// The way of a function that walks along an axis in order, as moving and running statistics do. The
// lanes have a row each, so no instruction set or batch changes a bit.

namespace guardiv::detail::inline GUARDIV_ABI {

/// Memory that later pieces will read and write. Each step of a register fetches one address of
/// both, since a piece goes through its rows in an order that the processor does not foresee.
struct coming_lines {
  plane x;
  plane out;
  bool are_far;

  [[nodiscard]] GUARDIV_LOOP_INLINE coming_lines of_row(std::int64_t r) const {
    return {{advanced(x.data, r * x.row), x.row, x.column},
            {advanced(out.data, r * out.row), out.row, out.column},
            are_far};
  }

  GUARDIV_LOOP_INLINE void fetch(std::int64_t step) const {
    if (are_far) prefetch<2>(x.data, step * x.column), prefetch<2>(out.data, step * out.column);
  }
};

/// Those of one array, during piece `number` of rows that have `count` elements.
template <std::int64_t Lanes>
plane coming_in(const plane& x, const area& piece, std::int64_t number, std::int64_t count) {
  const auto from = [&](std::int64_t r, std::int64_t c, std::int64_t step) {
    return plane{advanced(x.data, (piece.r + r) * x.row + c * x.column), x.row, step * x.column};
  };
  if (stride_order(x.row) < stride_order(x.column)) return from(0, piece.c + piece.columns, 1);
  // The next rows are one stretch, if they are dense and the second cache has room for them.
  if (x.row == count * x.column && piece.rows * x.row <= folded_group_bytes)
    return from(piece.rows, Lanes * piece.c, Lanes);
  // Otherwise the rows of a register take turns, each for as many pieces as it has lanes.
  return from(number % Lanes, piece.c + piece.columns, Lanes);
}

/// `n` positions of some rows. In these planes, a row is one position of all of them.
struct series_piece {
  std::int64_t first;
  std::int64_t n;
  plane x;
  plane present;
  plane out;
  coming_lines coming;
};

/// The rows that go together, as far as they fill registers. Those that lie along memory are turned
/// on their way, and short ones go a stage at a time to share the cost of that. Single numbers are
/// turned only if they are very short.
template <class V>
std::int64_t rows_together(const group& g, std::int64_t first, std::int64_t most) {
  constexpr std::int64_t lanes = lane_traits<V>::size;
  if (stride_order(g.arrays->at.column) < stride_order(g.arrays->at.row)) {
    const std::int64_t staged =
        greater<std::int64_t>(lesser<std::int64_t>(stage_bytes / 8 / g.count, 128), 8);
    most = lesser(most, lanes > 1 || g.count < short_count ? staged : 1);
  }
  return lesser(g.size - first, most) / lanes * lanes;
}

/// Calls `run(piece)` for `rows` outputs from `top` on, for as long as that gives true, and says
/// whether it came to the end. The first `skipped` results of each row are not stored.
template <element Out, presence P, std::int64_t Lanes, class Run>
GUARDIV_LOOP_INLINE bool for_each_piece(const group& g, std::int64_t top, std::int64_t rows,
                                        std::int64_t skipped, scratch rest, const Run& run) {
  const std::int64_t most = greater<std::int64_t>(stage_bytes / 8 / rows, rows > 128 ? 1 : 8);
  const bool are_far = g.memory != traffic::cached || g.size * g.count * 4 > folded_group_bytes;
  for (std::int64_t number = 0, first = 0, n = 0; first < g.count; ++number, first += n) {
    scratch room = rest;
    const bool stores = g.refused == nullptr && first >= skipped;
    n = lesser(most, (first < skipped ? skipped : g.count) - first);
    const area part{top, first, rows, n};
    const plane x = g.fetch(*g.arrays, part, rows > 1, room).turned();
    const plane present = has_mask(P) ? g.fetch(*g.mask(), part, rows > 1, room).turned() : plane{};
    const plane stored = g.out().at.from(top, first).turned();
    const bool direct = stores && g.lies_in_place(g.out(), part, true);
    const plane out = direct ? stored : dense(room.take<Out>(n * rows), rows, sizeof(Out));
    const source& fetched = g.arrays->made != nullptr ? *g.arrays->leaves : *g.arrays;
    const coming_lines coming{coming_in<Lanes>(fetched.at, part, number, g.count),
                              coming_in<Lanes>(g.out().at, part, number, g.count), are_far};
    if (!run(series_piece{first, n, x, present, out, coming})) return false;
    if (stores && !direct)
      run_kernel(copier<Out>(), nullptr, rows, n, stored.turned(), out.turned());
  }
  return true;
}

/// An element, which is 0 where it is absent, and a 1 or a 0 that says which.
template <class V>
struct series_term {
  V x;
  V one;
};

/// The lanes of a 64-bit integer hold its bits.
template <element In, presence P, class V>
GUARDIV_LOOP_INLINE series_term<V> term_at(const std::byte* from, const std::byte* mask) {
  const V given = load<V, loaded_t<centred_input<In, double>>>(from);
  const auto present = [&](V x) GUARDIV_LOOP {
    if constexpr (drops_nan(P)) x = only_where(number_lanes(given), x);
    if constexpr (has_mask(P))
      x = only_where(load<int_lanes<V>, std::uint8_t>(mask) > int_lanes<V>(0), x);
    return x;
  };
  return {present(given), present(V(1))};
}

/// In a trial, refuses the result at a position of an output. `inner` is the number of elements
/// from one position to the next, in row-major order.
GUARDIV_COLD inline void refuse_position(const group& g, std::int64_t output, std::int64_t position,
                                         std::int64_t inner) {
  if (g.refused == nullptr) return;
  const std::int64_t row = g.number_of(output);
  g.refuse((row / inner * g.count + position) * inner + row % inner);
}

/// A double has the digits to spare for a series of narrow elements, unless the result is as wide.
template <element In, element Out>
inline constexpr bool needs_wide = sizeof(In) == 8 || (sizeof(In) == 4 && integer<In>) ||
                                   (floating<In> && std::same_as<Out, double>);

}  // namespace guardiv::detail::inline GUARDIV_ABI
