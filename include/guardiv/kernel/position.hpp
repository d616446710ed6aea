#pragma once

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

  GUARDIV_HOST_INLINE static state<field, fields> identity() {
    return {{limits<field>::lowest(), limits<field>::max()}};
  }

  template <class S, class Block>
  GUARDIV_HOST_INLINE static S step(const S& s, Block b) {
    using V = typename Block::lanes;
    using D = rebind_t<double, V>;
    using F = rebind_t<std::conditional_t<sizeof(compute) == 4, float, double>, V>;
    if (b.positions.row < 0) {
      plane& values = *b.inputs;
      values = {values.at(b.count - 1), -values.row, 0};
      b.positions = {b.positions.first + (b.count - 1) * b.positions.row, -b.positions.row, 0};
    }
    V best = Ranking::tied(Ranking::key(b.value(0)));
    F index(0);
    F next(0);
    b.for_each(
        [&](int i) GUARDIV_ALWAYS {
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
  GUARDIV_HOST_INLINE static S merge(const S& s, const S& other) {
    const auto better = (other[0] > s[0]) | ((other[0] == s[0]) & (s[1] > other[1]));
    return {{select(better, other[0], s[0]), select(better, other[1], s[1])}};
  }
};

/// Along a row, finding the extremum and then searching for it is quicker than carrying a position
/// in each lane. Both go a stretch at a time, which stays in the first cache.
template <class Ranking>
struct along_kernel<extremum_position<Ranking>> {
  template <class Arch>
  static void run(const tile& t) {
    constexpr std::int64_t stretch = 16384 / size;
    constexpr std::int64_t most_rows = 64;
    const std::int64_t width = lesser(t.columns, stretch);
    const std::int64_t height = lesser(stretch / greater<std::int64_t>(width, 1), most_rows);
    for (std::int64_t top = 0; top < t.rows; top += height) {
      for (std::int64_t left = 0; left < t.columns; left += width) {
        key_type keys[most_rows];
        const plane greatest = dense(keys, 0, size);
        const plane values = t.input().from(top, left);
        const tile part{lesser(height, t.rows - top),
                        lesser(width, t.columns - left),
                        &greatest,
                        &values,
                        nullptr,
                        t.memory};
        for (std::int64_t r = 0; r < part.rows; ++r) keys[r] = limits<key_type>::lowest();
        along_kernel<extremum<Ranking>>::template run<Arch>(part);
        for (std::int64_t r = 0; r < part.rows; ++r) {
          const plane state = t.output().from(0, top + r);
          const key_type key = Ranking::tied(keys[r]);
          const auto known = read<std::int64_t>(state.at(0));
          if (key < known) continue;
          const std::int64_t column =
              left + find<Arch>(values.at(r), part.columns, key, t.positions.column < 0);
          const auto position = bit_cast<std::int64_t>(
              static_cast<double>(t.positions.first + column * t.positions.column));
          if (key == known && position > read<std::int64_t>(state.at(1))) continue;
          write<std::int64_t>(state.at(0), key);
          write(state.at(1), position);
        }
      }
    }
  }

 private:
  using key_type = typename Ranking::type;
  static constexpr std::int64_t size = sizeof(key_type);

  /// The first or last of `n` elements that has this key. Some element does.
  template <class Arch>
  GUARDIV_HOST_INLINE static std::int64_t find(const std::byte* row, std::int64_t n, key_type key,
                                               bool last) {
    using V = line<key_type, Arch>;
    constexpr int lanes = lane_traits<V>::size;
    const std::int64_t step = last ? -1 : 1;
    std::int64_t i = last ? n - 1 : 0;
    // Only NaN has more than one pattern of bits for a key.
    if (!Ranking::is_nan_key(key)) {
      const V wanted(bit_cast<key_type>(Ranking::value(key)));
      const std::int64_t back = last ? lanes - 1 : 0;
      for (std::int64_t lines = n / lanes; lines > 0; --lines, i += step * lanes) {
        const std::uint64_t hits = lane_bits(load<V>(row + (i - back) * size) == wanted);
        if (hits != 0) return i - back + (last ? bit_width(hits) - 1 : __builtin_ctzll(hits));
      }
    }
    while (Ranking::tied(Ranking::key(read<key_type>(row + i * size))) != key) i += step;
    return i;
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
