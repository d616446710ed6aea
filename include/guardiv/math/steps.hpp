#pragma once

#include <guardiv/math/totals.hpp>

// The program of a call whose formulas have totals. A **step** is `step(rows, memo)`, which gives
// the rows for the next.

namespace guardiv::detail::inline GUARDIV_ABI {

template <class First, class Second>
struct two_steps {
  static constexpr bool may_refuse = First::may_refuse || Second::may_refuse;
  First first;
  Second second;

  template <class Rows, class Memo>
  GUARDIV_MATH auto operator()(const Rows& rows, Memo& memo) const {
    return second(first(rows, memo), memo);
  }
};
template <class First, class Second>
two_steps(First, Second) -> two_steps<First, Second>;

/// Puts a part in the place of input `K`, or of the mask if that is -1.
template <int K, class Part>
struct input_step {
  static constexpr bool may_refuse = Part::may_refuse;
  Part elements;

  template <class Rows, class Memo>
  GUARDIV_MATH auto operator()(const Rows& rows, Memo& memo) const {
    return rows.template with_input<K>(elements.kept(rows, memo));
  }
};

/// Stores a part.
template <presence P, class Part>
struct map_step {
  static constexpr bool may_refuse = Part::may_refuse;
  Part elements;

  template <class Rows, class Memo>
  GUARDIV_MATH Rows operator()(const Rows& rows, Memo& memo) const {
    unpack(make_values(elements.makers, rows, memo), [&](const auto&... values) GUARDIV_LOOP {
      rows.map(under_mask<P>(elements.map), values...);
    });
    return rows;
  }
};

/// Stores a part that is made of values alone.
template <element Out, class Part>
struct store_step {
  static constexpr bool may_refuse = Part::may_refuse;
  Part elements;

  template <class Rows, class Memo>
  GUARDIV_MATH Rows operator()(const Rows& rows, Memo& memo) const {
    using Map = decltype(elements.map);
    using C = typename Map::compute;
    unpack(make_values(elements.makers, rows, memo), [&](const auto&... values) GUARDIV_LOOP {
      if constexpr (one_by_one<Map>) {
        rows.template store<Out, singly>(elements.map, values...);
      } else {
        rows.template store<Out>(unchanged{}, rows.template each<C, C>(elements.map, values...));
      }
    });
    return rows;
  }
};

/// Takes some sums in one pass, unless one of them is another again.
template <std::floating_point C, class... Summands>
struct joint_step {
  joint_sum<C, false, Summands...> sum;
  /// Whether the second half of its arrays are the first again, as in x · y, x² and y².
  bool twice;

  template <class Rows, class Memo>
  GUARDIV_MATH Rows operator()(const Rows& rows, Memo& memo) const {
    if (unpack(sum.summands, [](const auto&... all) GUARDIV_LOOP { return (all.is_twin || ...); }))
      return rows;
    const auto sums = fold(rows);
    int k = 0;
    ((memo.sums[Summands::index] = sums.template only<wide_total<C>>(k++)), ...);
    ((memo.joined[Summands::index] = true), ...);
    return rows;
  }

 private:
  template <class Rows>
  [[nodiscard]] GUARDIV_MATH auto fold(const Rows& rows) const {
    if constexpr (has_like_halves<typename decltype(sum)::inputs>) {
      if (twice) return rows.fold(joint_sum<C, true, Summands...>{{}, sum.summands});
    }
    return rows.fold(sum);
  }
};

/// `Program`, after some steps that make `Totals` totals in `C`. The sums that they share come
/// first, in the step `Joint`.
template <class Program, class Inputs, std::floating_point C, int Totals, class Steps, class Joint>
struct program_with_totals : Program {
  using inputs = Inputs;
  using first_pass = void;
  static constexpr bool any_order = false;
  static constexpr bool totals_may_refuse = Steps::may_refuse;
  static constexpr bool may_refuse = Program::may_refuse || totals_may_refuse;
  static_assert(!Program::may_refuse || !totals_may_refuse,
                "guardiv: this call may refuse its data, so give gd::if_empty to the extrema among "
                "its totals.");
  Steps steps;
  Joint joint;

  /// `plan()` gives the steps, and `share(steps)` the joint one.
  program_with_totals(const Program& p, const auto& plan, const auto& share)
      : Program(p), steps(plan()), joint(share(steps)) {}

  template <class Rows>
  GUARDIV_MATH void operator()(const Rows& rows) const {
    memo_of<decltype(rows.template each<C, C>(unchanged{}, C{})),
            decltype(rows.fold(floating_sum<C, C, value_terms>{})), Totals>
        memo{};
    Program::operator()(steps(joint(rows, memo), memo));
  }
};

/// Does nothing after its steps.
struct no_program : program {
  template <class Rows>
  GUARDIV_MATH void operator()(const Rows& /*rows*/) const {}
};

/// `evaluate` along axes, whose last step stores the formula, as `Map` computes it.
template <class Map, presence P>
struct evaluation_program : no_program {
  using inputs = types<typename Map::compute>;
  using output = nth<0, typename Map::outputs>;
  using root_map = Map;
  static constexpr presence present = P;
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
