#pragma once

#include <guardiv/array/formula_nodes.hpp>
#include <guardiv/array/operand.hpp>

// What a formula or a condition holds: its operations, and a view of each array by value.

namespace guardiv::detail {

template <bool IsCondition, class Node, class... Views>
struct expression {
  using tree = Node;
  /// What it is computed in, unless the call that reads it asks for more.
  using compute =
      compute_t<typename Views::value_type..., std::conditional_t<Node::is_wide, double, float>>;

  /// It has the arrays of the parts, in turn.
  template <class... Parts>
  GUARDIV_HOST_INLINE explicit expression(const Node& tree, const Parts&... parts) : node(tree) {
    strided* next = arrays;
    const auto append = [&]<class Part>(const Part& part) GUARDIV_ALWAYS {
      if constexpr (std::same_as<Part, strided>) next = copy_strided(next, &part, 1);
      if constexpr (requires { part.node; })
        next = copy_strided(next, part.arrays, std::extent_v<decltype(part.arrays)>);
    };
    (append(parts), ...);
  }

  GUARDIV_HOST_INLINE expression(const expression& other) : expression(other.node, other) {}
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): copying onto itself changes nothing.
  GUARDIV_HOST_INLINE expression& operator=(const expression& other) {
    node = other.node;
    copy_strided(arrays, other.arrays, sizeof...(Views));
    return *this;
  }
  ~expression() = default;

  Node node;
  // Nothing is cleared, since all of it is set.
  union {
    strided arrays[sizeof...(Views)];
  };
};

template <class X>
inline constexpr int expression_kind = 0;

template <bool IsCondition, class Node, class... Views>
inline constexpr int expression_kind<expression<IsCondition, Node, Views...>> = IsCondition ? 2 : 1;

template <class X>
concept formula = expression_kind<std::remove_cvref_t<X>>
== 1;

template <class X>
concept condition = expression_kind<std::remove_cvref_t<X>>
== 2;

/// A condition that only compares small integers does so in integer lanes.
template <condition X>
using condition_compute_t =
    std::conditional_t<X::tree::is_int32, std::int32_t, typename X::compute>;

template <class X>
concept has_totals = std::remove_cvref_t<X>::tree::totals >
0;

/// A formula that has no array outside its totals.
template <class X>
concept per_row_formula = has_totals<X> && !X::tree::has_elements;

/// `lazy` of an array of 64-bit integers. A call reads that as the array, since no floating type
/// holds its digits.
template <class X>
concept lazy_long_array = long_integer<typename std::remove_cvref_t<X>::tree::stored>;

// The deduced return type makes this come before any other error.
template <class... Xs>
constexpr auto require_no_totals() {
  static_assert(!(has_totals<Xs> || ...),
                "guardiv: a total needs axes, so read this formula in a reduction, a row operation "
                "or gd::evaluate(formula, gd::axes{...}).");
}

template <class X>
concept array_or_formula = array_like<X> || formula<X> || condition<X>;

template <class X>
requires(expression_kind<std::remove_cvref_t<X>> != 0 && !array_like<X>) struct item_type<X> {
  static_assert(!condition<X>,
                "guardiv: a condition is not a number, so pass it to gd::where or gd::select.");
  using type = typename std::remove_cvref_t<X>::compute;
};

inline namespace GUARDIV_ABI {

/// The shape of an argument's items. That of a formula is what its arrays broadcast to.
template <class X>
decltype(auto) shape_of(const char* function, const X& x) {
  if constexpr (formula<X> || condition<X>) {
    return broadcast_shapes(function, x.arrays, std::extent_v<decltype(x.arrays)>);
  } else if constexpr (!array_like<const X>) {
    return dims{};
  } else if constexpr (requires { view_access::layout_of(x); }) {
    return x.shape();
  } else if constexpr (shapeless_range<const X>) {
    return dims(bounds_of(x).size);
  } else {
    return dims(borrow_view(x).shape());
  }
}

/// The size of that shape, which is found sooner.
template <class X>
GUARDIV_HOST_INLINE int rank_of([[maybe_unused]] const char* function, const X& x) {
  if constexpr (formula<X> || condition<X>) {
    int rank = 0;
    for (const strided& array : x.arrays) rank = greater(rank, array.shape.size());
    return rank;
  } else {
    return shape_of(function, x).size();
  }
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv::detail
