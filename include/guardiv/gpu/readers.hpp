#pragma once

#include <guardiv/gpu/lane.hpp>
#include <guardiv/gpu/tile.hpp>
#include <guardiv/math/bundle.hpp>
#include <guardiv/math/scaling.hpp>

// A reader gives the tile of an input at a site, as numbers of its type `value`. A writer takes
// one.

namespace guardiv::detail::inline GUARDIV_ABI::gpu {

/// The tile with `f(slot)` in each slot. Packets past the end are not computed.
template <class T, class Site, class F>
GUARDIV_DEVICE state<T, Site::size> make_tile(const Site& at, const F& f) {
  state<T, Site::size> tile{};
  GUARDIV_UNROLL
  for (int packet = 0; packet < Site::size; packet += Site::width) {
    if (!at.has(packet)) continue;
    GUARDIV_UNROLL
    for (int slot = packet; slot < packet + Site::width; ++slot) tile[slot] = f(slot);
  }
  return tile;
}

template <element To, element From, int Size>
GUARDIV_DEVICE state<To, Size> convert_tile(const state<From, Size>& given) {
  state<To, Size> tile;
  GUARDIV_UNROLL
  for (int slot = 0; slot < Size; ++slot) tile[slot] = convert<To>(given[slot]);
  return tile;
}

/// A number in a form of math/description.hpp, as a lane.
template <class V, class Form, element T>
GUARDIV_DEVICE V as_lane(T x) {
  return V(convert<lane_t<V>>(bit_cast<loaded_t<Form>>(convert<held_t<Form>>(x))));
}

/// The lane that a map or an accumulator computes in.
template <class D>
using lane_of =
    std::conditional_t<one_by_one<D>, typename D::compute, lane_for<typename D::compute>>;

/// Array `K` of the plan.
template <element T, int K>
struct array_at {
  using value = T;
  static constexpr int index = K;

  template <class Site>
  [[nodiscard]] GUARDIV_DEVICE auto read(const Site& at) const {
    return load_tile<T>(at, K);
  }
  template <class Site, element Held>
  GUARDIV_DEVICE static void write(const Site& at, const state<Held, Site::size>& tile) {
    store_tile<T>(at, K, convert_tile<T>(tile));
  }
};

/// The offsets of array `K`.
template <int K>
struct numbers_at {
  using value = std::int64_t;

  template <class Site>
  [[nodiscard]] GUARDIV_DEVICE auto read(const Site& at) const {
    return make_tile<value>(at, [&](int slot) GUARDIV_LOOP { return at.number_in(K, slot); });
  }

  /// Takes causes of refusal, which are 1 or 2, or else 0. It notes twice the number plus the
  /// second.
  template <class Site>
  GUARDIV_DEVICE static void write(const Site& at, const state<std::uint8_t, Site::size>& causes) {
    GUARDIV_UNROLL
    for (int slot = 0; slot < Site::size; ++slot) {
      if (at.has(slot) && causes[slot] != 0)
        lower(at.who.call->refused, 2 * at.number_in(K, slot) + causes[slot] - 1);
    }
  }
};

/// A value of the output that a thread works on, and of the one that it heads.
template <element T>
struct row_value {
  using value = T;
  T own;
  T of_head;

  template <class Site>
  [[nodiscard]] GUARDIV_DEVICE auto read(const Site& /*at*/) const {
    state<T, Site::size> tile;
    GUARDIV_UNROLL
    for (int slot = 0; slot < Site::size; ++slot) tile[slot] = Site::of_head ? of_head : own;
    return tile;
  }
};

template <class Site, class Readers>
GUARDIV_DEVICE auto read_all(const Site& at, const Readers& readers) {
  return unpack(readers,
                [&](const auto&... each) GUARDIV_LOOP { return bundled(each.read(at)...); });
}

/// A map of other readers, which is computed wherever it is read.
template <map_description M, class Readers>
struct made {
  using value = nth<0, typename M::outputs>;
  M map;
  Readers inputs;

  template <class Site>
  [[nodiscard]] GUARDIV_DEVICE auto read(const Site& at) const {
    return read(at, read_all(at, inputs), std::make_integer_sequence<int, M::inputs::count>{});
  }

 private:
  template <class Site, class Tiles, int... K>
  GUARDIV_DEVICE auto read(const Site& at, const Tiles& tiles,
                           std::integer_sequence<int, K...> /*inputs*/) const {
    return make_tile<value>(at, [&](int slot) GUARDIV_LOOP {
      return convert<value>(
          number_in(map(as_lane<lane_of<M>, nth<K, typename M::inputs>>(part<K>(tiles)[slot])...)));
    });
  }
};

/// A reader whose one tile stays in the registers.
template <class Reader, int Size>
struct resident {
  using value = typename Reader::value;
  Reader source;
  state<value, Size> tile;

  template <class Site>
  [[nodiscard]] GUARDIV_DEVICE auto read(const Site& at) const {
    if constexpr (Site::of_head) return source.read(at);
    if constexpr (!Site::of_head) return tile;
  }
};

/// An input of a program, in the type that it is held in. A second try sets its scale, and so
/// leaves the type of the rows as it is.
template <element Held, class Reader>
struct input {
  using value = Held;
  Reader source;
  row_value<compute_t<Held>> scale{1, 1};

  template <class Site>
  [[nodiscard]] GUARDIV_DEVICE auto read(const Site& at) const {
    auto tile = convert_tile<Held>(source.read(at));
    if constexpr (can_overflow<Held, compute_t<Held>>) {
      const lane_for<compute_t<Held>> by = Site::of_head ? scale.of_head : scale.own;
      if (bit_cast<uint_like<decltype(by)>>(by) == format_t<compute_t<Held>>::power_of_two(0))
        return tile;
      GUARDIV_UNROLL
      for (int slot = 0; slot < Site::size; ++slot)
        tile[slot] = convert<Held>(number_in(opaque(scaling_map<Held, compute_t<Held>>{}(
            as_lane<std::remove_const_t<decltype(by)>, Held>(tile[slot]), by))));
    }
    return tile;
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI::gpu
