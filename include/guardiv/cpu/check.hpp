#pragma once

#include <guardiv/cpu/elementwise.hpp>
#include <guardiv/cpu/scan.hpp>
#include <guardiv/scalar/divide.hpp>

// The `checked` guard on arrays: a vector scan says whether anything may be wrong, and only then
// does a plain loop look for the first position.

namespace guardiv::detail::inline GUARDIV_ABI {

/// Whether an array of `T` that is not empty has a pattern of a `bit_range`.
template <element T, class U = uint_like<T>>
bool has_bits(const strided& x, const workers& threads, U mask, U first, U span) {
  bool found = false;
  const bit_range<U> range{mask, first, span, &found};
  const strided distinct{without_repeats(x), x.data, x.element_size};
  source input = source_of(distinct, read_as<U>);
  run_job({{kernel_for<scan_kernel<U>>(), nullptr, &range, 1, 0}, &input, threads}, distinct.shape);
  return found;
}

/// Whether an array has a NaN, or a magnitude of at most `epsilon`.
template <element T>
bool has_invalid(const strided& x, const workers& threads, threshold_t<T> epsilon) {
  using U = uint_like<T>;
  constexpr U all = limits<U>::max();
  if constexpr (floating<T>) {
    constexpr U first_nan = format_t<T>::first_nan;
    return has_bits<T>(x, threads, format_t<T>::magnitude, first_nan,
                       static_cast<U>(magnitude_bits(epsilon) - first_nan));
  } else if constexpr (std::is_signed_v<T>) {
    return has_bits<T>(x, threads, all, static_cast<U>(0U - epsilon),
                       epsilon > all / 2 ? all : static_cast<U>(2U * epsilon));
  } else {
    return has_bits<T>(x, threads, all, U{0}, epsilon);
  }
}

template <integer T>
bool has_value(const strided& x, const workers& threads, T value) {
  using U = uint_like<T>;
  return has_bits<T>(x, threads, limits<U>::max(), static_cast<U>(value), U{0});
}

/// Throws for the first denominator that `g` refuses. The operands hold `A` and `B`, and broadcast
/// to `shape`, which is not empty.
template <element C, element Denominator, element A, element B>
void check_denominators(const char* function, const strided& a, const strided& b, const dims& shape,
                        const checked& g, const workers& threads) {
  constexpr bool may_overflow = integer<C> && std::is_signed_v<C>;
  bool suspect = has_invalid<B>(b, threads, bind_epsilon<B, Denominator>(g));
  if constexpr (may_overflow) {
    suspect =
        suspect || (has_value<B>(b, threads, -1) && has_value<A>(a, threads, limits<A>::lowest()));
  }
  if (!suspect) return;

  const strided numbers{row_major(function, b.shape, 1)};
  const own_nest nest(may_overflow ? shape : b.shape, {&b, may_overflow ? &a : &b, &numbers});
  const auto epsilon = bind_epsilon<C, Denominator>(g);
  std::int64_t first = limits<std::int64_t>::max();
  bool first_overflows = false;
  nest.for_each_run(0, nest.steps(), [&](std::int64_t step, std::int64_t length) {
    const auto offset = [&](int k) { return nest.offset(nest.strides(k), step); };
    const plane bottoms{b.data + offset(0), 0, *nest.strides(0)};
    const plane tops{(may_overflow ? a : b).data + offset(1), 0, *nest.strides(1)};
    const std::int64_t start = offset(2);
    for (std::int64_t i = 0; i < length; ++i) {
      const C d = convert<C>(read<B>(bottoms.at(0, i)));
      const bool valid = exceeds(d, epsilon);
      bool refused = !valid;
      if constexpr (may_overflow) refused = refused || overflows(read<A>(tops.at(0, i)), d);
      if (!refused || start + i * *nest.strides(2) >= first) continue;
      first = start + i * *nest.strides(2);
      first_overflows = valid;
    }
  });
  if (first != limits<std::int64_t>::max()) refuse_division(function, first, first_overflows);
}

struct scan_kernels {
  using list = types<scan_kernel<std::uint8_t>, scan_kernel<std::uint16_t>,
                     scan_kernel<std::uint32_t>, scan_kernel<std::uint64_t>>;
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
