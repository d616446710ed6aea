#pragma once

#include <guardiv/cpu/panel.hpp>
#include <guardiv/cpu/window.hpp>
#include <guardiv/math/guarded_finish.hpp>
#include <guardiv/scalar/exact_integer.hpp>

namespace guardiv::detail::inline GUARDIV_ABI {

template <element In, element Out, presence P, class Finish>
struct moving_mean_job {
  /// A double has the digits to spare for a window of narrow elements, unless the result is as
  /// wide.
  static constexpr bool wide = sizeof(In) == 8 || (sizeof(In) == 4 && integer<In>) ||
                               (floating<In> && std::same_as<Out, double>);

  Finish divide;
  std::int64_t window;
  /// The elements from one position along the axis to the next, in row-major order.
  std::int64_t inner;

  /// Neighbouring rows go a register at a time, if there are enough of them.
  void run(const group& g) const {
    for (std::int64_t first = 0, n = 0; first < g.size && g.count > 0; first += n) {
      if constexpr (GUARDIV_SIMD && std::same_as<typename Finish::lanes, double>) {
        using V = single<double, native_arch>;
        const bool along = stride_order(g.arrays->at.column) < stride_order(g.arrays->at.row);
        n = lesser<std::int64_t>(g.size - first, along ? rows_along : 128) / V::width * V::width;
        // The parts of a row take no heap that the row would not.
        const std::int64_t parts = fits<V>(g, rows_along) ? rows_along : V::width;
        const bool cuts =
            n == 0 && g.count >= 64 * greater<std::int64_t>(window, 16) && fits<V>(g, parts);
        if (cuts) n = 1;
        const auto in_lanes = [&](bool looks) {
          return cuts ? scan_in_parts<V>(g, first, parts, looks)
                      : scan<V>(g, first, n, looks ? g.count : 0);
        };
        // The lanes give up at a huge double, which is too late if they write over their input.
        if (g.refused == nullptr && n > 0 && (!may_overwrite(g) || in_lanes(true)) &&
            in_lanes(false))
          continue;
      }
      n = greater<std::int64_t>(n, 1);
      for (std::int64_t row = first; row < first + n; ++row) scan<double>(g, row, 1);
    }
  }

  static constexpr std::int64_t rows_along = 8;

  static bool may_overwrite(const group& g) {
    for (int k = 0; std::same_as<In, double> && k < g.inputs; ++k) {
      if (g.arrays[k].made != nullptr || g.arrays[k].at.data == g.out().at.data) return true;
    }
    return false;
  }

  /// Whether the scans of so many rows fit the scratch memory, beside their stages.
  template <class V>
  [[nodiscard]] bool fits(const group& g, std::int64_t rows, std::int64_t spare = 4 << 10) const {
    const std::int64_t stages = (g.arrays->made != nullptr ? 2 : 1) * stage_bytes / 8 *
                                std::int64_t{sizeof(In) + sizeof(Out) + 1};
    return rows / lane_traits<V>::size * window_scan<In, wide, P, V>(window, g.count).bytes() +
               stages + spare <=
           g.room->left();
  }

  /// One long row is cut into parts of whole windows, which the lanes take as rows. Each reads the
  /// window before it before that is written.
  template <class V>
  bool scan_in_parts(const group& g, std::int64_t row, std::int64_t lanes, bool looks) const {
    const std::int64_t length = (g.count / window - 1) / lanes * window;
    const auto in_parts = [&]<class Lanes>(Lanes*, std::int64_t start, std::int64_t parts,
                                           std::int64_t count, std::int64_t skipped) {
      scratch room = *g.room;
      group cut = g;
      cut.arrays = room.take<source>(g.inputs + 1), cut.size = parts, cut.count = count,
      cut.room = &room;
      for (int k = 0; k <= g.inputs; ++k)
        g.place(g.arrays[k], {{row, start, parts, length}, panel::rows_are::runs}, cut.arrays[k],
                room);
      return scan<Lanes>(cut, 0, parts, looks ? count : skipped);
    };
    double* const singly = nullptr;
    return in_parts(singly, lanes * length, 1, g.count - lanes * length, window) &&
           in_parts(static_cast<V*>(nullptr), 0, lanes, length + window, window) &&
           in_parts(singly, 0, 1, window, 0);
  }

  /// The first `skipped` means of each row are not stored, and if that is all, it only looks for
  /// huge elements. It says whether it came to the end.
  template <class V>
  GUARDIV_WHOLE GUARDIV_NOINLINE bool scan(const group& g, std::int64_t top, std::int64_t rows,
                                           std::int64_t skipped = 0) const {
    using scanner = window_scan<In, wide, P, V>;
    using sum = typename scanner::sum;
    constexpr std::int64_t lanes = lane_traits<V>::size;
    const scanner s(window, g.count);
    scratch rest = *g.room;
    const std::int64_t scans = skipped < g.count ? rows / lanes : 0;
    const buffer heap = fits<V>(g, scans * lanes, 1 << 10) ? buffer() : buffer(scans * s.bytes());
    std::byte* const memory = heap.get() != nullptr ? heap.get() : rest.take(scans * s.bytes());
    for (std::int64_t k = 0; k < scans; ++k)
      __builtin_memset(memory + k * s.bytes(), 0, static_cast<std::size_t>(s.cleared_bytes()));
    const std::int64_t most = greater<std::int64_t>(stage_bytes / 8 / rows, 8);
    for (std::int64_t first = 0, n = 0; first < g.count; first += n) {
      scratch room = rest;
      const bool stores = g.refused == nullptr && first >= skipped;
      n = lesser(most, (first < skipped ? skipped : g.count) - first);
      const area piece{top, first, rows, n};
      // In these planes a row is one position of all the rows.
      const auto turned = [](const plane& p) { return plane{p.data, p.column, p.row}; };
      const plane x = turned(g.fetch(*g.arrays, piece, rows > 1, room));
      const plane present =
          has_mask(P) ? turned(g.fetch(*g.mask(), piece, rows > 1, room)) : plane{};
      if (scanner::has_huge(n, rows, x, present)) return false;
      if (scans == 0) continue;
      const plane stored = turned(g.out().at.from(top, first));
      const bool direct = stores && g.lies_in_place(g.out(), piece, true);
      const plane out = direct ? stored : dense(room.take<Out>(n * rows), rows, sizeof(Out));
      const plane next_out = g.out().at.from(top, first + n);
      const plane next_in =
          g.arrays->made != nullptr ? next_out : g.arrays->at.from(top, first + n);
      for (std::int64_t c = 0; c < rows; c += lanes) {
        const auto run = [&](const auto& emit) GUARDIV_LOOP {
          s.run(memory + c / lanes * s.bytes(), first, n, x.from(0, c), present.from(0, c),
                [&, from = next_in.from(c, 0), to = next_out.from(c, 0)](
                    std::int64_t i, const sum& w) GUARDIV_LOOP {
                  // Wide sums are slow enough to hide the fetching of the next piece.
                  if constexpr (wide && lanes > 1) {
                    prefetch<2>(from.data, (i & (lanes - 1)) * from.row + i * from.column);
                    prefetch<2>(to.data, (i & (lanes - 1)) * to.row + i * to.column);
                  }
                  emit(i, w);
                });
        };
        const auto size = static_cast<double>(window);
        if (!wide && !drops_some(P) && sizeof(Out) < 8 && first + 1 >= window &&
            divide.keeps(size)) {
          // Whole windows need no guard. A reciprocal would round ties differently from `finish`.
          run([to = out.from(0, c), by = V(size)](std::int64_t i, const sum& w)
                  GUARDIV_ALWAYS { store<Out>(to.at(i), w.total.over(by)); });
        } else {
          run([&, to = out.from(0, c)](std::int64_t i, const sum& w)
                  GUARDIV_ALWAYS { finish(w, first + i, to.at(i), g, top); });
        }
      }
      if (stores && !direct)
        run_kernel(copier<Out>(), nullptr, rows, n, turned(stored), turned(out));
    }
    return true;
  }

  template <class Total>
  GUARDIV_HOST_INLINE static Out mean_of(const Total& total, double count) {
    if constexpr (long_integer<In> && integer<Out>) {
      // Both parts of the sum are whole, and together they have all its digits.
      const exact_integer exact(static_cast<int128>(total.plain.sum) +
                                static_cast<int128>(total.plain.lost));
      return exact
          .template mean<Out>("moving_mean", static_cast<std::int64_t>(count), rounding::nearest)
          .or_throw();
    } else {
      return convert<Out>(total.over(count));
    }
  }

  template <class V, class Total, bool Counted>
  GUARDIV_HOST_INLINE void finish(const window_sum<V, Total, Counted>& w, std::int64_t position,
                                  std::byte* to, const group& g, std::int64_t output) const {
    V count(static_cast<double>(lesser(position + 1, window)));
    if constexpr (Counted) count = w.count;
    if constexpr (element<V>) {
      if (g.refused != nullptr && divide.refuses(count)) {
        const std::int64_t row = g.number_of(output);
        g.refuse((row / inner * g.count + position) * inner + row % inner);
      }
      write(to,
            divide.keeps(count) ? mean_of(w.total, count) : divide.guarded(w.total.value(), count));
    } else {
      const auto plain = divide.keeps(count);
      const V mean = w.total.over(at_least(count, V(1)));
      store<Out>(to, any_lane(!plain)
                         ? select(plain, mean, divide.unrounded(w.total.value(), count))
                         : mean);
    }
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
