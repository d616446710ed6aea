#pragma once

#include <guardiv/kernel/along.hpp>
#include <guardiv/kernel/extrema.hpp>

namespace guardiv::detail::inline GUARDIV_ABI {

/// The greatest key, and the first position that has it. Positions are the bits of doubles, which
/// order as integers do and, unlike 64-bit integers, multiply in every instruction set. For keys of
/// 32 or 64 bits.
template <class Ranking>
struct extremum_position : accumulator_defaults {
  using inputs = types<typename Ranking::input>;
  using compute = typename Ranking::type;
  using field = std::int64_t;
  static constexpr int fields = 2;
  static constexpr bool uses_positions = true;

  GUARDIV_LOOP_INLINE static state<field, fields> identity() {
    return {{limits<field>::lowest(), limits<field>::max()}};
  }

  template <class S, class Block>
  GUARDIV_LOOP_INLINE static S step(const S& s, const Block& b) {
    using V = typename Block::lanes;
    using D = rebind_t<double, V>;
    using F = rebind_t<std::conditional_t<sizeof(compute) == 4, float, double>, V>;
    V best = Ranking::tied(Ranking::key(b.value(0)));
    F index(0);
    F next(0);
    b.for_each(
        [&](int i) GUARDIV_LOOP {
          const V key = Ranking::tied(Ranking::key(b.value(i)));
          next = next + F(1);
          index = select(key > best, next, index);
          best = maximum(best, key);
        },
        1);
    const D position = D(static_cast<double>(b.positions.first)) +
                       widened<double>(index) * D(static_cast<double>(b.positions.row));
    return merge(s, S{{widened<field>(best), reinterpret<field>(position)}});
  }

  template <class S>
  GUARDIV_LOOP_INLINE static S merge(const S& s, const S& other) {
    const auto better = either(other[0] > s[0], both(other[0] == s[0], s[1] > other[1]));
    return {{select(better, other[0], s[0]), select(better, other[1], s[1])}};
  }
};

/// The same under a mask, an element at a time: an absent one must lose even to the least key.
template <class Ranking>
struct unmasked_position : extremum_position<Ranking> {
  using inputs = types<typename Ranking::input, std::uint8_t>;
  static constexpr bool one_by_one = true;

  template <class S, class Block>
  GUARDIV_LOOP_INLINE static S step(S s, const Block& b) {
    b.for_each([&](int i) GUARDIV_LOOP {
      const std::int64_t key = Ranking::tied(Ranking::key(b.value(i)));
      if (key < s[0] || b.template input<1>(i) == 0) return;
      const auto position = static_cast<double>(b.positions.first + i * b.positions.row);
      s = unmasked_position::merge(s, S{{key, bit_cast<std::int64_t>(position)}});
    });
    return s;
  }
};

/// Along a row, finding the extremum of a block and then searching for it is quicker than carrying
/// a position in each lane. Both take a few blocks at a time, which stay in the first cache.
template <class Ranking>
struct along_kernel<extremum_position<Ranking>> {
  template <class Arch>
  static void run(const tile& t) {
    constexpr std::int64_t length = block_length<extremum_position<Ranking>>;
    constexpr std::int64_t most_rows = 32;
    const std::int64_t blocks = (t.columns - 1) / length + 1;
    const std::int64_t height = greater<std::int64_t>(lesser(length / t.columns, most_rows), 1);
    for (std::int64_t top = 0; top < t.rows; top += height) {
      key_type best = limits<key_type>::lowest();
      for (std::int64_t b = 0; b < blocks; ++b) {
        key_type keys[most_rows];
        const plane values = t.input().from(top, b * length);
        const std::int64_t rows = lesser(height, t.rows - top);
        const std::int64_t columns = lesser(length, t.columns - b * length);
        run_kernel(&along_kernel<extremum<Ranking>>::template run<Arch>, nullptr, rows, columns,
                   dense(keys, 0, size), values);
        for (std::int64_t r = 0; r < rows; ++r) {
          const key_type key = Ranking::tied(keys[r]);
          // A block that does not beat an earlier one of its row loses, wherever its extremum is.
          const std::int64_t column =
              b * length + (b > 0 && key <= best ? 0 : find<Arch>(values.at(r), columns, key));
          best = greater(best, key);
          const plane state = t.output().from(0, (top + r) * blocks + b);
          write<std::int64_t>(state.at(0), key);
          write(state.at(1), static_cast<double>(t.positions.first + column * t.positions.column));
        }
      }
    }
  }

 private:
  using key_type = typename Ranking::type;
  static constexpr std::int64_t size = sizeof(key_type);

  /// The first of `n` elements that has this key. Some element does.
  template <class Arch>
  GUARDIV_LOOP_INLINE static std::int64_t find(const std::byte* row, std::int64_t n, key_type key) {
    using V = line<key_type, Arch>;
    constexpr int lanes = lane_traits<V>::size;
    std::int64_t i = 0;
    // Only NaN has more than one pattern of bits for a key.
    if (!Ranking::is_nan_key(key)) {
      const V wanted(bit_cast<key_type>(Ranking::value(key)));
      const auto hits = [&](std::int64_t at)
                            GUARDIV_LOOP { return load<V>(row + at * size) == wanted; };
      while (i + 4 * lanes <= n &&
             !any_lane((hits(i) | hits(i + lanes)) | (hits(i + 2 * lanes) | hits(i + 3 * lanes))))
        i += 4 * lanes;
      if (i + 4 * lanes <= n) {
        std::uint64_t all = 0;
        for_each_index<4>([&](int k)
                              GUARDIV_LOOP { all |= lane_bits(hits(i + k * lanes)) << k * lanes; });
        return i + __builtin_ctzll(all);
      }
      for (; n >= lanes; i += lanes) {
        i = lesser(i, n - lanes);
        if (const std::uint64_t found = lane_bits(hits(i))) return i + __builtin_ctzll(found);
      }
    }
    while (Ranking::tied(Ranking::key(read<key_type>(row + i * size))) != key) ++i;
    return i;
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
