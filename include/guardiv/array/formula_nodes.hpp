#pragma once

#include <guardiv/array/formula_operations.hpp>
#include <guardiv/scalar/deviation.hpp>

// The tree of a formula. A node holds its scalars and policies, and `bind<C>()` gives the same tree
// with those in the compute type. A bound node is a function of lanes: it gets those of its own
// `arrays`, from left to right. The lanes of a 64-bit integer hold its bits.
//
// A node that is made of integers alone has `digits`: its magnitude is below 2^digits. Where the
// compute type could lose some that matter, `exact<W>(lane)` gives its value in the integer `W`.

namespace guardiv::detail {

template <element T>
inline constexpr int digits_of = integer<T> ? 8 * int{sizeof(T)} : 0;

template <element T>
inline constexpr bool fits_int32 = integer<T> && (sizeof(T) < 4 || std::same_as<T, std::int32_t>);

/// An integer that holds the value of each of these nodes.
template <class... Nodes>
using exact_t = std::conditional_t<((Nodes::digits < 64) && ...), std::int64_t, int128>;

/// Whether a node has integers that `C` cannot tell from their neighbours and the halves between.
template <class Node, class C>
inline constexpr bool outgrows = Node::arrays > 0 &&
                                 Node::digits >
                                     (integer<C> ? 32 : format_t<compute_t<C>>::fraction_bits);

/// A node with so many digits, such as a product of 64-bit integers, may be too large for `exact`.
/// That then gives `too_large`, and the node is computed as if it were floating.
inline constexpr int open_digits = 126;
inline constexpr int128 too_large = int128{1} << open_digits;

template <class Node>
GUARDIV_INLINE bool is_too_large(int128 x) {
  return Node::digits == open_digits && x == too_large;
}

template <std::floating_point C>
GUARDIV_INLINE C rounded_to(int128 x) {
  // The processor converts 64 bits by itself.
  const auto low = static_cast<std::int64_t>(x);
  return __builtin_expect(low == x, 1) ? static_cast<C>(low) : static_cast<C>(x);
}

template <element T>
struct array_node {
  static constexpr int totals = 0;
  /// Whether it is a number for a whole row, which a program puts in its first lane.
  static constexpr bool is_value = false;
  /// Whether it has the whole formula computed in `double`.
  static constexpr bool is_wide = false;
  /// Whether it has an array outside its totals.
  static constexpr bool has_elements = true;
  using stored = T;
  static constexpr int arrays = 1;
  /// About how many instructions it takes beside its loads.
  static constexpr int cost = 0;
  static constexpr int digits = digits_of<T>;
  /// Whether it is an integer with a 64-bit one among its terms.
  static constexpr bool is_long = long_integer<T>;
  /// Whether it is an integer that 32 signed bits hold, or only compares such.
  static constexpr bool is_int32 = fits_int32<T>;
  /// Whether it works on whole registers of `C`, however many.
  template <class C>
  static constexpr bool in_registers = true;

  template <class C>
  [[nodiscard]] GUARDIV_HOST_INLINE array_node bind() const {
    return {};
  }

  template <class V>
  GUARDIV_INLINE V operator()(const V* lanes) const {
    if constexpr (is_long) return widened<double>(reinterpret<T>(*lanes));
    if constexpr (!is_long) return *lanes;
  }

  template <class W, class C>
  [[nodiscard]] GUARDIV_INLINE W exact(const C* lane) const {
    if constexpr (is_long) return bit_cast<T>(*lane);
    if constexpr (!is_long) return static_cast<int_like<C>>(*lane);
  }
};

template <element T, element Rounded = T>
struct scalar_node {
  static constexpr int totals = 0;
  static constexpr bool has_elements = false, is_wide = false;
  static constexpr int arrays = 0, cost = 0;
  static constexpr bool is_int32 = fits_int32<T>;
  static constexpr int digits = digits_of<T>;
  static constexpr bool is_long = long_integer<T>;
  template <class C>
  static constexpr bool in_registers = true;

  T given;
  Rounded rounded = {};

  template <class C>
  [[nodiscard]] GUARDIV_HOST_INLINE scalar_node<T, C> bind() const {
    return {given, convert<C>(given)};
  }

  template <class V>
  GUARDIV_INLINE V operator()(const V* /*lanes*/) const {
    return V(rounded);
  }

  template <class W, class C>
  [[nodiscard]] GUARDIV_INLINE W exact(const C* /*lane*/) const {
    return given;
  }
};

/// Stands for the operands that an operation lacks.
struct no_node {
  static constexpr int totals = 0, arrays = 0, digits = 0, cost = 0;
  static constexpr bool has_elements = false, is_wide = false, is_int32 = false, is_long = false;
  template <class C>
  static constexpr bool in_registers = true;
  template <class C>
  [[nodiscard]] GUARDIV_HOST_INLINE no_node bind() const {
    return {};
  }
};

template <class Operation>
inline constexpr arithmetic arithmetic_in = arithmetic::none;
template <arithmetic Which>
inline constexpr arithmetic arithmetic_in<arithmetic_operation<Which>> = Which;

template <class Operation>
inline constexpr bool is_relation = false;
template <relation Which>
inline constexpr bool is_relation<relation_operation<Which>> = true;

template <class Operation>
inline constexpr bool is_comparison = false;
template <relation Which>
inline constexpr bool is_comparison<relation_operation<Which>> = Which < relation::conjunction;

template <class Operation>
concept total_operation_type = Operation::is_total;
template <class Operation, class Array>
concept picking_operation = Operation::template picks<typename Array::stored>;
template <class Operation>
concept mask_operation = Operation::gives_mask;
template <class Operation>
concept wide_operation = Operation::is_wide;

/// The digits of a result from those of its operands, or 0 if it need not be an integer.
consteval int digits_after(arithmetic which, int a, int b, int c) {
  if (which == arithmetic::negate || which == arithmetic::magnitude) return a;
  if (which == arithmetic::square) return digits_after(arithmetic::multiply, a, a, 0);
  if (which == arithmetic::choose) a = c;
  if (a == 0 || b == 0) return 0;
  int digits = 0;
  if (which == arithmetic::add || which == arithmetic::subtract) digits = greater(a, b) + 1;
  if (which == arithmetic::multiply) digits = a + b;
  if (which == arithmetic::least || which == arithmetic::greatest || which == arithmetic::choose)
    digits = greater(a, b);
  return lesser(digits, open_digits);
}

template <class Operation>
consteval int cost_of() {
  constexpr arithmetic which = arithmetic_in<Operation>;
  if (which == arithmetic::least || which == arithmetic::greatest) return 3;
  const bool is_plain =
      which != arithmetic::divide && which != arithmetic::root && which != arithmetic::none;
  return is_plain || is_relation<Operation> ? 1 : 10;
}

template <class C, class Operation>
GUARDIV_HOST_INLINE auto bind_operation(const Operation& operation) {
  if constexpr (requires { operation.guard; }) {
    return operation.template bind<C>();
  } else {
    return operation;
  }
}

/// An operation on `Arity` operands.
template <class Operation, int Arity, class A, class B = no_node, class Third = no_node>
struct operation_node {
  static constexpr arithmetic which = arithmetic_in<Operation>;
  static constexpr int arrays = A::arrays + B::arrays + Third::arrays;
  static constexpr int cost = cost_of<Operation>() + A::cost + B::cost + Third::cost;
  static constexpr bool is_total = total_operation_type<Operation>;
  static constexpr int totals = (is_total ? 1 : 0) + A::totals + B::totals + Third::totals;
  static constexpr bool has_elements =
      !is_total && (A::has_elements || B::has_elements || Third::has_elements);
  static constexpr bool is_wide =
      wide_operation<Operation> || A::is_wide || B::is_wide || Third::is_wide;
  /// Whether it is a total that is one of some integers. Its lane is then as that of their array.
  static constexpr bool picks_integer = picking_operation<Operation, A>;
  static constexpr int digits =
      picks_integer ? A::digits : digits_after(which, A::digits, B::digits, Third::digits);
  /// Integers are made from their totals again wherever they are read, and so stay exact.
  static constexpr bool is_value =
      is_total || (totals > 0 && !has_elements && !mask_operation<Operation> && digits == 0);
  static constexpr bool is_long = digits > 0 && (A::is_long || B::is_long || Third::is_long);

  static constexpr bool is_int32 =
      is_relation<Operation> && A::is_int32 && (Arity == 1 || B::is_int32);
  /// A difference keeps just the digits that rounding a 64-bit integer would lose.
  static constexpr bool adds_exactly =
      (which == arithmetic::add || which == arithmetic::subtract) &&
      (is_long || (A::is_long && A::arrays > 0) || (B::is_long && B::arrays > 0));

  template <class C>
  static constexpr bool compares_exactly = is_comparison<Operation> &&
                                           (outgrows<A, C> || outgrows<B, C>);

  template <class C>
  static constexpr bool in_registers = !adds_exactly && !compares_exactly<C> && !requires {
    requires Operation::has_user_guard;
  }
  &&A::template in_registers<C>&& B::template in_registers<C>&& Third::template in_registers<C>;

  Operation operation;
  A a;
  B b;
  Third c;

  template <class C>
  [[nodiscard]] GUARDIV_HOST_INLINE auto bind() const {
    auto bound = bind_operation<C>(operation);
    return operation_node<decltype(bound), Arity, decltype(a.template bind<C>()),
                          decltype(b.template bind<C>()), decltype(c.template bind<C>())>{
        bound, a.template bind<C>(), b.template bind<C>(), c.template bind<C>()};
  }

  template <class V>
  GUARDIV_INLINE auto operator()(const V* lanes) const {
    if constexpr (picks_integer) return a(lanes);
    if constexpr (is_value) return *lanes;
    if constexpr (!is_value) return apply(lanes);
  }

  template <class V>
  GUARDIV_INLINE auto apply(const V* lanes) const {
    using C = lane_t<V>;
    if constexpr (adds_exactly) {
      return lane_by_lane<arrays>(lanes,
                                  [&](const C* lane) GUARDIV_ALWAYS { return add_exactly(lane); });
    } else if constexpr (compares_exactly<C>) {
      const auto one = [&](const C* lane)
                           GUARDIV_ALWAYS { return compare_exactly(lane) ? C{1} : C{0}; };
      return lane_by_lane<arrays>(lanes, one) > V(0);
    } else if constexpr (Arity == 1) {
      return operation(a(lanes));
    } else if constexpr (Arity == 2) {
      return operation(a(lanes), b(lanes + A::arrays));
    } else {
      return operation(a(lanes), b(lanes + A::arrays), c(lanes + A::arrays + B::arrays));
    }
  }

  template <class W, class C>
  [[nodiscard]] GUARDIV_INLINE W exact(const C* lane) const {
    if constexpr (picks_integer) {
      return a.template exact<W>(lane);
    } else if constexpr (which == arithmetic::choose) {
      return a(lane) ? b.template exact<W>(lane + A::arrays)
                     : c.template exact<W>(lane + A::arrays + B::arrays);
    } else {
      const W x = a.template exact<W>(lane);
      W y = x;
      if constexpr (Arity == 2) y = b.template exact<W>(lane + A::arrays);
      if constexpr (digits == open_digits) {
        const double size = absolute(exact_of(rounded_to<double>(x), rounded_to<double>(y)));
        if (x == too_large || y == too_large || size > 0x1p125) return too_large;
      }
      return exact_of(x, y);
    }
  }

 private:
  /// An operation on one operand is given that twice.
  template <class W>
  GUARDIV_INLINE static W exact_of(W x, W y) {
    if constexpr (which == arithmetic::add) return x + y;
    if constexpr (which == arithmetic::subtract) return x - y;
    if constexpr (which == arithmetic::multiply || which == arithmetic::square) return x * y;
    if constexpr (Arity == 1) return which == arithmetic::negate || x < 0 ? -x : x;
    return which == arithmetic::least ? lesser(x, y) : greater(x, y);
  }

  /// An operand as the nearest double, and what that leaves of an integer.
  struct parts {
    double nearest;
    double rest;
  };

  template <class Node, class C>
  GUARDIV_INLINE static parts parts_of(const Node& node, const C* lane) {
    if constexpr (Node::digits > 0) {
      const auto x = node.template exact<int128>(lane);
      if constexpr (Node::digits == open_digits) {
        if (x == too_large) return {node(lane), 0};
      }
      const auto nearest = rounded_to<double>(x);
      // Converting 128 bits back is a call.
      const int128 back = absolute(nearest) < 0x1p63 ? static_cast<std::int64_t>(nearest)
                                                     : static_cast<int128>(nearest);
      return {nearest, rounded_to<double>(x - back)};
    } else if constexpr (Node::arrays == 0) {
      return {convert<double>(node.given), 0};
    } else {
      return {node(lane), 0};
    }
  }

  template <class C>
  GUARDIV_INLINE C add_exactly(const C* lane) const {
    if constexpr (is_long) {
      const auto sum = exact<int128>(lane);
      if (!is_too_large<operation_node>(sum)) return rounded_to<C>(sum);
    }
    const parts x = parts_of(a, lane);
    const parts y = parts_of(b, lane + A::arrays);
    return static_cast<C>(opaque(operation(x.nearest, y.nearest)) + operation(x.rest, y.rest));
  }

  template <class C>
  GUARDIV_INLINE bool compare_exactly(const C* lane) const {
    if constexpr (A::digits > 0 && B::digits > 0) {
      using W = exact_t<A, B>;
      const W x = a.template exact<W>(lane), y = b.template exact<W>(lane + A::arrays);
      if (!is_too_large<A>(x) && !is_too_large<B>(y)) return operation(x, y);
    }
    const parts x = parts_of(a, lane);
    const parts y = parts_of(b, lane + A::arrays);
    return x.nearest == y.nearest ? operation(x.rest, y.rest) : operation(x.nearest, y.nearest);
  }
};

}  // namespace guardiv::detail
