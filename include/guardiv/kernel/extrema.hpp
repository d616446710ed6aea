#pragma once

#include <guardiv/kernel/accumulator.hpp>

// Extrema are maxima of integer keys. That puts -0 below +0, gives NaN a place of our choosing, and
// means the same on every instruction set and under -ffast-math.

namespace guardiv::detail::inline GUARDIV_ABI {

enum class seek { least, greatest, greatest_magnitude };

/// The keys of `T`: the element that is sought has the greatest. NaN is on top, or with `SkipNan`
/// at the bottom.
template <element T, seek Sought, bool SkipNan>
struct ranking {
  using type = int_like<T>;
  using input = bits_as<T, type>;

  template <class V>
  GUARDIV_LOOP_INLINE static V key(const V& bits) {
    V ordered = bits;
    if constexpr (Sought == seek::greatest_magnitude) {
      ordered = V(bits & V(limits<type>::max()));
    } else if constexpr (floating<T>) {
      ordered = flip_negatives(bits);
    }
    return shifted(V(ordered ^ V(flips)), offset);
  }

  /// The bits of the element that has this key. Every NaN becomes the same one.
  template <class V>
  GUARDIV_LOOP_INLINE static V bits(const V& key) {
    const V ordered = V(shifted(key, static_cast<type>(-offset)) ^ V(flips));
    if constexpr (floating<T>)
      return select(is_nan_key(key), V(bit_cast<type>(limits<T>::quiet_nan())),
                    flip_negatives(ordered));
    return ordered;
  }

  GUARDIV_LOOP_INLINE static T value(type key) { return bit_cast<T>(bits(key)); }

  template <class V>
  GUARDIV_LOOP_INLINE static auto is_nan_key(const V& key) {
    if constexpr (SkipNan) return V(static_cast<type>(-top_number - 1)) > key;
    if constexpr (!SkipNan) return key > V(top_number);
  }

  /// One key for all NaN on top, so that the first of them wins.
  template <class V>
  GUARDIV_LOOP_INLINE static V tied(const V& key) {
    if constexpr (!floating<T> || SkipNan) {
      return key;
    } else {
      return minimum(key, V(top_number + 1));
    }
  }

 private:
  static constexpr type nan_patterns = [] {
    if constexpr (floating<T>) return static_cast<type>(format_t<T>::fraction);
    return type{0};
  }();
  /// Slides one end's NaN around to the other end.
  static constexpr type offset = SkipNan ? nan_patterns : -nan_patterns;
  static constexpr type top_number = limits<type>::max() - 2 * nan_patterns;
  static constexpr auto flips = static_cast<type>(
      (Sought == seek::least ? -1 : 0) ^ (std::is_unsigned_v<T> ? limits<type>::lowest() : 0));

  template <class V>
  GUARDIV_LOOP_INLINE static V flip_negatives(const V& bits) {
    return V(bits ^ V(V(bits >> (8 * sizeof(T) - 1)) & V(limits<type>::max())));
  }

  template <class V>
  GUARDIV_LOOP_INLINE static V shifted(const V& x, type by) {
    using U = uint_like<T>;
    return reinterpret<type>(uint_lanes<V>(reinterpret<U>(x) + uint_lanes<V>(static_cast<U>(by))));
  }
};

/// The greatest key. Its ranking sees to NaN, so of `P` only the mask matters.
template <class Ranking, presence P = presence::all>
struct extremum : accumulator_defaults {
  using inputs = inputs_under<P, typename Ranking::input>;
  using compute = typename Ranking::type;
  using field = compute;

  GUARDIV_LOOP_INLINE static state<field, fields> identity() { return {{limits<field>::lowest()}}; }

  template <class S, class Block>
  GUARDIV_LOOP_INLINE static S step(const S& s, const Block& b) {
    const auto term = [&](int i) GUARDIV_LOOP {
      const auto key = Ranking::key(b.value(i));
      return b.template if_present<mask_of(P)>(i, key, key, decltype(key)(limits<field>::lowest()));
    };
    return {{b.fold(s[0], term,
                    [](const auto& x, const auto& y) GUARDIV_LOOP { return maximum(x, y); })}};
  }

  template <class S>
  GUARDIV_LOOP_INLINE static S merge(const S& s, const S& other) {
    return {{maximum(s[0], other[0])}};
  }
};

/// The greatest key of each of two rankings of one type.
template <class First, class Second, presence P = presence::all>
struct both_extrema : extremum<First, P> {
  static constexpr int fields = 2;

  GUARDIV_LOOP_INLINE static auto identity() {
    using key = typename First::type;
    return state<key, 2>{{limits<key>::lowest(), limits<key>::lowest()}};
  }

  template <class S, class Block>
  GUARDIV_LOOP_INLINE static S step(const S& s, const Block& b) {
    const auto term = [&](int i) GUARDIV_LOOP {
      const auto x = b.value(i);
      const decltype(x) none(identity()[0]);
      return S{{b.template if_present<P>(i, x, First::key(x), none),
                b.template if_present<P>(i, x, Second::key(x), none)}};
    };
    return b.fold(s, term, [](const S& x, const S& y) GUARDIV_LOOP { return merge(x, y); });
  }

  template <class S>
  GUARDIV_LOOP_INLINE static S merge(const S& s, const S& other) {
    return {{maximum(s[0], other[0]), maximum(s[1], other[1])}};
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
