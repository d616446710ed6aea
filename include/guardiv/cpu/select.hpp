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

/// The places of two keys. It leaves the lesser in the first.
struct exchange {
  std::uint8_t first;
  std::uint8_t second;
};

inline constexpr int most_sorted = 128;

/// Lists those that sort `count` keys, and gives the end of the list. They are Batcher's merge
/// exchange (Knuth, algorithm 5.2.2 M).
constexpr exchange* list_exchanges(int count, exchange* next) {
  int top = 1;
  while (2 * top < count) top *= 2;
  for (int p = top; p > 0; p /= 2) {
    for (int q = top, r = 0, d = p; d > 0; d = q - p, q /= 2, r = p) {
      for (int i = r; i < count - d; i += ((i + 1) & p) == r ? 1 : p + 1)
        *next++ = {static_cast<std::uint8_t>(i), static_cast<std::uint8_t>(i + d)};
    }
  }
  return next;
}

inline constexpr int most_few_exchanges = 9;

/// The same for up to 5 keys. The rest of the list changes nothing.
template <int Count>
inline constexpr auto few_exchanges = [] {
  state<exchange, most_few_exchanges> list{};
  list_exchanges(Count, list.field);
  return list;
}();

}  // namespace guardiv::detail::inline GUARDIV_ABI
