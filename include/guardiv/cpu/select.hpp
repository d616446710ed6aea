#pragma once

#include <guardiv/cpu/scratch.hpp>
#include <guardiv/cpu/states.hpp>

// The middle of some integer keys. Neither way compares and branches, so no order of them is slow.

namespace guardiv::detail::inline GUARDIV_ABI {

/// Of an odd count, the two are one.
template <std::signed_integral Key>
struct middle_keys {
  Key low;
  Key high;
};

/// Radix selection. Each round counts the keys by the leading bits of their place in the range, and
/// keeps those of one bucket, so the time is linear whatever they are. It overwrites the keys.
template <std::signed_integral Key>
GUARDIV_NOINLINE middle_keys<Key> select_middle(Key* keys, std::int64_t count, scratch room) {
  using U = uint_like<Key>;
  constexpr int most_bits = 9;
  auto* const counts = room.take<std::int64_t>(4 << most_bits);
  std::int64_t rank = (count - 1) / 2;
  // The key after that of this rank, once it is no longer among those that are kept.
  bool has_next = count % 2 != 0;
  Key next = 0;
  for (const bool odd = has_next;;) {
    Key least = keys[0], greatest = keys[0];
    for (std::int64_t i = 0; i < count; ++i)
      least = lesser(least, keys[i]), greatest = greater(greatest, keys[i]);
    if (least == greatest) return {least, has_next && !odd ? next : least};
    const auto offset = [least](Key key) {
      return static_cast<U>(static_cast<U>(key) - static_cast<U>(least));
    };
    const int bits = lesser(bit_width(static_cast<std::uint64_t>(count)), most_bits);
    const int shift = greater(bit_width(offset(greatest)) - bits, 0);
    // With four tables in turn, a run of one bucket waits less for its own stores.
    __builtin_memset(counts, 0, sizeof *counts << (bits + 2));
    for (std::int64_t i = 0; i < count; ++i)
      ++counts[4 * static_cast<std::int64_t>(offset(keys[i]) >> shift) + (i & 3)];
    const auto size_of = [&](std::int64_t b) {
      return counts[4 * b] + counts[4 * b + 1] + counts[4 * b + 2] + counts[4 * b + 3];
    };
    std::int64_t bucket = 0, size = 0;
    for (; rank >= (size = size_of(bucket)); ++bucket) rank -= size;
    const auto in_bucket = static_cast<U>(bucket);
    if (!has_next && rank + 1 == size) {
      next = greatest, has_next = true;
      for (std::int64_t i = 0; i < count; ++i)
        next = lesser(next, offset(keys[i]) >> shift > in_bucket ? keys[i] : greatest);
    }
    std::int64_t kept = 0;
    for (std::int64_t i = 0; i < count; ++i) {
      const Key key = keys[i];
      keys[kept] = key, kept += offset(key) >> shift == in_bucket ? 1 : 0;
    }
    count = kept;
  }
}

/// Sorts each column of a tile, whose width is a multiple of any register's, by Batcher's merge
/// exchange (Knuth, algorithm 5.2.2 M).
template <std::signed_integral Key>
struct sort_kernel {
  template <class Arch>
  GUARDIV_WHOLE static void run(const tile& t) {
    using V = single<Key, Arch>;
    const plane keys = t.output();
    const std::int64_t n = t.rows, bytes = t.columns * std::int64_t{sizeof(Key)};
    const std::int64_t top = std::int64_t{1} << bit_width(static_cast<std::uint64_t>(n - 1)) >> 1;
    for (std::int64_t p = top; p > 0; p /= 2) {
      for (std::int64_t q = top, r = 0, d = p; d > 0; d = q - p, q /= 2, r = p) {
        for (std::int64_t i = 0; i < n - d; ++i) {
          if ((i & p) != r) continue;
          std::byte *const low = keys.at(i), *const high = keys.at(i + d);
          for (std::int64_t at = 0; at < bytes; at += std::int64_t{sizeof(V)}) {
            const V a = load<V>(low + at), b = load<V>(high + at);
            store<Key>(low + at, minimum(a, b)), store<Key>(high + at, maximum(a, b));
          }
        }
      }
    }
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
