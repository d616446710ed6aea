#pragma once

#include <guardiv/gpu/seat.hpp>

// The elements that a thread works on at a time, and their addresses.

namespace guardiv::detail::inline GUARDIV_ABI::gpu {

/// What a site knows of its arrays, and when it loads them.
enum class access {
  /// They have any paths.
  any,
  /// The elements of a row follow each other.
  dense,
  /// The same, and each packet is loaded only where it is used, which takes fewer registers.
  late
};

/// Where a tile lies in one output: `Packets` runs of `Width` elements, which start `Step` elements
/// apart. Its slots count through those. One instruction moves a packet, so the launch has seen to
/// it that each is aligned, and has elements that follow each other or are all the same one.
template <class Index, int Width, int Packets, int Step, access Access = access::any>
struct site {
  static constexpr int width = Width, packets = Packets, step = Step, size = Width * Packets;
  static constexpr access arrays = Access;

  const seat<Index>& who;
  Index first;
  /// The elements from there on, as far as that matters.
  int left;
  /// Whether it lies in the output that the thread heads.
  bool of_head;

  GUARDIV_DEVICE site(const seat<Index>& thread, Index start, Index end, bool heads = false)
      : who(thread),
        first(start),
        left(static_cast<int>(lesser<Index>(greater<Index>(end - start, 0), Packets * Step))),
        of_head(heads) {}

  GUARDIV_DEVICE static constexpr int distance(int slot) {
    return slot / Width * Step + slot % Width;
  }
  [[nodiscard]] GUARDIV_DEVICE bool has(int slot) const { return distance(slot) < left; }
  [[nodiscard]] GUARDIV_DEVICE bool is_whole() const { return has(size - 1); }

  /// The address of its row in array `k`.
  [[nodiscard]] GUARDIV_DEVICE std::uint64_t row_in(int k) const {
    const planned_array& x = who.arrays[k];
    const std::uint64_t row = start_of(*who.call, x, of_head ? who.head_output() : who.output());
    return Access == access::any && x.is_immediate
               ? row + reinterpret_cast<std::uintptr_t>(x.immediate)
               : row;
  }

  /// Where it starts in array `k`, which holds numbers of type `T`. That leaves out any jumps.
  template <element T>
  [[nodiscard]] GUARDIV_DEVICE std::uint64_t start_in(int k) const {
    return row_in(k) + static_cast<std::uint64_t>(first) * stride_in<T>(k);
  }
  template <element T>
  [[nodiscard]] GUARDIV_DEVICE std::uint64_t stride_in(int k) const {
    return Access == access::any ? who.arrays[k].by_element.stride : sizeof(T);
  }

  /// Calls `visit(i, address)` for each whole packet i in that array.
  template <element T, class Visit>
  GUARDIV_DEVICE void for_each_packet(int k, std::uint64_t start, const Visit& visit) const {
    const auto visit_all = [&](const auto& jumped) GUARDIV_LOOP {
      GUARDIV_UNROLL
      for (int i = 0; i < Packets; ++i, start += Step * stride_in<T>(k)) {
        const bool is_there = has(i * Width + Width - 1);
        if (i > 0 && i % 4 == 0 && !is_there) break;
        if (is_there) visit(i, start + jumped(i));
      }
    };
    const path& way = who.arrays[k].by_element;
    if (Access == access::any && way.jump_count > 0) {
      // A loop of its own keeps the divisions to one copy, and lets all loads then start at once.
      std::uint64_t jumped[Packets];
      GUARDIV_NO_UNROLL
      for (int i = 0; i * Step < left; ++i)
        jumped[i] = way.jumped(who.call->reduced, first + i * Step);
      visit_all([&](int i) GUARDIV_LOOP { return jumped[i]; });
    } else {
      visit_all([](int /*i*/) GUARDIV_LOOP { return 0U; });
    }
  }

  /// The offset of a slot in array `k`, for one that has no memory.
  [[nodiscard]] GUARDIV_DEVICE std::int64_t number_in(int k, int slot) const {
    return static_cast<std::int64_t>(
        row_in(k) + who.arrays[k].by_element.offset(who.call->reduced, first + distance(slot)));
  }
};

/// A single element.
template <class Index>
using lone_site = site<Index, 1, 1, 1>;

}  // namespace guardiv::detail::inline GUARDIV_ABI::gpu
