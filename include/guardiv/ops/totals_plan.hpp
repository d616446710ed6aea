#pragma once

#include <guardiv/cpu/argument.hpp>
#include <guardiv/ops/joint_plan.hpp>
#include <guardiv/policy/reduction.hpp>

// Turns the formulas of a call into the steps of math/steps.hpp.

namespace guardiv::detail::inline GUARDIV_ABI {

inline constexpr int most_totals = 8;

inline void refuse_empty_total(const char* function, std::int64_t row) {
  fail<std::invalid_argument>(function, "an extremum of row ", row, " has nothing present");
}

/// Whether a node has an extremum with no `if_empty`.
template <class Node>
inline constexpr bool needs_elements = false;
template <class Operation, int Arity, class... Operands>
inline constexpr bool needs_elements<operation_node<Operation, Arity, Operands...>> =
    (requires { requires Operation::needs_elements; }) || (needs_elements<Operands> || ...);

/// Whether two nodes or policies of one type hold the same numbers. Of a user's own with any state,
/// that is not known.
template <class T>
bool same_numbers(const T& a, const T& b) {
  if constexpr (element<T>) {
    return bit_cast<uint_like<T>>(a) == bit_cast<uint_like<T>>(b);
  } else if constexpr (requires { a.operation; }) {
    return same_numbers(a.operation, b.operation) && same_numbers(a.a, b.a) &&
           same_numbers(a.b, b.b) && same_numbers(a.c, b.c);
  } else if constexpr (requires { a.given; }) {
    return same_numbers(a.given, b.given);
  } else if constexpr (requires { a.guard, a.rounding; }) {
    return same_numbers(a.guard, b.guard) && same_numbers(a.rounding, b.rounding);
  } else if constexpr (requires { a.policies; }) {
    return unpack(a.policies, [&](const auto&... x) {
      return unpack(b.policies, [&](const auto&... y) { return (same_numbers(x, y) && ...); });
    });
  } else if constexpr (std::same_as<T, guard>) {
    return a.epsilon() == b.epsilon() && same_numbers(a.fallback(), b.fallback());
  } else if constexpr (std::derived_from<T, threshold_guard>) {
    return a.epsilon() == b.epsilon();
  } else if constexpr (std::same_as<T, ddof>) {
    return a.value() == b.value();
  } else if constexpr (policy_of<T, kind::empty>) {
    return same_numbers(a.value, b.value);
  } else {
    return std::is_empty_v<T> || policy_of<T, kind::mask>;
  }
}

template <class Program>
concept evaluates = requires {
  typename Program::root_map;
};

template <class Node>
concept is_array_node = requires {
  typename Node::stored;
};

template <int Lane, class C, class Node>
auto operand_slots();

/// The slots that a node reads, whose first array is input `Lane`. Its values are in `C`.
template <int Lane, class C, class Node>
auto slots_of() {
  if constexpr (Node::arrays == 0) {
    return types<>{};
  } else if constexpr (is_array_node<Node>) {
    return types<lane_slot<Lane, formula_input<typename Node::stored>>>{};
  } else if constexpr (Node::is_value) {
    return types<lane_slot<Lane, per_row<C>>>{};
  } else {
    return operand_slots<Lane, C, Node>();
  }
}

template <int Lane, class C, class Node>
auto operand_slots() {
  using A = decltype(Node::a);
  using B = decltype(Node::b);
  return joined<decltype(slots_of<Lane, C, A>()), decltype(slots_of<Lane + A::arrays, C, B>()),
                decltype(slots_of<Lane + A::arrays + B::arrays, C, decltype(Node::c)>())>{};
}

/// `M` with another output.
template <class M, element Out>
struct held_as : M {
  using outputs = types<Out>;
};

template <class M, int First, class... Slots>
slotted_map<M, First, Slots...> slotted(types<Slots...>);

template <bool IsCondition, class Node, class... Ts>
expression<IsCondition, Node, view<const Ts>...> expression_of(types<Ts...>);

/// `Inputs` are the types of the program's inputs, and `C` is that of its totals. A node is given
/// with `Lane`, the input of its first array, and `Index`, the number of its first total. Each
/// part is built where it will stay, since copying them upward would take longer than a row does.
template <class Inputs, std::floating_point C>
class totals_planner {
 public:
  /// The array of each input that is one of a formula's.
  const strided* arrays[Inputs::count];

  template <int Lane, class Node, bool IsCondition = false>
  using expression_at =
      decltype(expression_of<IsCondition, Node>(sublist<Inputs, Lane, Node::arrays>{}));

  /// A node as the elements that `M`, a map of all its arrays, makes.
  template <int Lane, int Index, class M, class Node>
  auto part_of(const Node& node) {
    using Map = decltype(slotted<M, Lane>(slots_of<Lane, C, Node>()));
    return element_part<Map, decltype(makers_in<Lane, Index>(node))>{
        {M{{node.template bind<typename M::compute>()}}}, makers_in<Lane, Index>(node)};
  }

  template <int Lane, int Index, element Held, class Node>
  auto numbers_of(const Node& node) {
    if constexpr (std::same_as<Node, array_node<Held>>) {
      return input_part<Lane>{};
    } else {
      // An array is only converted.
      using Own = std::conditional_t<is_array_node<Node>, Held, C>;
      return part_of<Lane, Index, held_as<formula_map<expression_at<Lane, Node>, Own>, Held>>(node);
    }
  }

  /// A condition keeps its own compute type, as far as its totals allow.
  template <int Lane, int Index, class Node>
  auto mask_of(const Node& node) {
    using X = expression_at<Lane, Node, true>;
    using Own = std::conditional_t<(Node::totals > 0), C, condition_compute_t<X>>;
    return part_of<Lane, Index, held_as<formula_map<X, Own>, std::uint8_t>>(node);
  }

  template <int Lane, int Index, class Node>
  auto maker_of(const Node& node) {
    if constexpr (Node::is_total) {
      return total_of<Lane, Index>(node);
    } else {
      return value_maker<C, decltype(node.template bind<C>()), Lane,
                         decltype(operand_slots<Lane, C, Node>()),
                         decltype(makers_below<Lane, Index>(node))>{
          node.template bind<C>(), makers_below<Lane, Index>(node)};
    }
  }

 private:
  bool repeats_half(int lane, int count) const {
    bool same = count % 2 == 0;
    for (int k = lane; same && k < lane + count / 2; ++k)
      same = same_array(*arrays[k], *arrays[k + count / 2]);
    return same;
  }

  /// The makers of the values that a node reads.
  template <int Lane, int Index, class Node>
  auto makers_in([[maybe_unused]] const Node& node) {
    if constexpr (Node::totals == 0) {
      return no_part{};
    } else if constexpr (Node::is_value) {
      return maker_of<Lane, Index>(node);
    } else {
      return makers_below<Lane, Index>(node);
    }
  }

  /// Braces plan the totals in the order that they are made in.
  template <int Lane, int Index, class Node>
  auto makers_below(const Node& node) {
    using A = decltype(node.a);
    using B = decltype(node.b);
    return operand_makers{
        makers_in<Lane, Index>(node.a), makers_in<Lane + A::arrays, Index + A::totals>(node.b),
        makers_in<Lane + A::arrays + B::arrays, Index + A::totals + B::totals>(node.c)};
  }

  template <int Lane, int Index, class Node>
  auto total_of(const Node& node) {
    using A = decltype(node.a);
    const auto reduction = node.operation.template program_for<nth<Lane, Inputs>, C>();
    using Program = std::remove_const_t<decltype(reduction)>;
    const auto elements = numbers_of<Lane, Index, nth<0, typename Program::inputs>>(node.a);
    const auto mask = [&] {
      if constexpr (decltype(node.b)::arrays == 0) return no_part{};
      if constexpr (decltype(node.b)::arrays != 0)
        return mask_of<Lane + A::arrays, Index + A::totals>(node.b);
    }();
    constexpr int own = Index + Node::totals - 1;
    using Elements = std::remove_const_t<decltype(elements)>;
    constexpr bool fused = A::template in_registers<C> && fuses<Program, Elements>;
    constexpr bool joins = A::totals == 0 && (fused || std::same_as<Elements, input_part<Lane>>);
    using Sum = std::conditional_t<joins, nth<0, decltype(first_sum<Program>())>, void>;
    return total_maker<C, own, Program, Elements, std::remove_const_t<decltype(mask)>, fused, Sum>{
        reduction, elements, mask, find_twin<expression_at<Lane, Node>>(node, Lane, own),
        repeats_half(Lane, A::arrays)};
  }

  template <class Program, class In = C>
  static constexpr bool adds_values = requires {
    requires std::same_as<typename Program::first_pass, floating_sum<In, C, value_terms>>;
  };

  template <class Program, class Elements>
  static constexpr bool fuses = adds_values<Program>&& requires(Elements e) {
    requires decltype(e.map)::inputs::count <= most_fused_arrays;
  };

  /// The plain sum of values or of squares that a program starts with, or else void.
  template <class Program, class In = nth<0, typename Program::inputs>>
  static auto first_sum() {
    using squares = floating_sum<In, C, power_terms<2>>;
    if constexpr (adds_values<Program, In>) {
      return types<typename Program::first_pass>{};
    } else if constexpr (requires {
                           requires std::same_as<typename Program::first_pass, squares>;
                         }) {
      return types<squares>{};
    } else {
      return types<void>{};
    }
  }

  template <class X>
  static constexpr char type_tag = 0;

  template <class X, class Node>
  int find_twin(const Node& node, int lane, int index) {
    seen_[index] = {&type_tag<X>, &node, lane};
    for (int k = 0; k < index; ++k) {
      bool same = seen_[k].type == &type_tag<X> &&
                  same_numbers(*static_cast<const Node*>(seen_[k].node), node);
      for (int i = 0; same && i < Node::arrays; ++i)
        same = same_array(*arrays[seen_[k].lane + i], *arrays[lane + i]);
      if (same) return k;
    }
    return index;
  }

  struct {
    const char* type;
    const void* node;
    int lane;
  } seen_[most_totals];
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
    return no_step{};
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
        } else if constexpr (Node::is_value) {
          using Maker = decltype(planner.template maker_of<lane, Index>(x.node));
          return store_step<Out, Maker>{planner.template maker_of<lane, Index>(x.node)};
        } else {
          using M = held_as<typename Program::root_map, typename Program::output>;
          using Part = decltype(planner.template part_of<lane, Index, M>(x.node));
          return map_step<Program::present, Part>{planner.template part_of<lane, Index, M>(x.node)};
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
    const auto share = [](const auto& steps) { return joint_step_for<C>(steps); };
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
