#pragma once

#include <guardiv/scalar/lane.hpp>
#include <guardiv/simd/arch.hpp>

#include <utility>

// The compiler's own vectors. They come in every width, so they can hold the half-register of
// 16-bit values that widens to one register of floats; xsimd has no such type.

#if defined(__AVX512F__)
#define GUARDIV_VECTOR_REGISTER "v"
#elif defined(__x86_64__)
#define GUARDIV_VECTOR_REGISTER "x"
#else
#define GUARDIV_VECTOR_REGISTER "w"
#endif

// Around code that calls intrinsics. GCC 12 warns of the undefined register that many of its own
// for AVX-512 start from (its bug 105593).
#if defined(__AVX512F__) && __GNUC__ == 12 && !defined(__clang__) && GUARDIV_SIMD
#define GUARDIV_BEGIN_INTRINSICS                                                       \
  _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wuninitialized\"") \
      _Pragma("GCC diagnostic ignored \"-Wmaybe-uninitialized\"")
#define GUARDIV_END_INTRINSICS _Pragma("GCC diagnostic pop")
#else
#define GUARDIV_BEGIN_INTRINSICS
#define GUARDIV_END_INTRINSICS
#endif

namespace guardiv::detail::inline GUARDIV_ABI {

template <class T, int W>
struct raw_of {
  // NOLINTNEXTLINE(modernize-use-using): GCC drops the attribute from an alias.
  typedef T type __attribute__((vector_size(sizeof(T) * W)));
};

template <class T, int W>
using raw = typename raw_of<T, W>::type;

template <class R>
using raw_lane = std::remove_cvref_t<decltype(std::declval<R>()[0])>;

template <class R>
inline constexpr int raw_size = static_cast<int>(sizeof(R) / sizeof(raw_lane<R>));

/// The same bits as lanes of type `To`.
template <class To, class R>
GUARDIV_LOOP_INLINE auto as_lanes(R x) {
  return bit_cast<raw<To, static_cast<int>(sizeof(R) / sizeof(To))>>(x);
}

template <class Index, class R, int... I>
GUARDIV_LOOP_INLINE auto shuffle_lanes(R a, R b, std::integer_sequence<int, I...> /*lanes*/) {
#if GUARDIV_SIMD && __has_builtin(__builtin_shufflevector)
  return __builtin_shufflevector(a, b, std::integral_constant<int, Index{}(I)>::value...);
#else
  return raw<raw_lane<R>, sizeof...(I)>{
      (Index{}(I) < raw_size<R> ? a : b)[Index{}(I) % raw_size<R>]...};
#endif
}

/// Lane i of the result is lane `Index{}(i)` of `a` followed by `b`.
template <int W, class R, class Index>
GUARDIV_LOOP_INLINE raw<raw_lane<R>, W> shuffle(R a, R b, Index /*index*/) {
  return shuffle_lanes<Index>(a, b, std::make_integer_sequence<int, W>{});
}

struct in_order {
  constexpr int operator()(int i) const { return i; }
};

/// `W` lanes from lane `First` on.
template <int First, int W, class R>
GUARDIV_LOOP_INLINE auto lanes_from(R x) {
  return shuffle<W>(x, x, [](int i) { return First + i; });
}

/// `x` at the start of a register of at least 16 bytes.
template <class R>
GUARDIV_LOOP_INLINE auto padded(R x) {
  if constexpr (sizeof(R) >= 16) {
    return x;
  } else {
    using word = uint_of_size<sizeof(R)>;
    raw<word, 16 / sizeof(R)> words = {};
    words[0] = bit_cast<word>(x);
    return as_lanes<raw_lane<R>>(words);
  }
}

template <class R>
GUARDIV_LOOP_INLINE R opaque_register(R x) {
#if GUARDIV_SIMD
  if constexpr (floating<raw_lane<R>>) __asm__("" : "+" GUARDIV_VECTOR_REGISTER(x));
#else
  x[0] = opaque(x[0]);
#endif
  return x;
}

template <class R, class T, int... I>
GUARDIV_LOOP_INLINE R repeated(T value, std::integer_sequence<int, I...> /*lanes*/) {
  return R{(void(I), value)...};
}

/// Lane i is `Value{}(i)`.
template <class R, class Value>
GUARDIV_LOOP_INLINE R lanes_of(Value /*value*/) {
  return [&]<int... I>(std::integer_sequence<int, I...>) GUARDIV_LOOP {
    return R{static_cast<raw_lane<R>>(std::integral_constant<int, Value{}(I)>::value)...};
  }
  (std::make_integer_sequence<int, raw_size<R>>{});
}

template <class R>
GUARDIV_LOOP_INLINE R lane_numbers() {
  return lanes_of<R>(in_order{});
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
