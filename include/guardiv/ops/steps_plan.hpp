#pragma once

#include <guardiv/ops/joint_plan.hpp>
#include <guardiv/ops/totals_plan.hpp>

// Turns the arguments of a call that have totals into the steps of math/steps.hpp.

namespace guardiv::detail::inline GUARDIV_ABI {

template <class Program>
concept evaluates = requires {
  typename Program::root_map;
};

template <class Argument>
inline constexpr int totals_in = 0;
template <bool IsCondition, class Node, class... Views, element T, bool Vectors>
inline constexpr int totals_in<argument<expression<IsCondition, Node, Views...>, T, Vectors>> =
    Node::totals;

/// Whether input `K` of a program is made by a step.
template <class Program, int K, class Argument>
inline constexpr bool has_step = totals_in<Argument> > 0 || (K == 0 && evaluates<Program>);

template <element... Ts, int... K>
auto leaf_arguments(const strided* arrays, types<Ts...> /*numbers*/,
                    std::integer_sequence<int, K...> /*leaves*/) {
  return bundled(array_argument<Ts>{arrays[K]}...);
}

/// The arrays of such an argument, as further inputs.
template <bool Stepped, class Argument>
auto inputs_for_step(const Argument& x) {
  if constexpr (Stepped) {
    using Numbers = held_types<typename Argument::M::inputs>;
    return leaf_arguments(x.arrays, Numbers{}, std::make_integer_sequence<int, Numbers::count>{});
  } else {
    return bundle<>{};
  }
}

template <class Argument>
struct own_compute {
  using type = float;
};
template <class X, element T, bool Vectors>
requires(totals_in<argument<X, T, Vectors>> > 0) struct own_compute<argument<X, T, Vectors>> {
  using type = compute_t<typename X::compute, T>;
};

/// The steps for the arguments from number `K` down, so that a mask is made before what it masks.
/// Their arrays end before input `End`.
template <class Program, element Out, bool Masked, int K, int End, int Index, class Planner,
          class Arguments>
auto plan_steps(Planner& planner, const Arguments& arguments) {
  if constexpr (K < 0) {
    return no_part{};
  } else {
    const auto& x = *part<K>(arguments);
    using Argument = std::remove_cvref_t<decltype(x)>;
    if constexpr (!has_step<Program, K, Argument>) {
      return plan_steps<Program, Out, Masked, K - 1, End, Index>(planner, arguments);
    } else {
      using Node = typename Argument::X::tree;
      constexpr int lane = End - Node::arrays;
      x.list_arrays(planner.arrays + lane);
      const auto step = [&] {
        if constexpr (Masked && K == Arguments::count - 1) {
          using Part = decltype(planner.template mask_of<lane, Index>(x.node));
          return input_step<-1, Part>{planner.template mask_of<lane, Index>(x.node)};
        } else if constexpr (K > 0 || !evaluates<Program>) {
          using Held = held_t<nth<K, typename Program::inputs>>;
          using Part = decltype(planner.template numbers_of<lane, Index, Held>(x.node));
          return input_step<K, Part>{planner.template numbers_of<lane, Index, Held>(x.node)};
        } else {
          using M = held_as<typename Program::root_map, typename Program::output>;
          using Part = decltype(planner.template part_of<lane, Index, M>(x.node));
          using Step = std::conditional_t<per_row_formula<typename Argument::X>,
                                          store_step<Out, Part>, map_step<Program::present, Part>>;
          return Step{planner.template part_of<lane, Index, M>(x.node)};
        }
      };
      return two_steps{step(), plan_steps<Program, Out, Masked, K - 1, lane, Index + Node::totals>(
                                   planner, arguments)};
    }
  }
}

template <class... Leaves>
types<typename Leaves::number...> numbers_in(types<Leaves...>);

/// Until a step fills it, the place of an argument is held by the leader.
template <bool Stepped, class Argument, class Leader>
auto place_of(const Argument& x, const Leader& leader) {
  if constexpr (Stepped) return &leader;
  if constexpr (!Stepped) return &x;
}

template <class Program, class Run, class Places, class Leaves, int... K, int... J>
void run_in_places(const Program& p, const Run& run, const Places& places, const Leaves& leaves,
                   std::integer_sequence<int, K...> /*others*/,
                   std::integer_sequence<int, J...> /*leaves*/) {
  run(p, *part<K>(places)..., part<J>(leaves)..., *part<sizeof...(K)>(places));
}

/// Calls `run(program, inputs...)` with a program that makes the totals of some `arguments` and
/// then runs `p`. If they are `Masked`, the last is the mask. The inputs are the other arguments,
/// the arrays of those with totals, and then the place of a mask.
template <bool Masked, element Out, class Program, class Run, int... K, class... Arguments>
void run_with_totals(const Program& p, const Run& run, std::integer_sequence<int, K...> /*numbers*/,
                     const Arguments&... given) {
  constexpr int count = sizeof...(K), others = count - (Masked ? 1 : 0);
  constexpr int totals = (totals_in<Arguments> + ...);
  static_assert(totals <= most_totals,
                "guardiv: a call has at most 8 totals, so evaluate a part of its formulas first.");
  if constexpr (totals <= most_totals) {
    const auto arguments = bundled(&given...);
    const auto leaves = join(inputs_for_step<has_step<Program, K, Arguments>>(given)...);
    using Leaves = decltype(numbers_in(typename decltype(leaves)::list{}));
    using Inputs = joined<sublist<held_types<typename Program::inputs>, 0, others>, Leaves,
                          types<std::uint8_t>>;
    using Own = held_t<nth<0, typename Program::inputs>>;
    using C = compute_t<typename own_compute<Arguments>::type...,
                        std::conditional_t<floating<Out>, Out, float>,
                        std::conditional_t<evaluates<Program>, Own, float>>;
    totals_planner<Inputs, C> planner;
    const auto plan = [&] {
      return plan_steps<Program, Out, Masked, count - 1, Inputs::count - 1, 0>(planner, arguments);
    };
    const auto share = [&](const auto& steps) { return joint_step_for<C>(steps, planner.arrays); };
    const program_with_totals<Program, Inputs, C, totals, decltype(plan()), decltype(share(plan()))>
        all(p, plan, share);
    const auto leader = leader_of(*part<0>(arguments));
    const auto places =
        bundled(place_of<has_step<Program, K, Arguments>>(given, leader)..., &leader);
    run_in_places(all, run, places, leaves, std::make_integer_sequence<int, others>{},
                  std::make_integer_sequence<int, Leaves::count>{});
  }
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
