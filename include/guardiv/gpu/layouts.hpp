#pragma once

#include <guardiv/gpu/readers.hpp>

// The two ways that threads share out the elements, and how each makes the state of a block in the
// order of plan/order.hpp.

namespace guardiv::detail::inline GUARDIV_ABI::gpu {

/// The state of an accumulator or a total, in lanes.
template <class A>
using lane_state =
    state<std::conditional_t<one_by_one<A>, typename A::field, lane_for<typename A::field>>,
          A::fields>;

template <class A>
GUARDIV_DEVICE lane_state<A> no_elements(const A& a) {
  return bit_cast<lane_state<A>>(a.identity());
}

/// A state with the element in one slot of some tiles taken in.
template <accumulator A, class Site, class Tiles>
GUARDIV_DEVICE lane_state<A> with_slot(const A& a, const lane_state<A>& s, const Site& at,
                                       const Tiles& tiles, int slot) {
  const auto load = [&]<int K, class As>(constant<K>, As*, int) GUARDIV_LOOP {
    return as_lane<As, nth<K, typename A::inputs>>(part<K>(tiles)[slot]);
  };
  return a.step(s, block<lane_of<A>, typename A::inputs, 1, decltype(load)>{
                       load, 1, {at.first + at.distance(slot)}});
}

template <accumulator A, class Site, class Tiles>
GUARDIV_DEVICE lane_state<A> leaf(const A& a, const Site& at, const Tiles& tiles, int slot) {
  return at.has(slot) ? with_slot(a, no_elements(a), at, tiles, slot) : no_elements(a);
}

/// Neighbouring threads take neighbouring elements. A team of 8 covers 16 lines of `Lanes`, and
/// each member has `Width` lanes of a few lines in a row. Short rows have smaller teams. If it is
/// `Resident`, the teams cover their output at once.
template <int Lanes, int Width, bool Resident>
struct along {
  static constexpr bool is_across = false, is_resident = Resident;
  /// Smaller thread blocks hide each other's barriers, but a resident row must fit one.
  static constexpr int most_threads = Resident ? 512 : 256;
  static constexpr int most_team = 8, abreast = Lanes / Width, lines = 2 * abreast;
  /// The elements of a team in a map, and in a fold.
  static constexpr int map_span = block_lines * Lanes;
  template <class A>
  static constexpr int span = map_span;
  /// Those of a block. Two blocks of doubles fit where one of floats does.
  template <class A>
  static constexpr int length = A::ordered ? block_length<A> : map_span;

  using map_site = site<Width, lines, Lanes>;

  GUARDIV_DEVICE static map_site site_at(const seat& who, std::int64_t first, std::int64_t end) {
    return {who, first + who.member / abreast * lines * Lanes + who.member % abreast * Width, end};
  }

  /// The first member in each block gets its state.
  template <accumulator A, class Inputs>
  GUARDIV_DEVICE static lane_state<A> take(const A& a, const Inputs& inputs, const seat& who,
                                           std::int64_t first, std::int64_t end) {
    static_assert(length<A> <= map_span);
    const map_site at = site_at(who, first, end);
    return subtree<1>(a, at, read_all(at, inputs), 0);
  }

 private:
  /// Merges the two subtrees whose elements lie `Distance` apart. They are in two slots of this
  /// thread, or in the same slot of two.
  template <int Distance, class A, class Tiles>
  GUARDIV_DEVICE static lane_state<A> subtree(const A& a, const map_site& at, const Tiles& tiles,
                                              int slot) {
    // From the root down, the tree parts the lanes by their lowest bit first, and then the lines by
    // their highest.
    constexpr int lanes = length<A> / block_lines;
    constexpr int next = 2 * Distance < lanes ? 2 * Distance
                         : Distance < lanes   ? lanes * block_lines / 2
                         : Distance > lanes   ? Distance / 2
                                              : 0;
    if constexpr (Distance == 0) {
      return leaf(a, at, tiles, slot);
    } else if constexpr (Distance < Width || (Distance >= Lanes && Distance < lines * Lanes)) {
      const auto left = subtree<next>(a, at, tiles, slot);
      constexpr int slots = Distance < Width ? Distance : Distance / Lanes * Width;
      return a.merge(left, subtree<next>(a, at, tiles, slot + slots));
    } else {
      const auto own = subtree<next>(a, at, tiles, slot);
      constexpr int members = Distance < Lanes ? Distance / Width : Distance / (2 * Lanes);
      return members < at.who.call->team ? a.merge(own, from_thread(own, members)) : own;
    }
  }
};

/// Neighbouring threads take neighbouring outputs, and each takes whole blocks by itself.
struct across {
  static constexpr bool is_across = true, is_resident = false;
  static constexpr int most_threads = 256, most_team = 1, map_span = 8;
  template <class A>
  static constexpr int length = A::ordered ? block_length<A> : block_tree::most_elements;
  template <class A>
  static constexpr int span = length<A>;

  using map_site = site<1, map_span, 1>;

  GUARDIV_DEVICE static map_site site_at(const seat& who, std::int64_t first, std::int64_t end) {
    return {who, first, end};
  }

  template <accumulator A, class Inputs>
  GUARDIV_DEVICE static lane_state<A> take(const A& a, const Inputs& inputs, const seat& who,
                                           std::int64_t first, std::int64_t end) {
    end = lesser(end, first + length<A>);
    if constexpr (A::ordered) {
      return lanes_from<1>(a, inputs, who, first, end);
    } else {
      auto s = no_elements(a);
      GUARDIV_NO_UNROLL
      for (; first < end; first += map_span) {
        const map_site at(who, first, end);
        const auto tiles = read_all(at, inputs);
        GUARDIV_UNROLL
        for (int slot = 0; slot < map_span; ++slot) {
          if (at.has(slot)) s = with_slot(a, s, at, tiles, slot);
        }
      }
      return s;
    }
  }

 private:
  /// The lanes of a block that lie `Step` apart. Loops keep the code to one copy of a lane.
  template <int Step, class A, class Inputs>
  GUARDIV_DEVICE static lane_state<A> lanes_from(const A& a, const Inputs& inputs, const seat& who,
                                                 std::int64_t first, std::int64_t end) {
    if constexpr (Step == line_lanes<A>) {
      const site<1, block_lines, Step> at(who, first, end);
      return lines_from<block_lines>(a, at, read_all(at, inputs), 0);
    } else {
      auto s = no_elements(a);
      const int halves = first + Step < end ? 2 : 1;
      GUARDIV_NO_UNROLL
      for (int half = 0; half < halves; ++half) {
        const auto more = lanes_from<2 * Step>(a, inputs, who, first + half * Step, end);
        s = half == 0 ? more : a.merge(s, more);
      }
      return s;
    }
  }

  template <int Lines, class A, class Site, class Tiles>
  GUARDIV_DEVICE static lane_state<A> lines_from(const A& a, const Site& at, const Tiles& tiles,
                                                 int line) {
    if constexpr (Lines == 1) {
      return leaf(a, at, tiles, line);
    } else {
      const auto left = lines_from<Lines / 2>(a, at, tiles, line);
      return a.merge(left, lines_from<Lines / 2>(a, at, tiles, line + Lines / 2));
    }
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI::gpu
