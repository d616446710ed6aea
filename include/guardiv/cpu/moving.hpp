#pragma once

#include <guardiv/cpu/window.hpp>

namespace guardiv::detail::inline GUARDIV_ABI {

/// A `Statistic` of math/moving.hpp over each window of the rows of a group.
template <element In, element Out, presence P, class Statistic>
struct moving_job {
  Statistic statistic;
  std::int64_t window;
  /// As in `refuse_position`.
  std::int64_t inner;

  /// Neighbouring rows go a register at a time, if there are enough of them.
  void run(const group& g) const {
    for (std::int64_t first = 0, n = 0; first < g.size && g.count > 0; first += n) {
      if constexpr (GUARDIV_SIMD && std::same_as<typename Statistic::lanes, double>) {
        using V = single<double, native_arch>;
        n = rows_together<V>(g, first, 128);
        // The parts of a row take no heap that the row would not.
        const std::int64_t parts = fits<V>(g, 8) ? 8 : V::width;
        const bool cuts =
            n == 0 && g.count >= 64 * greater<std::int64_t>(window, 16) && fits<V>(g, parts);
        if (cuts) n = 1;
        const auto in_lanes = [&](bool looks) {
          return cuts ? scan_in_parts<V>(g, first, parts, looks)
                      : scan<V>(g, first, n, looks ? g.count : 0);
        };
        if (g.refused == nullptr && n > 0 && attempt(g, in_lanes)) continue;
      }
      n = greater<std::int64_t>(n, 1);
      for (std::int64_t row = first; row < first + n; ++row) {
        if (!attempt(g, [&](bool looks) { return scan<double>(g, row, 1, looks ? g.count : 0); }))
          scan<double, std::same_as<In, double>>(g, row, 1);
      }
    }
  }

 private:
  template <class V, bool Scales = false>
  using scanner =
      window_scan<In, P, V, typename Statistic::template sum<V, Scales>, Statistic::wide>;

  /// A scan gives up at an extreme double, which is too late if it writes over its input. It then
  /// looks first.
  template <class Scan>
  static bool attempt(const group& g, const Scan& scan) {
    bool overwrites = false;
    for (int k = 0; std::same_as<In, double> && k < g.inputs; ++k)
      overwrites |= g.arrays[k].made != nullptr || g.arrays[k].at.data == g.out().at.data;
    return (!overwrites || scan(true)) && scan(false);
  }

  /// Whether the scans of so many rows fit the scratch memory, beside their stages.
  template <class V, bool Scales = false>
  [[nodiscard]] bool fits(const group& g, std::int64_t rows, std::int64_t spare = 4 << 10) const {
    const std::int64_t stages = (g.arrays->made != nullptr ? 2 : 1) * stage_bytes / 8 *
                                std::int64_t{sizeof(In) + sizeof(Out) + 1};
    return rows / lane_traits<V>::size * scanner<V, Scales>(window, g.count).bytes() + stages +
               spare <=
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

  /// The first `skipped` results of each row are not stored, and if that is all, it only looks for
  /// extreme elements. Unless it `Scales`, it stops at one. It says whether it came to the end.
  template <class V, bool Scales = false>
  GUARDIV_WHOLE GUARDIV_NOINLINE bool scan(const group& g, std::int64_t top, std::int64_t rows,
                                           std::int64_t skipped = 0) const {
    constexpr std::int64_t lanes = lane_traits<V>::size;
    const scanner<V, Scales> s(window, g.count);
    scratch rest = *g.room;
    const std::int64_t scans = skipped < g.count ? rows / lanes : 0;
    const buffer heap =
        fits<V, Scales>(g, scans * lanes, 1 << 10) ? buffer() : buffer(scans * s.bytes());
    std::byte* const memory = heap.get() != nullptr ? heap.get() : rest.take(scans * s.bytes());
    for (std::int64_t k = 0; k < scans; ++k)
      __builtin_memset(memory + k * s.bytes(), 0, static_cast<std::size_t>(s.cleared_bytes()));
    const auto run = [&](const series_piece& piece) GUARDIV_LOOP {
      if (!Scales && has_extreme<V>(piece, rows)) return false;
      for (std::int64_t c = 0; c < scans * lanes; c += lanes) {
        const plane out = piece.out.from(0, c);
        const coming_lines coming = piece.coming.of_row(c);
        const auto emit = [&](const auto& result) GUARDIV_LOOP {
          s.run(memory + c / lanes * s.bytes(), piece.first, piece.n, piece.x.from(0, c),
                piece.present.from(0, c), [&](std::int64_t i, const auto& w) GUARDIV_LOOP {
                  if constexpr (lanes > 1) coming.fetch(i);
                  store<Out>(out.at(i), result(i, w));
                });
        };
        const auto size = static_cast<double>(window);
        if constexpr (Statistic::has_plain) {
          if (piece.first + 1 >= window && statistic.is_plain(size)) {
            emit([self = statistic, by = V(size)](std::int64_t /*i*/, const auto& w)
                     GUARDIV_ALWAYS { return self.plain(w, by); });
            continue;
          }
        }
        emit([&](std::int64_t i, const auto& w) GUARDIV_ALWAYS {
          const std::int64_t position = piece.first + i;
          const V count = w.count_or(V(static_cast<double>(lesser(position + 1, window))));
          if constexpr (element<V>) {
            if (g.refused != nullptr && statistic.refuses(count))
              refuse_position(g, top, position, inner);
          }
          return statistic(w, count);
        });
      }
      return true;
    };
    return for_each_piece<Out, P, lanes>(g, top, rows, skipped, rest, run);
  }

  /// Whether a piece has a finite double outside the statistic's range.
  template <class V>
  GUARDIV_LOOP_INLINE static bool has_extreme(const series_piece& piece, std::int64_t rows) {
    if constexpr (std::same_as<In, double>) {
      using I = int_lanes<V>;
      using U = uint_lanes<V>;
      // Adding the least normal value wraps infinity and NaN around to the negative integers, and
      // taking 1 away makes a zero the largest.
      I most(0), least = magnitude_key(V(1));
      for (std::int64_t c = 0; c < rows; c += lane_traits<V>::size) {
        for (std::int64_t i = 0; i < piece.n; ++i) {
          const V x = term_at<In, mask_of(P), V>(piece.x.at(i, c), piece.present.at(i, c)).x;
          const U size = reinterpret<std::uint64_t>(absolute(x));
          most = maximum<std::int32_t>(
              most, reinterpret<std::int64_t>(size + U(double_format::min_normal)));
          if constexpr (Statistic::least > 0)
            least = minimum<std::int32_t>(least, magnitude_key(reinterpret<double>(size - U(1))));
        }
      }
      return any_lane(most > magnitude_key(V(Statistic::most))) ||
             (Statistic::least > 0 && any_lane(magnitude_key(V(Statistic::least)) > least));
    }
    return false;
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
