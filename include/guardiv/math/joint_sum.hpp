#pragma once

#include <guardiv/math/bundle.hpp>
#include <guardiv/math/formula.hpp>
#include <guardiv/math/sum.hpp>

// Several sums in one pass, as in the three of a cosine similarity.

namespace guardiv::detail::inline GUARDIV_ABI {

/// One sum among several: of what `Map` makes from the inputs with these `Numbers`, or of its
/// `Squares`. It is for total number `Index` of a call.
template <int Index, class Map, class Numbers, bool Squares>
struct summand {
  static constexpr int index = Index;
  using inputs = typename Map::inputs;
  using array_numbers = Numbers;
  Map map;
  /// Whether an earlier total is the same.
  bool is_twin;

  /// Its inputs are those of the block from `First` on, which start again after `Count`.
  template <int First, int Count, class Block, int... K>
  GUARDIV_MATH auto term(const Block& b, int i, std::integer_sequence<int, K...> /*own*/) const {
    const typename Block::lanes lanes[] = {b.template input<(First + K) % Count>(i)...};
    auto x = map.bound(lanes);
    return Squares ? opaque(x * x) : x;
  }
};

/// Each field has the bits of a `floating_sum` of its own. `Twice` is as in a `twice_map`.
template <std::floating_point C, bool Twice, class... Summands>
struct joint_sum : floating_sum<C, C, plain_terms<presence::all, sizeof...(Summands)>> {
  using arrays = joined<typename Summands::inputs...>;
  using inputs = std::conditional_t<Twice, first_half<arrays>, arrays>;
  using array_numbers = joined<typename Summands::array_numbers...>;
  bundle<Summands...> summands;

  template <class S, class Block>
  [[nodiscard]] GUARDIV_MATH S step(const S& s, const Block& b) const {
    const auto terms = [&](int i) GUARDIV_LOOP {
      S all;
      put_terms<0, 0>(all, b, i);
      return all;
    };
    return b.fold(s, terms, plus{});
  }

 private:
  template <int K, int First, class S, class Block>
  GUARDIV_MATH void put_terms(S& all, const Block& b, int i) const {
    constexpr int count = nth<K, types<Summands...>>::inputs::count;
    all[K] = part<K>(summands).template term<First, inputs::count>(
        b, i, std::make_integer_sequence<int, count>{});
    if constexpr (K + 1 < int{sizeof...(Summands)}) put_terms<K + 1, First + count>(all, b, i);
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
