#pragma once

#include <guardiv/cpu/argument.hpp>
#include <guardiv/math/steps.hpp>
#include <guardiv/policy/reduction.hpp>

// Turns the nodes of a formula with totals into the parts and makers of math/totals.hpp.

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
    } else if constexpr (!is_array_node<Node> && sizeof(Held) > sizeof(C)) {
      return widened_part<decltype(numbers_of<Lane, Index, C>(node))>{
          numbers_of<Lane, Index, C>(node)};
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

}  // namespace guardiv::detail::inline GUARDIV_ABI
