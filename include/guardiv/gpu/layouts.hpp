#pragma once

#include <guardiv/gpu/steps.hpp>

// The ways that threads share out the elements, and how each makes the state of a block in the
// order of plan/order.hpp. A layout is **resident** if the elements stay in the registers, at the
// site `home`. Each team takes `span` elements at a time in a fold, in blocks of `length`, and
// `map_span` in a map.

namespace guardiv::detail::inline GUARDIV_ABI::gpu {

/// Neighbouring threads take neighbouring elements, in packets of `Width`. A team covers 16 lines
/// of `Lanes`, and each member has one packet in each of a few neighbouring lines. The teams of
/// short resident rows are smaller.
template <int Lanes, int Width, bool Resident>
struct along {
  using index = std::conditional_t<Resident, int, std::int64_t>;
  static constexpr bool is_across = false, is_resident = Resident;
  static constexpr int most_threads = 512;
  static constexpr int most_team = Width == 1 ? Lanes : 8, least_team = Lanes / Width;
  static constexpr int span_of_team = block_lines * Lanes,
                       span_of_member = span_of_team / most_team;
  static constexpr int most_resident = most_threads * span_of_member;
  template <class A>
  static constexpr int span = span_of_team;
  /// Two blocks of doubles fit where one of floats does.
  template <class A>
  static constexpr int length = A::ordered ? block_length<A> : span_of_team;

  /// A member's site in lines of `Line` elements.
  template <int Line, access Access = Resident ? access::dense : access::any>
  using fold_site =
      site<index, lesser(Width, Line), span_of_member / lesser(Width, Line), Line, Access>;
  using home = fold_site<Lanes>;
  /// A map has no order to keep, so where nothing is resident a team takes one stretch of memory.
  using map_site = std::conditional_t<
      Resident, fold_site<Lanes, access::late>,
      site<index, Width, Width == 1 ? 8 : lesser(32 / Width, 4), most_team * Width>>;
  static constexpr int map_span = most_team * map_site::size;

  GUARDIV_DEVICE static int team_bits(const plan& p) {
    return Resident ? p.team_bits : most_team == 16 ? 4 : 3;
  }

  template <class Site>
  GUARDIV_DEVICE static Site site_at(const seat<index>& who, index first, index end) {
    constexpr int abreast = Site::step / Site::width;
    const int beside = who.member & (abreast - 1);
    return {who, first + ((who.member - beside) * Site::size + beside * Site::width), end};
  }

  /// The first member in each block gets its state.
  template <accumulator A, class Inputs>
  GUARDIV_DEVICE static lane_state<A> take(const A& a, const Inputs& inputs, const seat<index>& who,
                                           index first, index end) {
    static_assert(length<A> <= span<A>);
    using Site = fold_site<length<A> / block_lines>;
    const auto at = site_at<Site>(who, first, end);
    const auto tiles = read_all(at, inputs);
    if constexpr (A::ordered) {
      constexpr int abreast = Site::step / Site::width;
      auto lanes = lanes_of(a, at, tiles);
      // The lines of other members come first, then their lanes, and last its own lanes.
      GUARDIV_UNROLL
      for (int lines = Site::packets; lines < block_lines; lines *= 2)
        merge_members(a, who, lanes, lines / Site::packets * abreast);
      GUARDIV_UNROLL
      for (int members = abreast / 2; members > 0; members /= 2)
        merge_members(a, who, lanes, members);
      GUARDIV_UNROLL
      for (int half = Site::width / 2; half > 0; half /= 2) {
        GUARDIV_UNROLL
        for (int lane = 0; lane < half; ++lane)
          lanes[lane] = a.merge(lanes[lane], lanes[lane + half]);
      }
      return lanes[0];
    } else {
      state<lane_state<A>, 1> all{{with_slots(a, no_elements(a), at, tiles)}};
      GUARDIV_UNROLL
      for (int members = 1; members < most_team; members *= 2) merge_members(a, who, all, members);
      return all[0];
    }
  }

 private:
  /// Merges some states with those of the thread so many `members` away, if that is in the team.
  template <class A, int Count>
  GUARDIV_DEVICE static void merge_members(const A& a, const seat<index>& who,
                                           state<lane_state<A>, Count>& own, int members) {
    if (members >= least_team && members >= 1 << team_bits(*who.call)) return;
    GUARDIV_UNROLL
    for (int i = 0; i < Count; ++i) own[i] = a.merge(own[i], from_thread(own[i], members));
  }
};

/// Neighbouring threads take neighbouring outputs, and each takes whole blocks by itself.
struct across {
  using index = std::int64_t;
  static constexpr bool is_across = true, is_resident = false;
  static constexpr int most_threads = 256, most_team = 1, map_span = 8;
  template <class A>
  static constexpr int length = A::ordered ? block_length<A> : block_tree::most_elements;
  template <class A>
  static constexpr int span = length<A>;

  using map_site = site<index, 1, map_span, 1>;

  GUARDIV_DEVICE static int team_bits(const plan& /*p*/) { return 0; }

  template <class Site>
  GUARDIV_DEVICE static Site site_at(const seat<index>& who, index first, index end) {
    return {who, first, end};
  }

  template <accumulator A, class Inputs>
  GUARDIV_DEVICE static lane_state<A> take(const A& a, const Inputs& inputs, const seat<index>& who,
                                           index first, index end) {
    end = lesser(end, first + length<A>);
    if constexpr (A::ordered) {
      return lanes_from<1>(a, inputs, who, first, end);
    } else {
      auto s = no_elements(a);
      GUARDIV_NO_UNROLL
      for (; first < end; first += map_span) {
        const map_site at(who, first, end);
        s = with_slots(a, s, at, read_all(at, inputs));
      }
      return s;
    }
  }

 private:
  /// The lanes of a block that lie `Step` apart. Loops keep the code to one copy of a lane.
  template <int Step, class A, class Inputs>
  GUARDIV_DEVICE static lane_state<A> lanes_from(const A& a, const Inputs& inputs,
                                                 const seat<index>& who, index first, index end) {
    if constexpr (Step == line_lanes<A>) {
      const site<index, 1, block_lines, Step> at(who, first, end);
      return lanes_of(a, at, read_all(at, inputs))[0];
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
};

/// Each thread keeps all the few elements of one output in its registers.
struct alone {
  using index = int;
  static constexpr bool is_across = true, is_resident = true;
  static constexpr int most_threads = 128, most_team = 1;
  static constexpr int most_resident = 16, map_span = most_resident;
  template <class A>
  static constexpr int length = most_resident;
  template <class A>
  static constexpr int span = most_resident;

  using home = site<index, 1, most_resident, 1>;
  using map_site = home;

  GUARDIV_DEVICE static int team_bits(const plan& /*p*/) { return 0; }

  template <class Site>
  GUARDIV_DEVICE static Site site_at(const seat<index>& who, index /*first*/, index end) {
    return {who, 0, end};
  }

  template <accumulator A, class Inputs>
  GUARDIV_DEVICE static lane_state<A> take(const A& a, const Inputs& inputs, const seat<index>& who,
                                           index /*first*/, index end) {
    const home at(who, 0, end);
    const auto tiles = read_all(at, inputs);
    if constexpr (A::ordered) return at.has(0) ? slots_from<1>(a, at, tiles, 0) : no_elements(a);
    if constexpr (!A::ordered) return with_slots(a, no_elements(a), at, tiles);
  }

 private:
  /// The tree of the slots that lie `Step` apart.
  template <int Step, class A, class Tiles>
  GUARDIV_DEVICE static lane_state<A> slots_from(const A& a, const home& at, const Tiles& tiles,
                                                 int slot) {
    if constexpr (Step == most_resident) {
      return with_packets<1>(a, no_elements(a), at, tiles, slot);
    } else {
      const auto left = slots_from<2 * Step>(a, at, tiles, slot);
      return at.has(slot + Step) ? a.merge(left, slots_from<2 * Step>(a, at, tiles, slot + Step))
                                 : left;
    }
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI::gpu
