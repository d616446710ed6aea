#pragma once

#include <guardiv/kernel/accumulator.hpp>
#include <guardiv/kernel/formula.hpp>

namespace guardiv::detail::inline GUARDIV_ABI {

/// Stands for an array of `T` where a `formula_map` could be.
template <element T>
struct plain_input {
  using inputs = types<T>;
  array_node<T> bound;
};

struct no_condition {
  using inputs = types<>;
};

/// The sum `A`, whose elements and mask are made in the registers: `Value` and `Condition` are
/// formula maps of its compute type. It has the bits of `A` on their stored values.
template <class A, class Value, class Condition>
struct fused_sum : A {
  using inputs = joined<typename Value::inputs, typename Condition::inputs>;
  Value value;
  Condition condition;

  template <class S, class Block>
  [[nodiscard]] GUARDIV_LOOP_INLINE S step(const S& s, const Block& b) const {
    return A::step(s, made_block<Block>{b, *this});
  }

 private:
  template <class Block>
  struct made_block : Block {
    using V = typename Block::lanes;
    const fused_sum& owner;

    [[nodiscard]] GUARDIV_LOOP_INLINE V value(int i) const {
      return made<0>(owner.value, i, std::make_integer_sequence<int, Value::inputs::count>{});
    }

    template <presence P>
    [[nodiscard]] GUARDIV_LOOP_INLINE V if_present(int i, const V& x, V term) const {
      if constexpr (drops_nan(P)) term = only_where(!nan_lanes(x), term);
      if constexpr (has_mask(P))
        term = only_where(
            made<Value::inputs::count>(owner.condition, i,
                                       std::make_integer_sequence<int, Condition::inputs::count>{}),
            term);
      return term;
    }

    template <int First, class Map, int... K>
    [[nodiscard]] GUARDIV_LOOP_INLINE auto made(const Map& map, int i,
                                                std::integer_sequence<int, K...> /*arrays*/) const {
      const V lanes[] = {this->template input<First + K>(i)...};
      return map.bound(lanes);
    }
  };
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
