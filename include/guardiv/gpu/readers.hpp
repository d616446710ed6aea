#pragma once

#include <guardiv/gpu/lane.hpp>
#include <guardiv/gpu/tile.hpp>
#include <guardiv/math/bundle.hpp>
#include <guardiv/math/scaling.hpp>

// A reader gives the tile of an input at a site, as numbers of its type `value`. A writer takes
// one. Tiles load their arrays at once, but compute each slot only when they are asked for it.

namespace guardiv::detail::inline GUARDIV_ABI::gpu {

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
  template <class Site, class Tile>
  GUARDIV_DEVICE static void write(const Site& at, const Tile& tile) {
    store_tile<T>(at, K, tile);
  }
};

/// The offsets of array `K`.
template <int K>
struct numbers_at {
  using value = std::int64_t;

  template <class Site>
  [[nodiscard]] GUARDIV_DEVICE auto read(const Site& at) const {
    return [at](int slot) GUARDIV_LOOP { return at.number_in(K, slot); };
  }

  /// Takes causes of refusal, which are 1 or 2, or else 0. It notes twice the number plus the
  /// second.
  template <class Site, class Tile>
  GUARDIV_DEVICE static void write(const Site& at, const Tile& causes) {
    GUARDIV_UNROLL
    for (int slot = 0; slot < Site::size; ++slot) {
      const int cause = at.has(slot) ? causes(slot) : 0;
      if (cause != 0) lower(at.who.call->refused, 2 * at.number_in(K, slot) + cause - 1);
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
  [[nodiscard]] GUARDIV_DEVICE auto read(const Site& at) const {
    return [x = at.of_head ? of_head : own](int /*slot*/) GUARDIV_LOOP { return x; };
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
    return read(read_all(at, inputs), std::make_integer_sequence<int, M::inputs::count>{});
  }

 private:
  template <class Tiles, int... K>
  GUARDIV_DEVICE auto read(const Tiles& tiles, std::integer_sequence<int, K...> /*inputs*/) const {
    return [this, tiles](int slot) GUARDIV_LOOP {
      return convert<value>(
          number_in(map(as_lane<lane_of<M>, nth<K, typename M::inputs>>(part<K>(tiles)(slot))...)));
    };
  }
};

/// A reader whose tile at the site `Home` stays in the registers.
template <class Reader, class Home>
struct resident {
  using value = typename Reader::value;
  using unit = packet<value, Home::width>;
  Reader source;
  state<unit, Home::packets> packets;

  GUARDIV_DEVICE resident(const Reader& from, const Home& at) : source(from) {
    const auto tile = source.read(at);
    GUARDIV_UNROLL
    for (int i = 0; i < Home::packets; ++i)
      packets[i] = unit::of([&](int slot) GUARDIV_LOOP { return tile(i * Home::width + slot); });
  }

  template <class Site>
  [[nodiscard]] GUARDIV_DEVICE auto read(const Site& at) const {
    if constexpr (Site::step == Home::step && Site::size == Home::size) {
      // Narrow numbers stay packed between passes, where the compiler would keep them widened.
      auto own = packets;
      if constexpr (sizeof(value) < 4) {
        GUARDIV_UNROLL
        for (int i = 0; i < Home::packets; ++i) {
          GUARDIV_UNROLL
          for (auto& word : own[i].word) word = hidden(word);
        }
      }
      return [own](int slot) GUARDIV_LOOP { return own[slot / Home::width][slot % Home::width]; };
    } else {
      return source.read(at);
    }
  }
};

/// An input of a program, in the type that it is held in. A second try sets its scale, and so
/// leaves the type of the rows as it is.
template <element Held, class Reader>
struct input {
  using value = Held;
  using C = compute_t<Held>;
  Reader source;
  row_value<C> scale{1, 1};

  template <class Site>
  [[nodiscard]] GUARDIV_DEVICE auto read(const Site& at) const {
    return [tile = source.read(at), by = scale.read(at)(0)](int slot)
               GUARDIV_LOOP { return scaled(convert<Held>(tile(slot)), by); };
  }

 private:
  /// The compiler leaves out the product where it can see that there was no second try.
  GUARDIV_DEVICE static Held scaled(Held x, [[maybe_unused]] C by) {
    if constexpr (can_overflow<Held, C>) {
      using V = lane_for<C>;
      if (bit_cast<uint_like<C>>(by) != format_t<C>::power_of_two(0))
        x = convert<Held>(number_in(opaque(scaling_map<Held, C>{}(as_lane<V, Held>(x), V(by)))));
    }
    return x;
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI::gpu
