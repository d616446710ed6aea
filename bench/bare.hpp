#pragma once

#include <cstring>
#include <stdexcept>

#include "data.hpp"

// Rows that trail their peers, against the least that a loop must do to give guardiv's bits on this
// data. Where such a loop is no faster than guardiv, a promise costs the time, and not the library.

namespace bench {

inline constexpr subject bare_loops{"Against bare loops with the same bits", comparison::unlike};

/// Both write `out`, and must leave the same bits there.
template <class T>
void race_bare_loop(benchmark::State& state, gd::tensor<T>& out, const work& ours,
                    const work& loop) {
  ours();
  const std::vector<T> expected(out.begin(), out.end());
  std::fill(out.begin(), out.end(), T{});
  loop();
  if (std::memcmp(expected.data(), out.data(), sizeof(T) * expected.size()) != 0)
    throw std::logic_error("a bare loop has other bits than guardiv");
  race(state, {ours, {{"a bare loop", loop}}});
}

using eight = float __attribute__((vector_size(32), aligned(4)));

inline const eight& eight_at(const float* x) { return *reinterpret_cast<const eight*>(x); }
inline eight& eight_at(float* x) { return *reinterpret_cast<eight*>(x); }

/// The tree of neighbours over `Size` terms.
template <int Size, class Term, class Combine = std::plus<>>
[[gnu::always_inline]] inline auto tree(const Term& term, Combine combine = {},
                                        std::int64_t first = 0) {
  if constexpr (Size == 1) {
    return term(first);
  } else {
    const auto left = tree<Size / 2>(term, combine, first);
    return combine(left, tree<Size / 2>(term, combine, first + Size / 2));
  }
}

/// The sum of a block of 16 · `Lines` terms, which `term(i)` gives eight at a time.
template <int Lines = 16, class Term>
[[gnu::always_inline]] inline float block_sum(const Term& term, std::int64_t first = 0) {
  const auto half = [&](std::int64_t j) {
    return tree<Lines>([&](std::int64_t i) { return term(first + 16 * i + j); });
  };
  eight s = half(0) + half(8);
  s += eight{s[4], s[5], s[6], s[7], s[0], s[1], s[2], s[3]};
  s += eight{s[2], s[3], s[0], s[1], s[6], s[7], s[4], s[5]};
  return s[0] + s[1];
}

/// The same for a row of 384 terms.
template <class Term>
[[gnu::always_inline]] inline double row_sum(const Term& term) {
  return double{block_sum(term)} + block_sum<8>(term, 256);
}

}  // namespace bench
