#pragma once

#include <guardiv/kernel/tile.hpp>
#include <guardiv/simd/deinterleave.hpp>

namespace guardiv::detail::inline GUARDIV_ABI {

/// The sum of each of `columns` tuples of `rows` numbers, from 2 to 15, that follow each other:
/// pixels, points and class scores. They are added in the order of one block of a reduction, and
/// need no wider total. The count of tuples is a multiple of 8.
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
  template <class R, int... J>
  GUARDIV_HOST_INLINE static void add(const tile& t) {
    constexpr std::int64_t k = sizeof...(J);
    std::byte* const to = t.output().data;
    const std::byte* const from = t.input().data;
    for (std::int64_t i = 0, end = t.columns * std::int64_t{sizeof(C)}; i < end;
         i += std::int64_t{sizeof(R)}) {
      const tuple_block<R, k> tuples(from + i * k);
      write(to + i, (... + tuples.template channel<J>()));
    }
  }

  template <class R>
  GUARDIV_HOST_INLINE static void add_long(const tile& t) {
    using block = column_block<R>;
    constexpr std::int64_t size = sizeof(C);
    const std::int64_t k = t.rows;
    const std::int64_t in_tree = k / 8 * 8;
    const std::int64_t left = k % block::side;
    std::byte* const to = t.output().data;
    const std::byte* from = t.input().data;
    const auto at = [&](std::int64_t j) GUARDIV_ALWAYS { return block(from + j * size, k * size); };
    for (std::int64_t i = 0, n = t.columns; i < n; i += block::lanes) {
      R sum = -R{};
      for (std::int64_t j = in_tree; j < k - left; j += block::side) {
        const block x = at(j);
        GUARDIV_UNROLL
        for (const R& column : x.column) sum += column;
      }
      if (left != 0) {
        // The last block steps back over numbers that are in.
        const block x = at(k - block::side);
        GUARDIV_UNROLL
        for (int j = 1; j < block::side; ++j) {
          if (j + left >= block::side) sum += x.column[j];
        }
      }
      if (in_tree != 0) {
        const auto x = [&](int j) GUARDIV_ALWAYS {
          return at(j - j % block::side).column[j % block::side];
        };
        sum += ((x(0) + x(1)) + (x(2) + x(3))) + ((x(4) + x(5)) + (x(6) + x(7)));
      }
      write(to + i * size, sum);
      from += block::lanes * k * size;
    }
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
