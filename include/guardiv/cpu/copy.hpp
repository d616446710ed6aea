#pragma once

#include <guardiv/cpu/tile.hpp>
#include <guardiv/simd/deinterleave.hpp>

namespace guardiv::detail::inline GUARDIV_ABI {

/// Fills `size` bytes with copies of their first `period`.
inline void repeat_bytes(std::byte* data, std::int64_t period, std::int64_t size) {
  for (std::int64_t done = period; done < size; done *= 2) {
    __builtin_memcpy(data + done, data, static_cast<std::size_t>(lesser(done, size - done)));
  }
}

/// Copies elements of `sizeof(T)` bytes between any strides. It brings strided operands to the
/// other kernels, so the layouts that short inner extents and transposes give are done by shuffles.
template <std::unsigned_integral T>
struct copy_kernel {
  template <class Arch>
  GUARDIV_WHOLE GUARDIV_NOINLINE static void run(const tile& t) {
    using R = shuffle_register<T, Arch>;
    const plane to = t.output();
    const plane from = t.input();
    std::int64_t rows_done = 0;
    std::int64_t columns_done = 0;
    if (to.column == size && from.row == 0 && to.row == t.columns * size && t.rows > 1) {
      copy_each(to, from, 1, t.columns);
      return repeat_bytes(to.data, to.row, to.row * t.rows);
    }
    if (to.column == size) {
      if (from.column == size && t.columns * size > 128) {
        for (; rows_done < t.rows; ++rows_done) {
          __builtin_memcpy(to.at(rows_done), from.at(rows_done),
                           static_cast<std::size_t>(t.columns * size));
        }
      } else if (from.column == size && t.columns > 1) {
        return copy_short_rows(to, from, t.rows, t.columns * size);
      } else if constexpr (raw_size<R> > 1) {
        shuffle_bulk<R>(to, from, t.rows, t.columns, rows_done, columns_done);
      }
    }
    if (rows_done == t.rows || columns_done == t.columns) return;
    copy_each(to.from(rows_done, columns_done), from.from(rows_done, columns_done),
              t.rows - rows_done, t.columns - columns_done);
  }

  /// With no shuffles.
  GUARDIV_LOOP_INLINE static void copy_each(plane to, plane from, std::int64_t rows,
                                            std::int64_t columns) {
    if (columns < 8 && rows > columns) {
      to = to.turned(), from = from.turned();
      const std::int64_t old = rows;
      rows = columns;
      columns = old;
    }
    for (std::int64_t r = 0; r < rows; ++r) {
      const auto copy = [&](std::int64_t c)
                            GUARDIV_LOOP { write(to.at(r, c), read<T>(from.at(r, c))); };
      // With one store to a turn, a loop's speed would depend on where its code lies.
      if (columns % 2 != 0) copy(0);
      GUARDIV_NO_UNROLL
      for (std::int64_t c = columns % 2; c < columns; c += 2) copy(c), copy(c + 1);
    }
  }

 private:
  static constexpr int size = sizeof(T);

  /// A row of 2 to 128 bytes is two moves that may overlap.
  template <int Width = 64>
  GUARDIV_LOOP_INLINE static void copy_short_rows(plane to, plane from, std::int64_t rows,
                                                  std::int64_t bytes) {
    if constexpr (Width > 2 * size) {
      if (bytes < Width) return copy_short_rows<Width / 2>(to, from, rows, bytes);
    }
    for (std::int64_t r = 0; r < rows; ++r) {
      __builtin_memcpy(to.at(r), from.at(r), Width);
      __builtin_memcpy(to.at(r) + bytes - Width, from.at(r) + bytes - Width, Width);
    }
  }

  /// Copies all columns of the first rows, or all rows of the first columns, and says how many.
  template <class R>
  GUARDIV_LOOP_INLINE static void shuffle_bulk(plane to, plane from, std::int64_t rows,
                                               std::int64_t columns, std::int64_t& rows_done,
                                               std::int64_t& columns_done) {
    constexpr int w = raw_size<R>;
    if (from.row == size && to.row == columns * size && columns >= 2 && columns <= 4 &&
        (from.column == 0 || (shuffles_freely<T> && columns % w != 0))) {
      rows_done = rows / w * w;
      if (columns == 2) interleave<R, 2>(to.data, from, rows_done);
      if (columns == 3) interleave<R, 3>(to.data, from, rows_done);
      if (columns == 4) interleave<R, 4>(to.data, from, rows_done);
    } else if (from.column == 2 * size && columns >= w && (from.row != size || rows != 2)) {
      columns_done = columns;
      every_other<R>(to, from, rows, columns);
    } else if (from.column == 2 * size) {
      columns_done = deinterleave<R, 2>(to, from, rows, columns);
    } else if (from.column == 3 * size && (shuffles_freely<T> || (from.row == size && rows == 3))) {
      columns_done = deinterleave<R, 3>(to, from, rows, columns);
    } else if (from.column == 4 * size) {
      columns_done = deinterleave<R, 4>(to, from, rows, columns);
    } else if (from.column == 0 && columns > 1 && columns < w && to.row == columns * size) {
      // Each row runs into the next, which is written after it.
      rows_done = greater<std::int64_t>(rows - (w - 1) / columns, 0);
      for (std::int64_t r = 0; r < rows_done; ++r) write(to.at(r), R{} + read<T>(from.at(r)));
    } else if (from.column == 0) {
      columns_done = columns / w * w;
      for (std::int64_t r = 0; r < rows; ++r) {
        const R x = R{} + read<T>(from.at(r));
        // Two stores to a turn, as in `copy_each`.
        for (std::int64_t c = 0; c < columns_done; c += 2 * w) {
          write(to.at(r) + c * size, x);
          write(to.at(r) + lesser(c + w, columns_done - w) * size, x);
        }
      }
    } else if (from.column == -size) {
      columns_done = columns / w * w;
      for (std::int64_t r = 0; r < rows; ++r) {
        for (std::int64_t c = 0; c + w <= columns; c += w) {
          const R x = read<R>(from.at(r) - (c + w - 1) * size);
          write(to.at(r) + c * size, shuffle<w>(x, x, [](int i) { return w - 1 - i; }));
        }
      }
    } else if (from.row == size) {
      constexpr int side = column_block<R>::side;
      columns_done = rows < side ? 0 : columns / w * w;
      for (std::int64_t c = 0; c < columns_done; c += w) {
        // The last square steps back over rows that are done.
        for (std::int64_t r = 0; r < rows; r += side) {
          const std::int64_t top = lesser(r, rows - side);
          const column_block<R> turned(from.at(top, c), from.column);
          GUARDIV_UNROLL
          for (int i = 0; i < side; ++i) write(to.at(top + i, c), turned.column[i]);
        }
      }
    }
  }

  /// a x b x c becomes a b c. The last step of a row goes back over others, and the inner loop is
  /// the longer one.
  template <class R>
  GUARDIV_LOOP_INLINE static void every_other(plane to, plane from, std::int64_t rows,
                                              std::int64_t columns) {
    constexpr std::int64_t w = raw_size<R>;
    const std::int64_t by_rows = rows < columns / w ? columns / w * w : 0;
    for (std::int64_t r = 0; by_rows > 0 && r < rows; ++r) {
      for (std::int64_t c = 0; c < by_rows; c += w)
        write(to.at(r) + c * size, read_every_other<R>(from.at(r) + 2 * c * size));
    }
    for (std::int64_t next = by_rows; next < columns; next += w) {
      const std::int64_t c = lesser(next, columns - w);
      for (std::int64_t r = 0; r < rows; ++r)
        write(to.at(r, c), read_every_other<R>(from.at(r, c)));
    }
  }

  /// The columns r r, g g and b b become r g b r g b. It takes fewer shuffles if they are one
  /// column.
  template <class R, int K>
  GUARDIV_LOOP_INLINE static void interleave(std::byte* to, plane from, std::int64_t n) {
    constexpr int w = raw_size<R>;
    for (std::int64_t i = 0; i < n; i += w) {
      const auto column = [&](int k) GUARDIV_LOOP {
        return read<R>(from.data + i * size + k * from.column);
      };
      [&]<int... J>(std::integer_sequence<int, J...> all) GUARDIV_LOOP {
        const R first = column(0);
        if (from.column == 0 || !shuffles_freely<T>)
          return (write(to + (i * K + J * w) * size, spread<K, J>(first)), ...);
        const R columns[] = {column(J)...};
        (write(to + (i * K + J * w) * size, mixed<J>(columns, all)), ...);
      }
      (std::make_integer_sequence<int, K>{});
    }
  }

  /// Register `J` of a a a b b b c c c, if `K` is 3.
  template <int K, int J, class R>
  GUARDIV_LOOP_INLINE static R spread(R x) {
    return shuffle<raw_size<R>>(x, x, [](int i) { return (J * raw_size<R> + i) / K; });
  }

  /// Register `J` of the tuples that have these columns.
  template <int J, class R, int... Later>
  GUARDIV_LOOP_INLINE static R mixed(const R* columns,
                                     std::integer_sequence<int, 0, Later...> /*all*/) {
    constexpr int count = 1 + sizeof...(Later);
    R x = spread<count, J>(*columns);
    ((x = with_column<count, J, Later>(x, columns[Later])), ...);
    return x;
  }

  template <int K, int J, int Column, class R>
  GUARDIV_LOOP_INLINE static R with_column(R x, R column) {
    return shuffle<raw_size<R>>(x, spread<K, J>(column), [](int i) {
      return (J * raw_size<R> + i) % K == Column ? raw_size<R> + i : i;
    });
  }

  /// r g b r g b becomes the rows r r, g g and b b, if `K` is 3. Rows that are not the channels of
  /// one tuple are each the first of their own. It says how many columns it took.
  template <class R, int K>
  GUARDIV_LOOP_INLINE static std::int64_t deinterleave(plane to, plane from, std::int64_t rows,
                                                       std::int64_t columns) {
    if (from.row == -size) to = flipped(to, rows), from = flipped(from, rows);
    const std::int64_t channels = from.row == size && rows <= K ? rows : 1;
    // The other channels of the last tuple may not be there.
    const std::int64_t whole = channels == K ? columns : columns - 1;
    if (whole < raw_size<R> || (K == 2 && channels == 1)) return 0;
    for (std::int64_t r = 0; r < rows; r += channels) {
      if (K > 2 && channels == 1) {
        part_tuples<R, K, 1>(to.at(r), 0, from.at(r), 1, whole);
      } else {
        part_tuples<R, K, K>(to.data, to.row, from.data, channels, whole);
      }
    }
    return whole;
  }

  /// The first `channels` of `n` tuples into rows that are `pitch` apart. Those are 1 if `Most` is,
  /// and else from 2 to that.
  template <class R, int K, int Most>
  GUARDIV_WHOLE GUARDIV_NOINLINE static void part_tuples(std::byte* to, std::int64_t pitch,
                                                         const std::byte* from,
                                                         std::int64_t channels, std::int64_t n) {
    constexpr std::int64_t w = raw_size<R>;
    // A second turn takes the last register, which steps back over others.
    for (std::int64_t c = 0;; c = n - w) {
      for (; c <= n - w; c += w) {
        const tuple_block<R, K> tuples(from + c * K * size);
        [&]<int... J>(std::integer_sequence<int, J...>) GUARDIV_LOOP {
          ((J < 2 || J < channels ? write(to + J * pitch + c * size, tuples.template channel<J>())
                                  : void()),
           ...);
        }
        (std::make_integer_sequence<int, Most>{});
      }
      if (c == n) return;
    }
  }

  GUARDIV_LOOP_INLINE static plane flipped(const plane& p, std::int64_t rows) {
    return {p.at(rows - 1), -p.row, p.column};
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
