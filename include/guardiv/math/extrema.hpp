#pragma once

#include <guardiv/math/accumulator.hpp>

// Extrema are maxima of integer keys. That puts -0 below +0, gives NaN a place of our choosing, and
// means the same on every instruction set and under -ffast-math.

namespace guardiv::detail::inline GUARDIV_ABI {

enum class seek { least, greatest, greatest_magnitude };

/// 8-bit floats are ranked as floats.
template <element In>
using ranked_t = std::conditional_t<floating<In> && sizeof(In) == 1, float, In>;

/// Elements that share their lanes with positions have at least 32 bits.
template <element In>
using placed_t =
    std::conditional_t<(sizeof(In) < 4), std::conditional_t<floating<In>, float, std::int32_t>, In>;

/// The keys of `T`: the element that is sought has the greatest. NaN is on top, or with `SkipNan`
/// at the bottom.
template <element T, seek Sought, bool SkipNan>
struct ranking {
  using type = int_like<T>;
  using ranked = T;

  template <class V>
  GUARDIV_MATH static V key(const V& bits) {
    if constexpr (Sought == seek::greatest_magnitude) {
      return sum(V(bits & V(limits<type>::max())), rising);
    } else if constexpr (floating<T>) {
      const V up = sum(bits, rising), down = difference(falling, bits);
      return Sought == seek::least ? where_negative(bits, up, down)
                                   : where_negative(bits, down, up);
    } else {
      return V(bits ^ V(flips));
    }
  }

  /// The bits of the element that has this key. Every NaN becomes the same one.
  template <class V>
  GUARDIV_MATH static V bits(const V& key) {
    if constexpr (floating<T>) {
      return select(is_nan_key(key), V(bit_cast<type>(limits<T>::quiet_nan())),
                    where_negative(key, difference(falling, key),
                                   sum(key, static_cast<unsigned_type>(-rising))));
    } else {
      return V(key ^ V(flips));
    }
  }

  GUARDIV_MATH static T value(type key) { return bit_cast<T>(bits(key)); }

  template <class V>
  GUARDIV_MATH static auto is_nan_key(const V& key) {
    if constexpr (SkipNan) return V(static_cast<type>(-1 - infinity)) > key;
    if constexpr (!SkipNan) return key > V(infinity);
  }

  /// One key for all NaN on top, so that the first of them wins.
  template <class V>
  GUARDIV_MATH static V tied(const V& key) {
    if constexpr (!floating<T> || SkipNan) {
      return key;
    } else {
      return minimum(key, V(infinity + 1));
    }
  }

 private:
  using unsigned_type = uint_like<T>;

  static constexpr type nan_patterns = [] {
    if constexpr (floating<T>) return static_cast<type>(format_t<T>::fraction);
    return type{0};
  }();
  static constexpr type infinity = limits<type>::max() - nan_patterns;
  static constexpr auto flips = static_cast<type>(
      (Sought == seek::least ? -1 : 0) ^ (std::is_unsigned_v<T> ? limits<type>::lowest() : 0));

  // The keys of one sign are their bits plus `rising`, and those of the other are `falling` less
  // their bits. One infinity is then at an end of the keys, and the NaN beyond it wrap around.
  static constexpr auto sought_sign =
      static_cast<unsigned_type>(Sought == seek::least ? limits<type>::lowest() : 0);
  static constexpr auto rising =
      static_cast<unsigned_type>(sought_sign + unsigned_type{SkipNan ? nan_patterns : 0});
  static constexpr auto falling = static_cast<unsigned_type>(rising + unsigned_type{infinity});

  template <class V>
  GUARDIV_MATH static V sum(const V& x, unsigned_type y) {
    return reinterpret<type>(uint_lanes<V>(reinterpret<unsigned_type>(x) + uint_lanes<V>(y)));
  }

  template <class V>
  GUARDIV_MATH static V difference(unsigned_type x, const V& y) {
    return reinterpret<type>(uint_lanes<V>(uint_lanes<V>(x) - reinterpret<unsigned_type>(y)));
  }
};

/// The greatest key of each of some rankings of one type. They see to NaN, so of `P` only the mask
/// matters. Elements of another type `In` are converted in the registers.
template <element In, presence P, class First, class... More>
struct extremum : accumulator_defaults {
  using compute = typename First::type;
  using field = compute;
  static constexpr bool converts = !std::same_as<In, typename First::ranked>;
  using input = operand_form<In, std::conditional_t<converts, In, field>>;
  using inputs = inputs_under<P, input>;
  static constexpr int fields = 1 + sizeof...(More);
  static constexpr field none = limits<field>::lowest();

  GUARDIV_MATH static state<field, fields> identity() { return {{none, (void(More{}), none)...}}; }

  template <class Block, class V = typename Block::lanes>
  GUARDIV_MATH static V bits_at(const Block& b, int i) {
    using loaded = std::conditional_t<converts, typename First::ranked, field>;
    return reinterpret<field>(b.template value<rebind_t<loaded, V>>(i));
  }

  template <class S, class Block>
  GUARDIV_MATH static S step(const S& s, const Block& b) {
    using V = typename Block::lanes;
    const auto term = [&](int i) GUARDIV_LOOP {
      const V x = bits_at(b, i);
      return S{{if_present<mask_of(P)>(b, i, x, First::key(x), V(none)),
                if_present<mask_of(P)>(b, i, x, More::key(x), V(none))...}};
    };
    return b.fold(s, term, [](const S& x, const S& y) GUARDIV_LOOP { return merge(x, y); });
  }

  template <class S>
  GUARDIV_MATH static S merge(S s, const S& other) {
    for_each_index<fields>([&](int f) GUARDIV_LOOP { s[f] = maximum(s[f], other[f]); });
    return s;
  }
};

template <element In, std::floating_point C, presence P>
using greatest_magnitude =
    extremum<In, mask_of(P), ranking<C, seek::greatest_magnitude, drops_nan(P)>>;

/// For each output, in `C`. It is NaN if an element is, unless `P` drops that, and 0 with nothing
/// present.
template <element In, std::floating_point C, presence P, class Rows>
GUARDIV_MATH auto greatest_magnitudes(const Rows& rows) {
  using keys = ranking<C, seek::greatest_magnitude, drops_nan(P)>;
  const auto magnitude = []<class K>(const K& key) GUARDIV_LOOP {
    return reinterpret<C>(keys::bits(maximum(key, keys::key(K(0)))));
  };
  return rows.template each<C, int_like<C>>(magnitude,
                                            rows.fold(greatest_magnitude<In, C, P>{}).field(0));
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
