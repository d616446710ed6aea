#pragma once

#include <guardiv/cpu/map.hpp>
#include <guardiv/scalar/rule.hpp>
#include <guardiv/simd/reciprocal.hpp>

// Division of floats in the cache waits for the divider while the multipliers idle. Where divisors
// repeat, every second register goes to the multipliers instead, for the same bits.

namespace guardiv::detail::inline GUARDIV_ABI {

template <class T, class C, class Rule, class Quotient>
concept shares_divider = corrects_reciprocals && std::same_as<T, float> && std::same_as<C, float> &&
    std::same_as<Quotient, true_quotient> && !is_user_rule<Rule>;

/// The inputs of a division.
enum { numerators, denominators };

/// Finding a reciprocal pays from this many elements of a row on, or this many rows of a tile.
inline constexpr std::int64_t columns_for_reciprocal = 64;
inline constexpr std::int64_t rows_for_reciprocals = 8;

/// Divides the start of a row, and says how many elements that was: it stops at the last pair of
/// registers, or at the first numerator that is not moderate.
/// `numerator(i)`, `divisor(i)` and `reciprocal(i)` give the registers for the elements from i on.
template <class V, class Numerator, class Divisor, class Reciprocal>
GUARDIV_LOOP_INLINE std::int64_t divide_pairs(std::byte* out, std::int64_t n,
                                              const Numerator& numerator, const Divisor& divisor,
                                              const Reciprocal& reciprocal) {
  std::int64_t i = 0;
  for (; i + 2 * V::width <= n; i += 2 * V::width) {
    const std::int64_t j = i + V::width;
    const V second = numerator(j);
    if (__builtin_expect(!moderate_numerators(second), 0)) break;
    store<float>(out + 4 * i, quotient(numerator(i), divisor(i)));
    store<float>(out + 4 * j, corrected_product(second, divisor(j), reciprocal(j)));
  }
  return i;
}

/// Likewise for one divisor. Numerators pass through `prepare`.
template <class Arch, class Rule, class Prepare>
GUARDIV_LOOP_INLINE std::int64_t divide_by_one(std::byte* out, std::int64_t n, const std::byte* a,
                                               const Rule& rule, float d, const Prepare& prepare) {
  using V = single<float, Arch>;
  if (n < columns_for_reciprocal || !moderate_divisor(d) || !rule.keeps(d)) return 0;
  return divide_pairs<V>(
      out, n, [&](std::int64_t i) GUARDIV_LOOP { return prepare(load<V>(a + 4 * i)); },
      [lanes = V(d)](std::int64_t) GUARDIV_LOOP { return lanes; },
      [lanes = V(1 / d)](std::int64_t) GUARDIV_LOOP { return lanes; });
}

/// For a whole tile whose rows have the same divisors. `plain` divides what this cannot.
template <class Arch, class Rule>
GUARDIV_WHOLE GUARDIV_NOINLINE void divide_by_row(const tile& t, const Rule rule, kernel plain) {
  using V = single<float, Arch>;
  constexpr std::int64_t longest = 2048;  // The reciprocals are to stay in the first cache.
  // Of the second register of each pair.
  alignas(64) std::byte reciprocals[2 * longest];
  const std::byte* const divisors = t.inputs[denominators].data;
  std::int64_t length = 0;
  for (; length + 2 * V::width <=
         lesser(t.columns - (t.columns % V::width == 0 ? 0 : V::width), longest);
       length += 2 * V::width) {
    const V first = load<V>(divisors + 4 * length);
    const V second = load<V>(divisors + 4 * (length + V::width));
    if (any_lane(!(rule.keeps(first) & rule.keeps(second) & moderate_divisor(second)))) break;
    store<float>(reciprocals + 2 * length, quotient(V(1), opaque(second)));
  }
  // From where one row stops, `plain` takes that row and all later ones.
  const auto leave = [&](std::int64_t r, std::int64_t begin, std::int64_t end) {
    const auto part = [&](const plane& p) { return plane{p.at(r) + 4 * begin, p.row, 4}; };
    if (begin == end) return;
    run_kernel(plain, t.parameters, t.rows - r, end - begin, part(t.output()),
               part(t.inputs[numerators]), part(t.inputs[denominators]));
  };
  leave(0, length, t.columns);
  for (std::int64_t r = 0; r < t.rows && length > 0; ++r) {
    const std::int64_t done = divide_pairs<V>(
        t.output().at(r), length,
        [a = t.inputs[numerators].at(r)](std::int64_t i)
            GUARDIV_LOOP { return load<V>(a + 4 * i); },
        [&](std::int64_t i) GUARDIV_LOOP { return load<V>(divisors + 4 * i); },
        [&](std::int64_t i) GUARDIV_LOOP { return load<V>(reciprocals + 2 * (i - V::width)); });
    leave(r, done, length);
    length = done;
  }
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
