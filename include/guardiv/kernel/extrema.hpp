#pragma once

#include <guardiv/kernel/reduce.hpp>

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
  GUARDIV_HOST_INLINE static V key(const V& bits) {
    V ordered = bits;
    if constexpr (Sought == seek::greatest_magnitude) {
      ordered = V(bits & V(limits<type>::max()));
    } else if constexpr (floating<T>) {
      ordered = flip_negatives(bits);
    }
    return shifted(V(ordered ^ V(flips)), offset);
  }

  GUARDIV_HOST_INLINE static T value(type key) {
    if (is_nan_key(key)) return nan();
    const auto ordered = static_cast<type>(shifted(key, static_cast<type>(-offset)) ^ flips);
    return bit_cast<T>(floating<T> ? flip_negatives(ordered) : ordered);
  }

  GUARDIV_HOST_INLINE static bool is_nan_key(type key) {
    return floating<T> && (SkipNan ? key < -top_number - 1 : key > top_number);
  }

  /// One key for all NaN on top, so that the first of them wins.
  template <class V>
  GUARDIV_HOST_INLINE static V tied(const V& key) {
    if constexpr (!floating<T> || SkipNan) {
      return key;
    } else if constexpr (element<V>) {
      return lesser<V>(key, top_number + 1);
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

  static constexpr T nan() {
    if constexpr (floating<T>) return limits<T>::quiet_nan();
    return T{};
  }

  template <class V>
  GUARDIV_HOST_INLINE static V flip_negatives(const V& bits) {
    return V(bits ^ V(V(bits >> (8 * sizeof(T) - 1)) & V(limits<type>::max())));
  }

  template <class V>
  GUARDIV_HOST_INLINE static V shifted(const V& x, type by) {
    using U = uint_like<T>;
    return reinterpret<type>(uint_lanes<V>(reinterpret<U>(x) + uint_lanes<V>(static_cast<U>(by))));
  }
};

template <class Ranking>
struct extremum : accumulator_defaults {
  using inputs = types<typename Ranking::input>;
  using compute = typename Ranking::type;
  using field = compute;

  GUARDIV_HOST_INLINE static state<field, fields> identity() { return {{limits<field>::lowest()}}; }

  template <class S, class Block>
  GUARDIV_HOST_INLINE static S step(const S& s, const Block& b) {
    return {{b.fold(
        s[0], [&](int i) GUARDIV_ALWAYS { return Ranking::key(b.value(i)); },
        [](const auto& x, const auto& y) GUARDIV_ALWAYS { return maximum(x, y); })}};
  }

  template <class S>
  GUARDIV_HOST_INLINE static S merge(const S& s, const S& other) {
    return {{maximum(s[0], other[0])}};
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
