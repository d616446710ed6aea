#pragma once

#include <guardiv/math/divide.hpp>
#include <guardiv/math/formula.hpp>
#include <guardiv/math/joint_sum.hpp>
#include <guardiv/math/scaling.hpp>

// The parts of a formula with totals. Each array of the formula is an input of its own. A node
// with one number for a row is a value, which a **maker** gives: `maker(rows, memo)`. The memo
// holds the totals that have been made.

namespace guardiv::detail::inline GUARDIV_ABI {

/// A value for each total. Of those that were `joined` in one pass, it has the sums from the start.
template <class Value, class Sums, int Totals>
struct memo_of : state<Value, Totals + 1> {
  Sums sums[Totals + 1];
  bool joined[Totals + 1];
};

/// The first lane of a node among the inputs, which holds an array's element or a value.
template <int Lane, class Form>
struct lane_slot {
  static constexpr int lane = Lane;
  using form = Form;
};

/// Puts the lanes of some slots where a node whose first lane is `First` expects them.
template <int First, int Count, class... Slots, class V>
GUARDIV_MATH state<V, Count> spread_lanes(types<Slots...> /*slots*/, const V* lanes) {
  state<V, Count> all;
  for_each_index<Count>([&](int k) GUARDIV_LOOP { all[k] = V(0); });
  ((all[Slots::lane - First] = *lanes++), ...);
  return all;
}

/// `M`, a map of all arrays of a node, as one of the arrays outside its totals and of their values.
template <class M, int First, class... Slots>
struct slotted_map {
  static constexpr bool one_by_one = detail::one_by_one<M>;
  /// Any of its arrays may be far away, and not only the first.
  static constexpr bool fetches_all = true;
  using compute = typename M::compute;
  using inputs = types<typename Slots::form...>;
  using outputs = typename M::outputs;
  using array_numbers = joined<
      std::conditional_t<is_value<typename Slots::form>, types<>, types<constant<Slots::lane>>>...>;
  M map;

  template <class V>
  GUARDIV_MATH auto bound(const V* lanes) const {
    return apply(spread_lanes<First, M::inputs::count>(types<Slots...>{}, lanes),
                 std::make_integer_sequence<int, M::inputs::count>{});
  }

  template <class V, class... More>
  GUARDIV_MATH auto operator()(const V& first, const More&... more) const {
    const V lanes[] = {first, more...};
    return bound(lanes);
  }

 private:
  template <class Lanes, int... K>
  GUARDIV_MATH auto apply(const Lanes& all, std::integer_sequence<int, K...> /*arrays*/) const {
    return map(all[K]...);
  }
};

/// Stands for makers, a mask or a step, where there are none.
struct no_part {
  static constexpr bool may_refuse = false;

  template <class Rows, class Memo>
  GUARDIV_MATH Rows operator()(const Rows& rows, Memo& /*memo*/) const {
    return rows;
  }
};

/// The makers in the three operands of a node.
template <class A, class B, class Third>
struct operand_makers {
  static constexpr bool may_refuse = A::may_refuse || B::may_refuse || Third::may_refuse;
  A a;
  B b;
  Third c;
};
template <class A, class B, class Third>
operand_makers(A, B, Third) -> operand_makers<A, B, Third>;

/// The values of a maker or of `operand_makers`, made from left to right.
template <class Makers, class Rows, class Memo>
GUARDIV_MATH auto make_values([[maybe_unused]] const Makers& makers,
                              [[maybe_unused]] const Rows& rows, [[maybe_unused]] Memo& memo) {
  if constexpr (std::same_as<Makers, no_part>) {
    return bundle<>{};
  } else if constexpr (requires { makers.a; }) {
    const auto first = make_values(makers.a, rows, memo);
    const auto second = make_values(makers.b, rows, memo);
    return join(first, second, make_values(makers.c, rows, memo));
  } else {
    return bundle<typename Memo::lanes>{{makers(rows, memo)}};
  }
}

/// A node with a number for each element.
template <class Map, class Makers>
struct element_part {
  static constexpr bool may_refuse = Makers::may_refuse;
  Map map;
  Makers makers;

  /// The rows with these as their elements.
  template <class Rows, class Memo>
  GUARDIV_MATH auto kept(const Rows& rows, Memo& memo) const {
    return unpack(make_values(makers, rows, memo),
                  [&](const auto&... values) GUARDIV_LOOP { return rows.keep(map, values...); });
  }
};

/// A part that is computed in `float`, for a program that reads doubles. A map stores no more than
/// a register at a time.
template <class Part>
struct widened_part {
  static constexpr bool may_refuse = Part::may_refuse;
  Part elements;

  template <class Rows, class Memo>
  GUARDIV_MATH auto kept(const Rows& rows, Memo& memo) const {
    return elements.kept(rows, memo).keep(conversion<double, float>{});
  }
};

/// A part that is an array, and so an input already.
template <int Lane>
struct input_part {
  static constexpr bool may_refuse = false;
  using array_numbers = types<constant<Lane>>;

  template <class Rows, class Memo>
  GUARDIV_MATH auto kept(const Rows& rows, Memo& /*memo*/) const {
    return rows.template further<Lane>();
  }
};

/// Arithmetic on values alone, which is done once for each row.
template <std::floating_point C, class Node, int First, class Slots, class Makers>
struct value_maker {
  static constexpr bool may_refuse = Makers::may_refuse;
  Node bound;
  Makers makers;

  template <class Rows, class Memo>
  GUARDIV_MATH auto operator()(const Rows& rows, Memo& memo) const {
    return unpack(make_values(makers, rows, memo), [&](const auto&... values) GUARDIV_LOOP {
      return rows.template each<C, C>(*this, values...);
    });
  }

  template <class V, std::same_as<V>... More>
  GUARDIV_MATH V operator()(const V& first, const More&... more) const {
    const V lanes[] = {first, more...};
    return bound.apply(spread_lanes<First, Node::arrays>(Slots{}, lanes).field);
  }
};

/// Rows on which a reduction's program leaves its result in a value, and not in an output.
template <std::floating_point C, class Rows, class Value>
struct total_rows : Rows {
  static constexpr bool several = false;
  Value* result;

  [[nodiscard]] GUARDIV_MATH total_rows first(std::int64_t count) const {
    return {Rows::first(count), result};
  }

  template <class M, class... Values>
  [[nodiscard]] GUARDIV_MATH auto keep(const M& m, const Values&... given) const {
    return total_rows<C, decltype(Rows::keep(m, given...)), Value>{Rows::keep(m, given...), result};
  }

  /// Even a trial needs the result, for the totals that come after.
  [[nodiscard]] GUARDIV_MATH static bool only_refuses() { return false; }

  /// `Out` is `C`, or an integer whose bits the result is to have.
  template <element Out, class Lane = double, int K = 0, class F, class... Values>
  GUARDIV_MATH void store(const F& f, const Values&... given) const {
    const auto bits = [&](const auto&... x) GUARDIV_LOOP {
      if constexpr (std::same_as<Lane, singly>) return bit_cast<C>(as_fitted(f(x...)).value);
      if constexpr (!std::same_as<Lane, singly>) return reinterpret<C>(f(x...));
    };
    if constexpr (floating<Out>) *result = this->template each<C, Lane>(f, given...);
    if constexpr (integer<Out>) *result = this->template each<C, Lane>(bits, given...);
  }
};

/// The same for a plain sum, which makes its elements in the registers. Only a second try keeps
/// them.
template <class Base, class Map, class Values>
struct summed_rows : Base {
  const Map& map;
  const Values& values;
  /// Whether the second half of its arrays are the first again, as in x · x.
  bool twice;

  template <accumulator A>
  [[nodiscard]] GUARDIV_MATH auto fold(const A& /*sum*/) const {
    const Base& rows = *this;
    if constexpr (Values::count == 0 && has_like_halves<typename Map::inputs>) {
      if (twice) return rows.fold(fused_pass<A, Map, no_condition, true>{{}, map, {}});
    }
    return unpack(values, [&](const auto&... each) GUARDIV_LOOP {
      return rows.fold(fused_pass<A, Map, no_condition>{{}, map, {}}, each...);
    });
  }

  template <class M, class Scale>
  [[nodiscard]] GUARDIV_MATH auto keep(const M& m, const Scale& scale) const {
    const Base& rows = *this;
    return unpack(values, [&](const auto&... each)
                              GUARDIV_LOOP { return rows.keep(map, each...).keep(m, scale); });
  }
};

/// Rows whose `Sum` is `known`, unless that is null.
template <class Base, class Sum, class Sums>
struct known_rows : Base {
  const Sums* known;

  template <accumulator A>
  [[nodiscard]] GUARDIV_MATH auto fold(const A& a) const {
    if constexpr (std::same_as<A, Sum>) {
      if (known != nullptr) return *known;
    }
    return Base::fold(a);
  }

  template <class M, class Scale>
  [[nodiscard]] GUARDIV_MATH auto keep(const M& m, const Scale& scale) const {
    return known_rows<decltype(Base::keep(m, scale)), Sum, Sums>{Base::keep(m, scale), nullptr};
  }
};

/// Total number `Index` of a call. Unless `Sum` is void, its program starts with that, which it can
/// share with others.
template <std::floating_point C, int Index, class Program, class Elements, class Mask, bool Fuses,
          class Sum>
struct total_maker {
  static constexpr bool joins = !std::is_void_v<Sum>;
  static constexpr bool may_refuse =
      Program::may_refuse || Elements::may_refuse || Mask::may_refuse;
  Program reduction;
  Elements elements;
  Mask mask;
  /// An earlier total that is the same, or else its own index.
  int twin;
  bool twice;

  template <class Rows, class Memo>
  GUARDIV_MATH auto operator()(const Rows& rows, Memo& memo) const {
    using Value = typename Memo::lanes;
    Value& result = memo[Index];
    if (twin != Index) {
      for_each_index<Index + 1>([&](int k) GUARDIV_LOOP {
        if (k == twin) result = memo[k];
      });
    } else if constexpr (Fuses) {
      const auto values = make_values(elements.makers, rows, memo);
      using Map = decltype(elements.map);
      reduce(
          summed_rows<total_rows<C, Rows, Value>, Map, decltype(values)>{
              {rows, &result}, elements.map, values, twice},
          memo);
    } else {
      const auto own = with_mask(elements.kept(rows, memo), rows, memo);
      reduce(total_rows<C, std::remove_const_t<decltype(own)>, Value>{own, &result}, memo);
    }
    return result;
  }

  [[nodiscard]] auto as_summand() const {
    using In = nth<0, typename Program::inputs>;
    constexpr bool squares = !std::same_as<Sum, floating_sum<In, C, value_terms>>;
    if constexpr (Fuses) {
      using Map = decltype(elements.map);
      return summand<Index, Map, typename Map::array_numbers, squares>{elements.map, twin != Index};
    } else {
      return summand<Index, plain_input<In>, typename Elements::array_numbers, squares>{
          {}, twin != Index};
    }
  }

 private:
  template <class Rows, class Memo>
  GUARDIV_MATH void reduce(const Rows& rows, const Memo& memo) const {
    if constexpr (joins) {
      using Sums = std::remove_cvref_t<decltype(*memo.sums)>;
      reduction(
          known_rows<Rows, Sum, Sums>{rows, memo.joined[Index] ? memo.sums + Index : nullptr});
    } else {
      reduction(rows);
    }
  }

  template <class Kept, class Rows, class Memo>
  GUARDIV_MATH auto with_mask(const Kept& kept, const Rows& rows, Memo& memo) const {
    if constexpr (std::same_as<Mask, no_part>) return kept;
    if constexpr (!std::same_as<Mask, no_part>)
      return kept.template with_input<-1>(mask.kept(rows, memo));
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
