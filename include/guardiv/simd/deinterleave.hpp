#pragma once

#include <guardiv/simd/memory.hpp>

// Shuffles that undo interleaving.

namespace guardiv::detail::inline GUARDIV_ABI {

/// The vector of `T` that shuffles best. AVX2 cannot move lanes narrower than 32 bits between the
/// halves of a register.
template <class T, class Arch>
using shuffle_register =
    raw<T, lesser<int>(register_of<T, Arch>::lanes, (sizeof(T) >= 4 ? 32 : 16) / sizeof(T))>;

/// Whether a shuffle can put such lanes in any order. SSE2 has none for bytes and words.
template <class T>
inline constexpr bool shuffles_freely =
#if GUARDIV_SIMD_X86 && !defined(__SSSE3__)
    sizeof(T) >= 4;
#else
    true;
#endif

/// The lanes of a **half**. AVX shuffles quickest within the halves of its 32 bytes, so the loads
/// do all that would cross them. Any other register is one half.
template <class R>
inline constexpr int half_size = sizeof(R) == 32 ? raw_size<R> / 2 : raw_size<R>;

/// A register with its lanes after the first `Half`, if it has any, from so many bytes further on.
template <class R, int Half = half_size<R>>
GUARDIV_LOOP_INLINE R read_halves(const std::byte* from, std::int64_t distance) {
  using part = raw<raw_lane<R>, Half>;
  const part low = read<part>(from);
  return shuffle<raw_size<R>>(low, Half < raw_size<R> ? read<part>(from + distance) : low,
                              in_order{});
}

/// `shuffle` of each run of `Half` lanes by itself.
template <int Half, class R, class Index>
GUARDIV_LOOP_INLINE R shuffle_halves(R a, R b, Index /*index*/) {
  // Floats have a shuffle of two registers where integers have none.
  using T = std::conditional_t<sizeof(raw_lane<R>) == 4, float, raw_lane<R>>;
  return bit_cast<R>(shuffle<raw_size<R>>(as_lanes<T>(a), as_lanes<T>(b), [](int i) {
    const int own = Index{}(i % Half);
    return own / Half * raw_size<R> + i - i % Half + own % Half;
  }));
}

/// a x b x c as a b c. It reads nothing after the last of those.
template <class R>
GUARDIV_LOOP_INLINE R read_every_other(const std::byte* from) {
  const R mixed =
      shuffle_halves<half_size<R>>(read<R>(from), read<R>(from + sizeof(R) - sizeof(raw_lane<R>)),
                                   [](int j) { return 2 * j + 2 * j / half_size<R>; });
  if constexpr (half_size<R> == raw_size<R>) {
    return mixed;
  } else {
    const auto words = opaque_register(as_lanes<double>(mixed));
    return bit_cast<R>(shuffle<4>(words, words, [](int j) { return j % 2 * 2 + j / 2; }));
  }
}

/// As many tuples of `K` numbers as `R` has lanes.
template <class R, int K>
class tuple_block {
 public:
  GUARDIV_LOOP_INLINE explicit tuple_block(const std::byte* from)
      : x_{part(from, 0), part(from, 1), part(from, lesser(2, K - 1)), part(from, K - 1)} {}

  /// Number `J` of each tuple.
  template <int J>
  [[nodiscard]] GUARDIV_LOOP_INLINE R channel() const {
    if constexpr (K == 3) {
      // Three is odd, so the wanted numbers lie in different lanes: blends collect them for one
      // shuffle.
      const R two =
          shuffle_halves<w>(x_[0], x_[1], [](int i) { return (w + i) % 3 == J ? w + i : i; });
      const R all =
          shuffle_halves<w>(two, x_[2], [](int i) { return (2 * w + i) % 3 == J ? w + i : i; });
      return shuffle_halves<w>(all, all, [](int i) { return (3 * i + J) % w; });
    } else {
      const R low = shuffle_halves<w>(x_[0], x_[1], [](int i) { return (2 * i + J % 2); });
      if constexpr (K == 2) return low;
      const R high = shuffle_halves<w>(x_[2], x_[3], [](int i) { return (2 * i + J % 2); });
      return shuffle_halves<w>(low, high, [](int i) { return 2 * i + J / 2; });
    }
  }

 private:
  /// Triples and wide lanes take too few shuffles to pay for twice the loads.
  static constexpr int w = K == 3 || sizeof(raw_lane<R>) == 8 ? raw_size<R> : half_size<R>;

  GUARDIV_LOOP_INLINE static R part(const std::byte* from, std::int64_t i) {
    constexpr std::int64_t bytes = w * sizeof(raw_lane<R>);
    return read_halves<R, w>(from + i * bytes, K * bytes);
  }

  R x_[4];
};

/// The first 16 bytes of as many rows as `R` has lanes, by column.
template <class R>
struct column_block {
  static constexpr int side = half_size<R>;
  R column[side];

  /// Each half of a register holds a square. Interleaving the two halves of its rows log2(side)
  /// times transposes it.
  GUARDIV_LOOP_INLINE column_block(const std::byte* from, std::int64_t stride) {
    GUARDIV_UNROLL
    for (int i = 0; i < side; ++i) column[i] = read_halves<R>(from + i * stride, side * stride);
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
    return shuffle_halves<side>(a, b, [](int j) { return First + j / 2 + j % 2 * side; });
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
