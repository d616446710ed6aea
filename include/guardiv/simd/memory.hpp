#pragma once

#include <guardiv/simd/convert.hpp>
#include <guardiv/simd/pack.hpp>

#include <cstddef>

// Converting loads and stores, at any alignment. A kernel's tail is its body with another extent.

GUARDIV_BEGIN_INTRINSICS
namespace guardiv::detail::inline GUARDIV_ABI {

/// All lanes.
struct whole {};

/// The first `count` lanes. The others load the first element again, and so raise no flag that it
/// does not.
struct partial {
  int count;
};

template <class T>
GUARDIV_LOOP_INLINE T read(const std::byte* from) {
  T value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
GUARDIV_LOOP_INLINE void write(std::byte* to, const T& value) {
  __builtin_memcpy(to, &value, sizeof value);
}

/// Into the first cache, or if `Level` is 2, the second.
template <int Level = 1>
GUARDIV_LOOP_INLINE void prefetch(const std::byte* base, std::int64_t distance) {
  // The address may lie past the array, where pointer arithmetic is undefined.
  const auto address =
      reinterpret_cast<std::uintptr_t>(base) + static_cast<std::uintptr_t>(distance);
  __builtin_prefetch(bit_cast<const void*>(address), 0, 4 - Level);
  __asm__ volatile("");  // GCC drops the call of a function that only fetches.
}

/// The same for so many bytes, which it rounds up to two lines.
GUARDIV_LOOP_INLINE void prefetch_lines(const std::byte* base, std::int64_t distance,
                                        std::int64_t bytes) {
  GUARDIV_NO_UNROLL
  for (const std::int64_t end = distance + bytes; distance < end; distance += 128)
    prefetch(base, distance), prefetch(base, distance + 64);
}

/// Orders streamed stores before whatever this thread does next.
inline void finish_streaming() {
#if GUARDIV_SIMD_X86
  _mm_sfence();
#endif
}

template <class R>
GUARDIV_LOOP_INLINE void stream(std::byte* to, R x) {
#if GUARDIV_SIMD_X86
  if constexpr (sizeof x >= 16) {
    auto v = as_lanes<long long>(x);
    if constexpr (sizeof x == 16) _mm_stream_si128(reinterpret_cast<decltype(&v)>(to), v);
    if constexpr (sizeof x == 32) _mm256_stream_si256(reinterpret_cast<decltype(&v)>(to), v);
    if constexpr (sizeof x == 64) _mm512_stream_si512(reinterpret_cast<decltype(&v)>(to), v);
    return;
  }
#endif
  write(to, x);
}

/// Whether a vector of this type has loads and stores that leave lanes untouched.
template <class R>
inline constexpr bool maskable = (GUARDIV_SIMD_AVX512 && sizeof(R) >= 16) ||
                                 (GUARDIV_SIMD_AVX2 && sizeof(R) >= 16 && sizeof(raw_lane<R>) >= 4);

/// Whether all of an `R` at this address is in one page. Masked-off lanes in a page that is not
/// mapped may fault on AMD's processors, and do under emulators.
template <class R>
GUARDIV_LOOP_INLINE bool within_page(const std::byte* address) {
  constexpr std::uintptr_t page = 4096;
  return reinterpret_cast<std::uintptr_t>(address) % page <= page - sizeof(R);
}

template <class R>
GUARDIV_LOOP_INLINE auto first_lanes_mask(int count) {
  const int bytes = count * static_cast<int>(sizeof(raw_lane<R>));
#if GUARDIV_SIMD_AVX512
  const std::uint64_t bits = bytes >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << bytes) - 1;
  return static_cast<uint_of_size<sizeof(R) / 8>>(bits);
#else
  return as_lanes<long long>(lane_numbers<raw<std::int32_t, sizeof(R) / 4>>() < bytes / 4);
#endif
}

/// Out of line, since tails are rare and this is long.
template <class R>
GUARDIV_NOINLINE R read_lane_by_lane(const std::byte* from, int count, R x) {
  for (int i = 0; i < lesser(count, raw_size<R>); ++i) {
    x[i] = read<raw_lane<R>>(from + i * std::ptrdiff_t{sizeof(raw_lane<R>)});
  }
  return x;
}

template <class R>
GUARDIV_NOINLINE void write_lane_by_lane(std::byte* to, int count, R x) {
  for (int i = 0; i < lesser(count, raw_size<R>); ++i) {
    write<raw_lane<R>>(to + i * std::ptrdiff_t{sizeof(raw_lane<R>)}, x[i]);
  }
}

/// Replaces the first `count` lanes of `x`, for a count of 1 or more.
template <class R>
GUARDIV_LOOP_INLINE R read_first(const std::byte* from, int count, R x) {
  if constexpr (maskable<R>) {
    if (__builtin_expect(!within_page<R>(from), 0)) return read_lane_by_lane(from, count, x);
    [[maybe_unused]] const auto mask = first_lanes_mask<R>(count);
    auto v = as_lanes<long long>(x);
#if GUARDIV_SIMD_AVX512
    if constexpr (sizeof x == 16) v = _mm_mask_loadu_epi8(v, mask, from);
    if constexpr (sizeof x == 32) v = _mm256_mask_loadu_epi8(v, mask, from);
    if constexpr (sizeof x == 64) v = _mm512_mask_loadu_epi8(v, mask, from);
#elif GUARDIV_SIMD_AVX2
    const auto* words = reinterpret_cast<const int*>(from);
    if constexpr (sizeof x == 16) v = (v & ~mask) | _mm_maskload_epi32(words, mask);
    if constexpr (sizeof x == 32) v = (v & ~mask) | _mm256_maskload_epi32(words, mask);
#endif
    return bit_cast<R>(v);
  } else {
    return read_lane_by_lane(from, count, x);
  }
}

template <class R>
GUARDIV_LOOP_INLINE void write_first(std::byte* to, int count, R x) {
  if constexpr (maskable<R>) {
    if (__builtin_expect(!within_page<R>(to), 0)) return write_lane_by_lane(to, count, x);
    [[maybe_unused]] const auto mask = first_lanes_mask<R>(count);
    [[maybe_unused]] const auto v = as_lanes<long long>(x);
#if GUARDIV_SIMD_AVX512
    if constexpr (sizeof x == 16) _mm_mask_storeu_epi8(to, mask, v);
    if constexpr (sizeof x == 32) _mm256_mask_storeu_epi8(to, mask, v);
    if constexpr (sizeof x == 64) _mm512_mask_storeu_epi8(to, mask, v);
#elif GUARDIV_SIMD_AVX2
    if constexpr (sizeof x == 16) _mm_maskstore_epi32(reinterpret_cast<int*>(to), mask, v);
    if constexpr (sizeof x == 32) _mm256_maskstore_epi32(reinterpret_cast<int*>(to), mask, v);
#endif
  } else {
    write_lane_by_lane(to, count, x);
  }
}

/// Has a load made once, and by itself. On AVX-512 GCC would repeat it in each instruction that
/// uses it, or give it the mask of a selection, and a Zen 5 fetches nothing ahead of a masked load.
template <class R>
GUARDIV_LOOP_INLINE R loaded(R x) {
#if GUARDIV_SIMD_AVX512
  __asm__("" : "+v"(x));
#endif
  return x;
}

/// Register `I` of a row of `From`.
template <int I, class T, int Width, element From, class Extent>
GUARDIV_LOOP_INLINE raw<T, Width> load_register(const std::byte* from,
                                                [[maybe_unused]] Extent extent) {
  using R = raw<storage_t<From>, Width>;
  if constexpr (std::same_as<Extent, whole>) {
    return loaded(from_storage<T, From>(read<R>(from + I * sizeof(R))));
  } else {
    R bits = repeated<R>(read<storage_t<From>>(from), std::make_integer_sequence<int, Width>{});
    if (I == 0 || extent.count > I * Width) {
      bits = read_first(from + I * sizeof(R), extent.count - I * Width, bits);
    }
    return from_storage<T, From>(bits);
  }
}

template <element From, class Extent, class T, class Arch, int... I>
GUARDIV_LOOP_INLINE registers<T, Arch, I...> load_as(const std::byte* from, Extent extent,
                                                     registers<T, Arch, I...>* /*type*/) {
  return {load_register<I, T, register_of<T, Arch>::lanes, From>(from, extent)...};
}

/// Elements of type `From`, as the lanes of `V`.
template <class V, element From = lane_t<V>, class Extent = whole>
GUARDIV_LOOP_INLINE V load(const std::byte* from, [[maybe_unused]] Extent extent = {}) {
  if constexpr (element<V>) {
    return convert<V>(read<From>(from));
  } else {
    return load_as<From>(from, extent, static_cast<V*>(nullptr));
  }
}

template <element To, element T>
GUARDIV_LOOP_INLINE void store(std::byte* to, T x, whole /*extent*/ = {}) {
  write(to, convert<To>(x));
}

template <element To, class T, class Arch, int... I>
GUARDIV_LOOP_INLINE void store(std::byte* to, const registers<T, Arch, I...>& x,
                               whole /*extent*/ = {}) {
  (write(to + I * sizeof(To) * x.width, to_storage<To>(x.parts[I])), ...);
}

template <element To, class T, class Arch, int... I>
GUARDIV_LOOP_INLINE void store(std::byte* to, const registers<T, Arch, I...>& x, partial extent) {
  constexpr int w = register_of<T, Arch>::lanes;
  ((I == 0 || extent.count > I * w
        ? write_first(to + I * sizeof(To) * w, extent.count - I * w, to_storage<To>(x.parts[I]))
        : void()),
   ...);
}

/// Calls `step(i, extent)` for each `V` of a row of `n` elements.
template <class V, class Step>
GUARDIV_LOOP_INLINE void for_each_pack(std::int64_t n, const Step& step) {
  constexpr int size = lane_traits<V>::size;
  std::int64_t i = 0;
  for (; i + size <= n; i += size) step(i, whole{});
  if (i < n) step(i, partial{static_cast<int>(n - i)});
}

/// The last `count` lanes of a line of 32- or 64-bit lanes, followed by any others of them.
template <class V>
GUARDIV_LOOP_INLINE V last_lanes_first(const V& x, int count) {
  const int skipped = static_cast<int>(sizeof(V)) - count * static_cast<int>(sizeof(lane_t<V>));
#if GUARDIV_SIMD_AVX2
  using R = raw<std::int32_t, sizeof(x.parts[0]) / 4>;
  const R from = lane_numbers<R>() + skipped / 4;
  const auto turned = [&](auto part) GUARDIV_LOOP {
    const auto words = as_lanes<float>(part);
    if constexpr (sizeof part == 32)
      return as_lanes<float>(_mm256_permutevar8x32_ps(words, as_lanes<long long>(from)));
    if constexpr (sizeof part == 64)
      return as_lanes<float>(_mm512_permutexvar_ps(as_lanes<long long>(from), words));
  };
  if constexpr (sizeof(R) == 64) {
    return {as_lanes<lane_t<V>>(turned(x.parts[0]))};
  } else {
    const auto upper = turned(x.parts[1]);
    return {as_lanes<lane_t<V>>(from > 7 ? upper : turned(x.parts[0])), as_lanes<lane_t<V>>(upper)};
  }
#else
  const V twice[] = {x, x};
  return load<V>(reinterpret_cast<const std::byte*>(twice) + skipped);
#endif
}

/// Which lanes of `V` an extent covers.
template <class V>
GUARDIV_LOOP_INLINE auto covered_lanes(partial extent) {
  const int_lanes<V> count(static_cast<int_like<lane_t<V>>>(extent.count));
  return count > lane_indices(count);
}

template <element From, class T, class Arch, int... I>
GUARDIV_LOOP_INLINE registers<T, Arch, I...> load_halves_as(const std::byte* low,
                                                            const std::byte* high,
                                                            registers<T, Arch, I...>* /*type*/) {
  constexpr int half = sizeof...(I) / 2;
  return {load_register<I % half, T, register_of<T, Arch>::lanes, From>(I < half ? low : high,
                                                                        whole{})...};
}

/// A load in which each half of the registers has a place of its own. One number is at `low`.
template <class V, class From>
GUARDIV_LOOP_INLINE V load_halves(const std::byte* low, const std::byte* high) {
  if constexpr (lane_traits<V>::size > 1) {
    return load_halves_as<From>(low, high, static_cast<V*>(nullptr));
  } else if constexpr (!element<V>) {
    return *reinterpret_cast<const V*>(low);
  } else {
    return load<V, From>(low);
  }
}

template <class T>
GUARDIV_LOOP_INLINE void store_halves(std::byte* low, std::byte* /*high*/, const T& x) {
  *reinterpret_cast<T*>(low) = x;
}

template <class T, class Arch, int... I>
GUARDIV_LOOP_INLINE void store_halves(std::byte* low, std::byte* high,
                                      const registers<T, Arch, I...>& x) {
  constexpr int half = sizeof...(I) / 2;
  (write((I < half ? low : high) + I % half * sizeof x.parts[I], x.parts[I]), ...);
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
GUARDIV_END_INTRINSICS
