#pragma once

#include <guardiv/kernel/tile.hpp>
#include <guardiv/simd/deinterleave.hpp>

namespace guardiv::detail::inline GUARDIV_ABI {

/// The sum of each of `columns` tuples of `rows` numbers, from 2 to 15, that follow each other:
/// pixels, points and class scores. Each is a tree of neighbours, as plan/order.hpp says. The count
/// of tuples is a multiple of 8.
template <std::floating_point C>
struct tuple_sum_kernel {
  template <class Arch>
  static void run(const tile& t) {
    using R = shuffle_register<C, Arch>;
    if (t.rows == 2) add<R, 0, 1>(t);
    if (t.rows == 3) add<R, 0, 1, 2>(t);
    if (t.rows == 4) add<R, 0, 1, 2, 3>(t);
    if (t.rows > 4) add_long<R>(t);
  }

 private:
  /// The sum of 1 to 4 numbers.
  template <class R>
  GUARDIV_LOOP_INLINE static R neighbours(const R* x, std::int64_t n) {
    if (n == 1) return x[0];
    if (n == 2) return x[0] + x[1];
    return (x[0] + x[1]) + (n == 3 ? x[2] : x[2] + x[3]);
  }

  template <class R, int... J>
  GUARDIV_LOOP_INLINE static void add(const tile& t) {
    constexpr std::int64_t k = sizeof...(J);
    std::byte* const to = t.output().data;
    const std::byte* const from = t.input().data;
    for (std::int64_t i = 0, end = t.columns * std::int64_t{sizeof(C)}; i < end;
         i += std::int64_t{sizeof(R)}) {
      const tuple_block<R, k> tuples(from + i * k);
      const R x[] = {tuples.template channel<J>()...};
      write(to + i, neighbours(x, k));
    }
  }

  template <class R>
  GUARDIV_LOOP_INLINE static void add_long(const tile& t) {
    using block = column_block<R>;
    constexpr std::int64_t size = sizeof(C);
    const std::int64_t k = t.rows;
    const std::int64_t left = k % 4;
    std::byte* const to = t.output().data;
    const std::byte* from = t.input().data;
    // The sum of the last `n` of the four numbers before `end`.
    const auto four = [&](std::int64_t end, std::int64_t n) GUARDIV_LOOP {
      R x[4];
      GUARDIV_UNROLL
      for (int j = 0; j < 4; j += block::side) {
        const block part(from + (end - 4 + j) * size, k * size);
        GUARDIV_UNROLL
        for (int c = 0; c < block::side; ++c) x[j + c] = part.column[c];
      }
      return n == 4   ? neighbours(x, 4)
             : n == 3 ? neighbours(x + 1, 3)
             : n == 2 ? x[2] + x[3]
                      : x[3];
    };
    for (std::int64_t i = 0, n = t.columns; i < n; i += block::lanes) {
      R sum = left != 0 ? four(k, left) : -R{};
      if ((k & 4) != 0) sum += four(k - left, 4);
      if (k >= 8) sum += four(4, 4) + four(8, 4);
      write(to + i * size, sum);
      from += block::lanes * k * size;
    }
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
