#pragma once

#include <guardiv/array/formula.hpp>
#include <guardiv/math/program.hpp>

// Formulas as maps.

namespace guardiv::detail::inline GUARDIV_ABI {

/// An array of a formula. A double holds all the digits of a 64-bit integer only as its bits.
template <element T>
using formula_input = std::conditional_t<long_integer<T>, operand_form<T, double>, T>;

template <class X, class C = typename X::compute>
struct formula_map;

/// Computes a formula in `C`, and stores it so; or a condition, as bytes that are 0 or 1.
template <bool IsCondition, class Node, class... Views, class C>
struct formula_map<expression<IsCondition, Node, Views...>, C> {
  using compute = C;
  using inputs = types<formula_input<typename Views::value_type>...>;
  using outputs = types<std::conditional_t<IsCondition, std::uint8_t, C>>;
  static constexpr bool is_light = Node::cost <= 6 && Node::template in_registers<C>;

  decltype(std::declval<Node>().template bind<C>()) bound;

  template <class V, class... More>
  GUARDIV_MATH auto operator()(const V& first, const More&... more) const {
    const V lanes[] = {first, more...};
    if constexpr (IsCondition) return select(bound(lanes), int_lanes<V>(1), int_lanes<V>(0));
    if constexpr (!IsCondition) return bound(lanes);
  }
};

/// Stores a formula as `Out`.
template <class X, class C, element Out>
struct formula_into : formula_map<X, C> {
  using outputs = types<stored_as<Out, C>>;
};

/// Integers that a double does not hold go to 64 bits without it, and saturate.
template <class X, long_integer Out>
requires outgrows<typename X::tree, double>
struct formula_into<X, double, Out> : formula_map<X, double> {
  static constexpr bool one_by_one = true;
  using outputs = types<Out>;

  template <class... Lanes>
  GUARDIV_MATH Out operator()(Lanes... each) const {
    const double lane[] = {each...};
    const auto x = this->bound.template exact<int128>(lane);
    if (is_too_large<typename X::tree>(x)) return convert<Out>(this->bound(lane));
    return static_cast<Out>(
        lesser<int128>(greater<int128>(x, limits<Out>::lowest()), limits<Out>::max()));
  }
};

template <class List>
using first_half = sublist<List, 0, List::count / 2>;
template <class List>
concept has_like_halves = std::same_as<first_half<List>, sublist<List, List::count / 2>>;

/// The map `M`, with the map `F` in place of its input `K`.
template <class M, int K, class F>
struct fused_map {
  static constexpr bool one_by_one = detail::one_by_one<M>;
  using compute = typename M::compute;
  using inputs = joined<sublist<typename M::inputs, 0, K>, typename F::inputs,
                        sublist<typename M::inputs, K + 1>>;
  using outputs = typename M::outputs;

  M outer;
  F inner;

  template <class V, class... More>
  GUARDIV_MATH auto operator()(const V& first, const More&... more) const {
    const V lanes[] = {first, more...};
    return apply(lanes, std::make_integer_sequence<int, M::inputs::count>{},
                 std::make_integer_sequence<int, F::inputs::count>{});
  }

 private:
  template <class V, int... I, int... J>
  GUARDIV_MATH auto apply(const V* lanes, std::integer_sequence<int, I...> /*outer*/,
                          std::integer_sequence<int, J...> /*inner*/) const {
    const V made = inner(lanes[K + J]...);
    return outer((I == K ? made : lanes[I < K ? I : I + F::inputs::count - 1])...);
  }
};

/// The map `M`, whose second half of inputs are the same arrays as the first. Each is loaded once.
template <class M>
struct twice_map : M {
  using inputs = first_half<typename M::inputs>;

  template <class... Lanes>
  GUARDIV_MATH auto operator()(const Lanes&... lanes) const {
    return M::operator()(lanes..., lanes...);
  }
};

/// Stands for an array of `T` where a `formula_map` could be.
template <element T>
struct plain_input {
  using inputs = types<T>;
  array_node<T> bound;
};

struct no_condition {
  using inputs = types<>;
};

/// The floating type that is as wide as the lanes of an accumulator.
template <class A>
using made_t = std::conditional_t<sizeof(typename A::compute) == 4, float, double>;

/// The accumulator `A`, whose elements and mask are made in the registers: `Value` and `Condition`
/// are formula maps of its `made_t`. It has the bits of `A` on their stored values.
/// `Twice` is as in a `twice_map`.
template <class A, class Value, class Condition, bool Twice = false>
struct fused_pass : A {
  using arrays = joined<typename Value::inputs, typename Condition::inputs>;
  using inputs = std::conditional_t<Twice, first_half<arrays>, arrays>;
  using array_numbers = array_numbers_t<Value>;

  Value value;
  Condition condition;

  template <class S, class Block>
  [[nodiscard]] GUARDIV_MATH S step(const S& s, const Block& b) const {
    return A::step(s, made_block<Block>{b, *this});
  }

 private:
  template <class Block>
  struct made_block : Block {
    static constexpr bool masked = true;

    const fused_pass& owner;

    template <class As = typename Block::lanes>
    [[nodiscard]] GUARDIV_MATH As value(int i) const {
      return reinterpret<lane_t<As>>(
          made<0>(owner.value, i, std::make_integer_sequence<int, Value::inputs::count>{}));
    }

    [[nodiscard]] GUARDIV_MATH auto unmasked(int i) const {
      return made<Value::inputs::count>(
          owner.condition, i, std::make_integer_sequence<int, Condition::inputs::count>{});
    }

    template <int First, class Map, int... K>
    [[nodiscard]] GUARDIV_MATH auto made(const Map& map, int i,
                                         std::integer_sequence<int, K...> /*arrays*/) const {
      using V = rebind_t<made_t<A>, typename Block::lanes>;
      const V lanes[] = {this->template input<(First + K) % inputs::count, V>(i)...};
      return map.bound(lanes);
    }
  };
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
