#pragma once

#include <guardiv/gpu/site.hpp>

// A **tile** is a function that gives the number in each slot of a site. These are the tiles of
// arrays, on their way from and to memory.

namespace guardiv::detail::inline GUARDIV_ABI::gpu {

/// `Width` numbers, as the words that one instruction moves.
template <element T, int Width>
struct alignas(lesser<std::size_t>(Width * sizeof(T), 16)) packet {
  static constexpr int bytes = Width * sizeof(T), in_word = 4 / sizeof(T);
  using word_type = uint_of_size<lesser(bytes, 4)>;

  word_type word[(bytes + 3) / 4];

  /// Where number i starts in its word.
  GUARDIV_DEVICE static int shift(int i) { return i % in_word * 32 / in_word; }

  /// The one with `f(i)` in each place i.
  template <class F>
  GUARDIV_DEVICE static packet of(const F& f) {
    if constexpr (sizeof(T) >= 4) {
      state<T, Width> numbers;
      GUARDIV_UNROLL
      for (int i = 0; i < Width; ++i) numbers[i] = f(i);
      return bit_cast<packet>(numbers);
    } else {
      packet made{};
      GUARDIV_UNROLL
      for (int i = 0; i < Width; ++i)
        made.word[i / in_word] |=
            static_cast<word_type>(word_type{bit_cast<uint_like<T>>(f(i))} << shift(i));
      return made;
    }
  }

  GUARDIV_DEVICE T operator[](int i) const {
    if constexpr (in_word <= 1) return bit_cast<state<T, Width>>(*this)[i];
    if constexpr (in_word > 1)
      return bit_cast<T>(static_cast<uint_like<T>>(word[i / in_word] >> shift(i)));
  }
};

/// The packets of a site in array `k`. Slots past the end hold numbers of no meaning.
template <element T, class Site>
GUARDIV_DEVICE auto load_packets(const Site& at, int k) {
  constexpr int width = Site::width;
  using unit = packet<T, width>;
  const std::uint64_t start = at.template start_in<T>(k);
  const bool repeats = width > 1 && at.template stride_in<T>(k) == 0;
  // The packet that a row ends in is loaded one element at a time. Such a row has no jumps.
  unit last{};
  if (const int odd = at.left & (width - 1); odd != 0) {
    last = unit::of([&](int slot) GUARDIV_LOOP {
      return slot < odd ? at_address<T>(start)[repeats ? 0 : at.left - odd + slot] : T{};
    });
  }
  state<unit, Site::packets> packets;
  GUARDIV_UNROLL
  for (int i = 0; i < Site::packets; ++i) packets[i] = last;
  if (repeats) {
    at.template for_each_packet<T>(k, start, [&](int i, std::uint64_t place) GUARDIV_LOOP {
      packets[i] =
          unit::of([same = *at_address<T>(place)](int /*slot*/) GUARDIV_LOOP { return same; });
    });
  } else {
    at.template for_each_packet<T>(k, start, [&](int i, std::uint64_t place) GUARDIV_LOOP {
      packets[i] = *at_address<unit>(place);
    });
  }
  return packets;
}

/// A tile that loads each packet when it is asked for its first slot. It must be asked in order.
template <element T, class Site>
struct late_tile {
  const T* first;
  mutable packet<T, Site::width> current{};

  GUARDIV_DEVICE T operator()(int slot) const {
    if (slot % Site::width == 0)
      current = *reinterpret_cast<const decltype(current)*>(first + Site::distance(slot));
    return current[slot % Site::width];
  }
};

template <element T, class Site>
GUARDIV_DEVICE auto load_tile(const Site& at, int k) {
  constexpr int width = Site::width;
  if constexpr (Site::arrays == access::late) {
    // The compiler would otherwise work out the address again for each packet.
    return late_tile<T, Site>{at_address<T>(hidden(at.template start_in<T>(k)))};
  } else {
    return [packets = load_packets<T>(at, k)](int slot)
               GUARDIV_LOOP { return packets[slot / width][slot % width]; };
  }
}

/// For a site whose packets are each whole or missing.
template <element T, class Site, class Tile>
GUARDIV_DEVICE void store_tile(const Site& at, int k, const Tile& tile) {
  using unit = packet<T, Site::width>;
  const auto results = [&](int i) GUARDIV_LOOP {
    return unit::of([&](int slot)
                        GUARDIV_LOOP { return convert<T>(tile(i * Site::width + slot)); });
  };
  // Where there may be jumps, two loops store. Making the results first keeps one copy of that
  // code.
  state<unit, Site::packets> made{};
  if constexpr (Site::arrays == access::any) {
    GUARDIV_UNROLL
    for (int i = 0; i < Site::packets; ++i) {
      if (!at.has(i * Site::width)) break;
      made[i] = results(i);
    }
  }
  at.template for_each_packet<T>(
      k, at.template start_in<T>(k), [&](int i, std::uint64_t place) GUARDIV_LOOP {
        *at_address<unit>(place) = Site::arrays == access::any ? made[i] : results(i);
      });
}

}  // namespace guardiv::detail::inline GUARDIV_ABI::gpu
