#pragma once

#include <guardiv/gpu/readers.hpp>

// What one thread makes of its tiles in a fold.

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

/// A state with the elements in one lane of some packets taken in, from `slot` on and as a tree.
template <int Packets, accumulator A, class Site, class Tiles>
GUARDIV_DEVICE lane_state<A> with_packets(const A& a, const lane_state<A>& s, const Site& at,
                                          const Tiles& tiles, int slot) {
  const auto load = [&]<int K, class As>(constant<K>, As*, int i) GUARDIV_LOOP {
    return as_lane<As, nth<K, typename A::inputs>>(part<K>(tiles)(slot + i * Site::width));
  };
  return a.step(s, block<lane_of<A>, typename A::inputs, Packets, decltype(load)>{
                       load, Packets, {at.first + at.distance(slot), Site::step}});
}

/// A state with all elements of a site taken in, one after the other.
template <accumulator A, class Site, class Tiles>
GUARDIV_DEVICE lane_state<A> with_slots(const A& a, lane_state<A> s, const Site& at,
                                        const Tiles& tiles) {
  if (at.is_whole()) {
    GUARDIV_UNROLL
    for (int slot = 0; slot < Site::size; ++slot) s = with_packets<1>(a, s, at, tiles, slot);
  } else {
    GUARDIV_UNROLL
    for (int slot = 0; slot < Site::size; ++slot) {
      if (!at.has(slot)) break;
      s = with_packets<1>(a, s, at, tiles, slot);
    }
  }
  return s;
}

/// The tree of one lane of some packets, of which only the first is sure to be there.
template <int Packets, accumulator A, class Site, class Tiles>
GUARDIV_DEVICE lane_state<A> short_tree(const A& a, const Site& at, const Tiles& tiles, int slot) {
  if constexpr (Packets == 1) {
    return with_packets<1>(a, no_elements(a), at, tiles, slot);
  } else {
    const auto left = short_tree<Packets / 2>(a, at, tiles, slot);
    const int middle = slot + Packets / 2 * Site::width;
    return at.has(middle) ? a.merge(left, short_tree<Packets / 2>(a, at, tiles, middle)) : left;
  }
}

/// For a site whose packets lie in neighbouring lines, the state of each of its lanes.
template <accumulator A, class Site, class Tiles>
GUARDIV_DEVICE auto lanes_of(const A& a, const Site& at, const Tiles& tiles) {
  state<lane_state<A>, Site::width> lanes;
  if (at.is_whole()) {
    GUARDIV_UNROLL
    for (int lane = 0; lane < Site::width; ++lane)
      lanes[lane] = with_packets<Site::packets>(a, no_elements(a), at, tiles, lane);
  } else {
    GUARDIV_UNROLL
    for (int lane = 0; lane < Site::width; ++lane)
      lanes[lane] = at.has(lane) ? short_tree<Site::packets>(a, at, tiles, lane) : no_elements(a);
  }
  return lanes;
}

}  // namespace guardiv::detail::inline GUARDIV_ABI::gpu
