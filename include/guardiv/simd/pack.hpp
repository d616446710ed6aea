#pragma once

#include <guardiv/scalar/lane.hpp>
#include <guardiv/simd/raw.hpp>

// A number of logical lanes, held in as many registers as the instruction set needs. The registers
// are numbered by a parameter pack `I`: GCC compiles the expansions several times faster than
// loops.

namespace guardiv::detail {
inline namespace GUARDIV_ABI {

// The overloads for packs would otherwise hide those for one lane.
using detail::at_least, detail::at_most, detail::integer_magnitude, detail::maximum,
    detail::minimum, detail::multiply_add, detail::multiply_high, detail::narrowed, detail::opaque,
    detail::quotient, detail::reinterpret, detail::residual, detail::rounded_as,
    detail::square_root, detail::truncate, detail::where_negative, detail::widened;

/// A truth value for each lane of integer type `T`, or of any type of its size.
template <class T, class Arch, int... I>
struct masks {
  typename register_of<T, Arch>::mask parts[sizeof...(I)];

  // nvcc loses the expansion of `!a.parts[I]...`.
  [[nodiscard]] GUARDIV_HOST_INLINE auto negated(int i) const { return !parts[i]; }

  GUARDIV_HOST_INLINE friend masks operator!(const masks& a) { return {{a.negated(I)...}}; }
  GUARDIV_HOST_INLINE friend masks operator&(const masks& a, const masks& b) {
    return {{(a.parts[I] && b.parts[I])...}};
  }
  GUARDIV_HOST_INLINE friend masks operator|(const masks& a, const masks& b) {
    return {{(a.parts[I] || b.parts[I])...}};
  }
  /// Bit i is lane i. For lanes of 32 or 64 bits.
  GUARDIV_HOST_INLINE friend std::uint64_t lane_bits(const masks& a) {
#if GUARDIV_SIMD
    using F = std::conditional_t<sizeof(T) == 4, float, double>;
    return ((xsimd::batch_bool_cast<F>(a.parts[I]).mask() << I * register_of<T, Arch>::lanes) |
            ...);
#else
    return ((std::uint64_t{a.parts[I]} << I) | ...);
#endif
  }
  GUARDIV_HOST_INLINE friend bool any_lane(const masks& a) {
#if GUARDIV_SIMD
    if constexpr (GUARDIV_SIMD_X86 && sizeof(T) == 4) {
      // Taking the signs of floats is one step less than testing integers.
      return xsimd::batch_bool_cast<float>((a.parts[I] || ...)).mask() != 0;
    } else {
      return xsimd::any((a.parts[I] || ...));
    }
#else
    return (a.parts[I] || ...);
#endif
  }
};

template <class U, class Arch, class Mask>
GUARDIV_HOST_INLINE typename register_of<U, Arch>::mask mask_cast(const Mask& m) {
#if GUARDIV_SIMD
  return xsimd::batch_bool_cast<U>(m);
#else
  return m;
#endif
}

template <class T, class Arch, int... I>
struct registers {
  static constexpr int width = register_of<T, Arch>::lanes;
  using part = raw<T, width>;
  using batch = typename register_of<T, Arch>::type;
  using mask = masks<int_like<T>, Arch, I...>;

  part parts[sizeof...(I)];

  registers() = default;
  GUARDIV_HOST_INLINE explicit registers(T value)
      : parts{(void(I), repeated<part>(value, std::make_integer_sequence<int, width>{}))...} {}
  GUARDIV_HOST_INLINE registers(decltype(void(I), part{})... given) : parts{given...} {}

  GUARDIV_HOST_INLINE static batch to_batch(part x) {
#if GUARDIV_SIMD
    return batch(bit_cast<typename batch::register_type>(x));
#else
    return x[0];
#endif
  }

  GUARDIV_HOST_INLINE static part from_batch(batch x) {
#if GUARDIV_SIMD
    return bit_cast<part>(x.data);
#else
    return part{x};
#endif
  }

  GUARDIV_HOST_INLINE friend registers operator+(const registers& a, const registers& b) {
    return {(a.parts[I] + b.parts[I])...};
  }
  GUARDIV_HOST_INLINE friend registers operator-(const registers& a, const registers& b) {
    return {(a.parts[I] - b.parts[I])...};
  }
  GUARDIV_HOST_INLINE friend registers operator*(const registers& a, const registers& b) {
    return {(a.parts[I] * b.parts[I])...};
  }
  GUARDIV_HOST_INLINE friend registers operator&(const registers& a, const registers& b) {
    return {(a.parts[I] & b.parts[I])...};
  }
  GUARDIV_HOST_INLINE friend registers operator|(const registers& a, const registers& b) {
    return {(a.parts[I] | b.parts[I])...};
  }
  GUARDIV_HOST_INLINE friend registers operator^(const registers& a, const registers& b) {
    return {(a.parts[I] ^ b.parts[I])...};
  }
  GUARDIV_HOST_INLINE friend registers operator>>(const registers& a, int bits) {
    return {(a.parts[I] >> bits)...};
  }
  GUARDIV_HOST_INLINE friend registers operator<<(const registers& a, int bits) {
    return {(a.parts[I] << bits)...};
  }
  GUARDIV_HOST_INLINE friend mask operator>(const registers& a, const registers& b) {
    if constexpr (std::is_unsigned_v<T> && GUARDIV_SIMD_X86 && !GUARDIV_SIMD_AVX512) {
      // xsimd compares unsigned AVX2 lanes half a register at a time.
      using S = registers<int_like<T>, Arch, I...>;
      const S bias(limits<int_like<T>>::lowest());
      return (S{as_lanes<int_like<T>>(a.parts[I])...} ^ bias) >
             (S{as_lanes<int_like<T>>(b.parts[I])...} ^ bias);
    } else {
      return {{mask_cast<int_like<T>, Arch>(to_batch(a.parts[I]) > to_batch(b.parts[I]))...}};
    }
  }
  GUARDIV_HOST_INLINE friend mask operator>=(const registers& a, const registers& b) {
    if constexpr (integer<T>) return !(b > a);
    if constexpr (floating<T>)
      return {{mask_cast<int_like<T>, Arch>(to_batch(a.parts[I]) >= to_batch(b.parts[I]))...}};
  }
  GUARDIV_HOST_INLINE friend mask operator==(const registers& a, const registers& b) {
    return {{mask_cast<int_like<T>, Arch>(to_batch(a.parts[I]) == to_batch(b.parts[I]))...}};
  }
  GUARDIV_HOST_INLINE friend mask operator!=(const registers& a, const registers& b) {
    return {{mask_cast<int_like<T>, Arch>(to_batch(a.parts[I]) != to_batch(b.parts[I]))...}};
  }
  GUARDIV_HOST_INLINE friend registers only_where(const mask& condition, const registers& x) {
    if constexpr (GUARDIV_SIMD && sizeof(condition.parts[0]) == sizeof(part)) {
      using bits = raw<int_like<T>, width>;
      return {as_lanes<T>(bit_cast<bits>(condition.parts[I].data) & bit_cast<bits>(x.parts[I]))...};
    } else {
      return select(condition, x, registers(T{}));
    }
  }
  GUARDIV_HOST_INLINE friend registers select(const mask& condition, const registers& a,
                                              const registers& b) {
    if constexpr (integer<T> && sizeof(T) >= 4 && GUARDIV_SIMD_AVX2) {
      // Before an integer blend, GCC compares the mask again.
      using F = std::conditional_t<sizeof(T) == 4, float, double>;
      using R = registers<F, Arch, I...>;
      const R chosen =
          select(condition, R{as_lanes<F>(a.parts[I])...}, R{as_lanes<F>(b.parts[I])...});
      return {as_lanes<T>(chosen.parts[I])...};
    } else {
      return {from_batch(select(mask_cast<T, Arch>(condition.parts[I]), to_batch(a.parts[I]),
                                to_batch(b.parts[I])))...};
    }
  }
};

template <class T, class Arch, int... I>
registers<T, Arch, I...> registers_for(std::integer_sequence<int, I...>);

template <class T, int Lanes, class Arch>
using pack = decltype(registers_for<T, Arch>(
    std::make_integer_sequence<int, Lanes / register_of<T, Arch>::lanes>{}));

/// One register: the step of a loop whose lanes do not meet.
template <class T, class Arch>
using single = registers<T, Arch, 0>;

/// One cache line: the step of a loop whose result depends on the number of lanes.
template <class T, class Arch>
using line = pack<T, 64 / sizeof(T), Arch>;

template <class To, class T, class Arch, int... I>
GUARDIV_HOST_INLINE registers<To, Arch, I...> reinterpret(const registers<T, Arch, I...>& x) {
  return {as_lanes<To>(x.parts[I])...};
}

/// Lanes like those of `x`, numbered from 0.
template <class T, class Arch, int... I>
GUARDIV_HOST_INLINE registers<T, Arch, I...> lane_indices(const registers<T, Arch, I...>& x) {
  using R = std::remove_cvref_t<decltype(x.parts[0])>;
  return {(lane_numbers<R>() + static_cast<T>(I * raw_size<R>))...};
}

/// Each run of `Distance` lanes changes places with its neighbour.
template <int Distance, class T, class Arch>
GUARDIV_HOST_INLINE single<T, Arch> swapped_lanes(const single<T, Arch>& x) {
  return {shuffle<register_of<T, Arch>::lanes>(x.parts[0], x.parts[0],
                                               [](int i) { return i ^ Distance; })};
}

/// Takes the runs of `Distance` lanes in pairs. The result has the first of each pair of `a` and of
/// `b`, side by side; or with `Second`, the second.
template <int Distance, bool Second, class T, class Arch>
GUARDIV_HOST_INLINE single<T, Arch> paired_lanes(const single<T, Arch>& a,
                                                 const single<T, Arch>& b) {
  constexpr int w = register_of<T, Arch>::lanes;
  return {shuffle<w>(a.parts[0], b.parts[0], [](int i) {
    return ((i & Distance) != 0 ? w : 0) + (Second ? i | Distance : i & ~Distance);
  })};
}

}  // namespace GUARDIV_ABI

template <class T, class Arch, int... I>
struct lane_traits<registers<T, Arch, I...>> {
  static constexpr int size = sizeof...(I) * register_of<T, Arch>::lanes;
  using type = T;
  template <class U>
  using rebind = pack<U, size, Arch>;
};

}  // namespace guardiv::detail
