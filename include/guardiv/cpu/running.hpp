#pragma once

#include <guardiv/cpu/series.hpp>

namespace guardiv::detail::inline GUARDIV_ABI {

/// A `Statistic` of math/running.hpp along the rows of a group.
template <element In, element Out, presence P, class Statistic>
struct running_job {
  Statistic statistic;
  /// As in `refuse_position`.
  std::int64_t inner;

  void run(const group& g) const {
    for (std::int64_t first = 0, n = 0; first < g.size && g.count > 0; first += n) {
      if constexpr (GUARDIV_SIMD && std::same_as<typename Statistic::lanes, double>) {
        using V = single<double, native_arch>;
        n = g.refused == nullptr ? rows_together<V>(g, first, most_rows<V>) : 0;
        if (n > 0) {
          scan<V>(g, first, n);
          continue;
        }
      }
      n = rows_together<double>(g, first, most_rows<double>);
      scan<double>(g, first, n);
    }
  }

 private:
  template <class V>
  using state_in = typename Statistic::template state<V>;

  /// Their states fit one stage.
  template <class V>
  static constexpr std::int64_t most_rows =
      stage_bytes / std::int64_t{sizeof(state_in<V>)} * lane_traits<V>::size;

  template <class V>
  GUARDIV_WHOLE GUARDIV_NOINLINE void scan(const group& g, std::int64_t top,
                                           std::int64_t rows) const {
    constexpr std::int64_t lanes = lane_traits<V>::size;
    const Statistic self = statistic;
    scratch rest = *g.room;
    auto* const states = rest.take<state_in<V>>(rows / lanes);
    for (std::int64_t k = 0; k < rows / lanes; ++k) states[k] = self.template start<V>();
    const auto run = [&](const series_piece piece) GUARDIV_LOOP {
      const auto step = [&](state_in<V>& s, std::int64_t i, std::int64_t c) GUARDIV_LOOP {
        const auto term = term_at<In, P, V>(
            piece.x.data + i * piece.x.row + c * std::int64_t{sizeof(In)}, piece.present.at(i, c));
        store<Out>(piece.out.at(i) + c * std::int64_t{sizeof(Out)}, self.step(s, term.x, term.one));
        if (lanes > 1 || (rows > 1 && c % 8 == 0)) piece.coming.of_row(c).fetch(i);
        if constexpr (Statistic::may_refuse && element<V>) {
          if (s.refused) refuse_position(g, top + c, piece.first + i, inner);
        }
      };
      // A few states stay in the registers, where two hide each other's waits. Many go in the order
      // of memory.
      constexpr std::int64_t few = lanes > 1 ? 2 * lanes : 1;
      if (rows <= few) {
        state_in<V> a = states[0], b = states[rows / lanes - 1];
        std::int64_t i = 0;
        // An integer sum takes less time than a turn of its loop.
        if constexpr (integer<Out>) {
          for (; i + 4 <= piece.n; i += 4)
            for_each_index<4>([&](int j) GUARDIV_LOOP { step(a, i + j, 0); });
        }
        for (; i < piece.n; ++i) {
          step(a, i, 0);
          if (lanes > 1 && rows > lanes) step(b, i, lanes);
        }
        states[rows / lanes - 1] = b, states[0] = a;
      } else {
        for (std::int64_t i = 0; i < piece.n; ++i) {
          for (std::int64_t k = 0; k < rows / lanes; ++k) step(states[k], i, k * lanes);
        }
      }
      return true;
    };
    for_each_piece<Out, P, lanes>(g, top, rows, 0, rest, run);
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
