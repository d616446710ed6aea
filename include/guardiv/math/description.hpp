#pragma once

#include <guardiv/core/abi.hpp>
#include <guardiv/scalar/deviation.hpp>

#include <utility>

// The words in which a map or an accumulator names its operands. An operand of any other element
// type is converted on its way to the kernel.

namespace guardiv::detail::inline GUARDIV_ABI {

template <class... Ts>
struct types {
  static constexpr int count = sizeof...(Ts);
};

template <class... Ts, class... More>
types<Ts..., More...> operator+(types<Ts...>, types<More...>);

template <class... Lists>
using joined = decltype((Lists{} + ...));

template <class T, int... K>
types<std::conditional_t<K >= 0, T, void>...> repeat_type(std::integer_sequence<int, K...>);
template <class T, int Count>
using repeated_type = decltype(repeat_type<T>(std::make_integer_sequence<int, Count>{}));

/// The standard library's conversion is a function that files with different flags would share.
template <int K>
struct constant {
  static constexpr int value = K;
  GUARDIV_INLINE constexpr operator int() const { return K; }
};

template <int K, class T>
struct numbered {};

template <int... K, class... Ts>
auto number_types(std::integer_sequence<int, K...> /*numbers*/, types<Ts...> /*list*/) {
  struct all : numbered<K, Ts>... {};
  return all{};
}

template <int K, class T>
T* type_numbered(numbered<K, T>);

/// Type `K` of a list.
template <int K, class List>
using nth = std::remove_pointer_t<decltype(type_numbered<K>(
    number_types(std::make_integer_sequence<int, List::count>{}, List{})))>;

template <class List, int First, int... K>
types<nth<First + K, List>...> some_types(std::integer_sequence<int, K...>);

/// `Count` types of a list, from number `First` on.
template <class List, int First, int Count = List::count - First>
using sublist = decltype(some_types<List, First>(std::make_integer_sequence<int, Count>{}));

enum class role {
  /// An array, with a number for each element.
  array,
  /// A value, with one number for a whole row.
  value,
  /// Bytes that are 0 or 1.
  mask
};

/// An operand that is converted to `Held`, and whose bits the kernel then takes for a `Loaded`. An
/// element type stands for an array of itself.
template <element Held, element Loaded = Held, role Role = role::array>
struct operand_form {
  using held = Held;
  using loaded = Loaded;
  static constexpr role plays = Role;
};

template <element T>
using per_row = operand_form<T, T, role::value>;
using mask_input = operand_form<std::uint8_t, std::uint8_t, role::mask>;

template <class Form>
struct form_of : Form {};
template <element T>
struct form_of<T> : operand_form<T> {};

template <class Form>
using held_t = typename form_of<Form>::held;
template <class Form>
using loaded_t = typename form_of<Form>::loaded;
template <class Form>
inline constexpr bool is_value = form_of<Form>::plays == role::value;

template <class Form>
inline constexpr bool is_mask = form_of<Form>::plays == role::mask;

/// How many of the `Forms` before number `K` have its role.
template <class Forms, int K>
inline constexpr int number_in_role = []<class... Earlier>(types<Earlier...>) {
  return (0 + ... + (form_of<Earlier>::plays == form_of<nth<K, Forms>>::plays ? 1 : 0));
}(sublist<Forms, 0, K>{});

/// A map or an accumulator may name the arrays that it takes, as `array_numbers`. With none named,
/// it takes them in turn.
template <class D>
auto named_arrays() {
  if constexpr (requires { typename D::array_numbers; }) return typename D::array_numbers{};
  if constexpr (!requires { typename D::array_numbers; }) return types<>{};
}
template <class D>
using array_numbers_t = decltype(named_arrays<D>());

/// The number of the value or the array that input `K` of a description takes.
template <class D, int K>
inline constexpr int number_taken = [] {
  constexpr int turn = number_in_role<typename D::inputs, K>;
  constexpr bool in_turn = is_value<nth<K, typename D::inputs>> || array_numbers_t<D>::count == 0;
  if constexpr (in_turn) return turn;
  if constexpr (!in_turn) return nth<turn, array_numbers_t<D>>::value;
}();

template <class... Forms>
types<held_t<Forms>...> hold_types(types<Forms...>);
template <class Forms>
using held_types = decltype(hold_types(Forms{}));

/// Whether a map or an accumulator takes values.
template <class D>
inline constexpr bool has_values =
    []<class... Forms>(types<Forms...>) { return (is_value<Forms> || ...); }(typename D::inputs{});

/// An input on its way to `deviation<centring_t<In>>`, in lanes of `C`.
template <element In, element C>
using centred_input = operand_form<In, std::conditional_t<long_integer<In>, C, In>>;

/// The output of a map of floating lanes into an array of `Out`. Integers as wide as the lanes, or
/// wider, are converted on their way there.
template <element Out, floating C>
using stored_as = std::conditional_t<integer<Out> && sizeof(Out) >= sizeof(C), C, Out>;

/// A few numbers, or registers of them: the state of a reduction, or the results of a map.
template <class V, int Fields>
struct state {
  using lanes = V;
  V field[Fields];

  GUARDIV_MATH V& operator[](int i) { return field[i]; }
  GUARDIV_MATH const V& operator[](int i) const { return field[i]; }
};

/// A loop that is unrolled from the start, so that the fields of a state stay in registers.
GUARDIV_CALLS_EITHER
template <int Count, class F>
GUARDIV_INLINE void for_each_index(const F& f) {
  if constexpr (Count > 1) for_each_index<Count - 1>(f);
  f(Count - 1);
}

template <class M, class V, class... Inputs>
auto call_with_lanes(const M& map, const V& x, types<Inputs...>)
    -> decltype(void(map((void(sizeof(Inputs*)), x)...)));

/// A function of lanes. `inputs` and `outputs` list its operands. Its call operator takes lanes of
/// type `compute` for each input, and gives those of its output, or a `state` of several.
template <class M>
concept map_description = requires(const M& map, typename M::compute x) {
  M::outputs::count;
  call_with_lanes(map, x, typename M::inputs{});
};

/// Whether a description's lanes are single numbers, and not registers.
template <class D>
concept one_by_one = D::one_by_one;

}  // namespace guardiv::detail::inline GUARDIV_ABI
