#pragma once

#include <guardiv/gpu/plan.hpp>

// The elements that a thread has in its registers at a time, and their way from and to memory.

namespace guardiv::detail::inline GUARDIV_ABI::gpu {

/// Where a tile lies in one output: `Packets` runs of `Width` elements, which start `Step` elements
/// apart. Its slots count through those.
template <int Width, int Packets, int Step>
struct site {
  static constexpr int width = Width, size = Width * Packets;
  /// A head reads its own output one element at a time.
  static constexpr bool of_head = size == 1;

  const seat& who;
  std::int64_t first;
  /// The elements from there on, as far as that matters.
  int left;

  GUARDIV_DEVICE site(const seat& thread, std::int64_t start, std::int64_t end)
      : who(thread),
        first(start),
        left(static_cast<int>(lesser<std::int64_t>(greater(end, start) - start, Packets * Step))) {}

  GUARDIV_DEVICE static constexpr int distance(int slot) {
    return slot / Width * Step + slot % Width;
  }
  [[nodiscard]] GUARDIV_DEVICE bool has(int slot) const { return distance(slot) < left; }

  [[nodiscard]] GUARDIV_DEVICE std::byte* row_in(int k) const {
    return who.start_of(k, of_head ? who.head_output() : who.output());
  }

  /// The offset of a slot in array `k`, for one that has no memory.
  [[nodiscard]] GUARDIV_DEVICE std::int64_t number_in(int k, int slot) const {
    return reinterpret_cast<std::intptr_t>(row_in(k)) +
           who.call->reduced.offset(who.arrays[k].element_strides, first + distance(slot));
  }
};

/// The numbers of a packet, as the words that one instruction moves.
template <int Bytes>
struct alignas(Bytes < 16 ? Bytes : 16) words {
  uint_of_size<(Bytes < 4 ? Bytes : 4)> word[(Bytes + 3) / 4];
};

/// Whether each packet of a tile is evenly placed, aligned and either whole or missing.
template <class Packet, class Site>
GUARDIV_DEVICE bool moves_in_packets(const Site& at, const std::byte* row, std::int64_t stride) {
  return at.who.call->reduced.depth <= 1 &&
         (Site::width == 1 ||
          (stride == sizeof(Packet) / Site::width && at.left % Site::width == 0 &&
           reinterpret_cast<std::uintptr_t>(row) % alignof(Packet) == 0));
}

/// Any other tile moves one element at a time, in code that all kernels share.
template <class Site, bool Stores, class Bits>
GUARDIV_DEVICE_CALL void move_singly(Bits* tile, std::byte* row, const loops& elements,
                                     const std::int64_t* strides, std::int64_t first, int left) {
  for (int slot = 0; slot < Site::size; ++slot) {
    if (!Stores) tile[slot] = 0;
    if (Site::distance(slot) >= left) continue;
    Bits& stored =
        *reinterpret_cast<Bits*>(row + elements.offset(strides, first + Site::distance(slot)));
    Stores ? stored = tile[slot] : tile[slot] = stored;
  }
}

/// A tile of array `k`. Slots past the end hold numbers of no meaning.
template <element T, class Site>
GUARDIV_DEVICE state<T, Site::size> load_tile(const Site& at, int k) {
  using packet = words<Site::width * sizeof(T)>;
  const std::int64_t* const strides = at.who.arrays[k].element_strides;
  std::byte* const row = at.row_in(k);
  state<packet, Site::size / Site::width> packets{};
  if (moves_in_packets<packet>(at, row, *strides)) {
    GUARDIV_UNROLL
    for (int slot = 0; slot < Site::size; slot += Site::width) {
      if (at.has(slot))
        packets[slot / Site::width] =
            *reinterpret_cast<const packet*>(row + (at.first + Site::distance(slot)) * *strides);
    }
  } else if (at.who.call->reduced.depth <= 1 && *strides == 0) {
    state<uint_like<T>, Site::size> same;
    const auto one = at.has(0) ? *reinterpret_cast<const uint_like<T>*>(row) : uint_like<T>{0};
    GUARDIV_UNROLL
    for (int slot = 0; slot < Site::size; ++slot) same[slot] = one;
    packets = bit_cast<decltype(packets)>(same);
  } else {
    state<uint_like<T>, Site::size> gathered;
    move_singly<Site, false>(gathered.field, row, at.who.call->reduced, strides, at.first, at.left);
    packets = bit_cast<decltype(packets)>(gathered);
  }
  return bit_cast<state<T, Site::size>>(packets);
}

template <element T, class Site>
GUARDIV_DEVICE void store_tile(const Site& at, int k, const state<T, Site::size>& tile) {
  using packet = words<Site::width * sizeof(T)>;
  const std::int64_t* const strides = at.who.arrays[k].element_strides;
  std::byte* const row = at.row_in(k);
  if (moves_in_packets<packet>(at, row, *strides)) {
    const auto packets = bit_cast<state<packet, Site::size / Site::width>>(tile);
    GUARDIV_UNROLL
    for (int slot = 0; slot < Site::size; slot += Site::width) {
      if (at.has(slot))
        *reinterpret_cast<packet*>(row + (at.first + Site::distance(slot)) * *strides) =
            packets[slot / Site::width];
    }
  } else {
    auto scattered = bit_cast<state<uint_like<T>, Site::size>>(tile);
    move_singly<Site, true>(scattered.field, row, at.who.call->reduced, strides, at.first, at.left);
  }
}

}  // namespace guardiv::detail::inline GUARDIV_ABI::gpu
