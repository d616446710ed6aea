#pragma once

#include <guardiv/simd/memory.hpp>

// Shuffles that undo interleaving.

namespace guardiv::detail::inline GUARDIV_ABI {

/// The vector of `T` that shuffles best. AVX2 cannot move lanes narrower than 32 bits between the
/// halves of a register.
template <class T, class Arch>
using shuffle_register =
    raw<T, lesser<int>(register_of<T, Arch>::lanes, (sizeof(T) >= 4 ? 32 : 16) / sizeof(T))>;

/// As many tuples of `K` numbers as `R` has lanes.
template <class R, int K>
class tuple_block {
 public:
  GUARDIV_LOOP_INLINE explicit tuple_block(const std::byte* from)
      : x_{read<R>(from), read<R>(from + sizeof(R)), read<R>(from + lesser(2, K - 1) * sizeof(R)),
           read<R>(from + (K - 1) * sizeof(R))} {}

  /// Number `J` of each tuple.
  template <int J>
  [[nodiscard]] GUARDIV_LOOP_INLINE R channel() const {
    constexpr int w = raw_size<R>;
    if constexpr (K == 3) {
      // Three is odd, so the wanted numbers lie in different lanes: blends collect them for one
      // shuffle.
      const R two = shuffle<w>(x_[0], x_[1], [](int i) { return (w + i) % 3 == J ? w + i : i; });
      const R all = shuffle<w>(two, x_[2], [](int i) { return (2 * w + i) % 3 == J ? w + i : i; });
      return shuffle<w>(all, all, [](int i) { return (3 * i + J) % w; });
    } else {
      const R low = shuffle<w>(x_[0], x_[1], [](int i) { return (2 * i + J % 2); });
      if constexpr (K == 2) return low;
      const R high = shuffle<w>(x_[2], x_[3], [](int i) { return (2 * i + J % 2); });
      return shuffle<w>(low, high, [](int i) { return 2 * i + J / 2; });
    }
  }

 private:
  R x_[4];
};

/// The first 16 bytes of as many rows as `R` has lanes, by column.
template <class R>
struct column_block {
  static constexpr int lanes = raw_size<R>;
  static constexpr int side = lesser<int>(lanes, 16 / sizeof(raw_lane<R>));
  R column[side];

  /// Each half of a register holds a square. Interleaving the two halves of its rows log2(side)
  /// times transposes it.
  GUARDIV_LOOP_INLINE column_block(const std::byte* from, std::int64_t stride) {
    using row = raw<raw_lane<R>, side>;
    GUARDIV_UNROLL
    for (int i = 0; i < side; ++i) {
      column[i] = shuffle<lanes>(read<row>(from + i * stride),
                                 read<row>(from + (i + lanes - side) * stride), in_order{});
    }
    GUARDIV_UNROLL
    for (int round = 1; round < side; round *= 2) {
      const column_block rows = *this;
      GUARDIV_UNROLL
      for (int i = 0; i < side / 2; ++i) {
        column[2 * i] = interleave<0>(rows.column[i], rows.column[i + side / 2]);
        column[2 * i + 1] = interleave<side / 2>(rows.column[i], rows.column[i + side / 2]);
      }
    }
  }

 private:
  template <int First>
  GUARDIV_LOOP_INLINE static R interleave(R a, R b) {
    return shuffle<lanes>(
        a, b, [](int j) { return j / side * side + First + j % side / 2 + j % 2 * lanes; });
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
