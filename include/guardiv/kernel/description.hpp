#pragma once

#include <guardiv/core/abi.hpp>
#include <guardiv/number/element.hpp>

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

/// An operand that is converted to `Held`, and whose bits the kernel then takes for a `Loaded`. If
/// `Row` is an element, the operand often has one value for a whole row, and a second kernel takes
/// that value as a `Row`.
template <element Held, element Loaded, class Row>
struct operand_form {
  using held = Held;
  using loaded = Loaded;
  using row = Row;
};

template <element Held, element Loaded>
using bits_as = operand_form<Held, Loaded, void>;

template <element T, element Row = T>
using per_row = operand_form<T, T, Row>;

template <class Form>
struct form_of : Form {};
template <element T>
struct form_of<T> : operand_form<T, T, void> {};

template <class Form>
using held_t = typename form_of<Form>::held;
template <class Form>
using loaded_t = typename form_of<Form>::loaded;
template <class Form>
using row_t = typename form_of<Form>::row;

/// A few numbers, or registers of them: the state of a reduction, or the results of a map.
template <class V, int Fields>
struct state {
  using lanes = V;
  V field[Fields];

  GUARDIV_LOOP_INLINE V& operator[](int i) { return field[i]; }
  GUARDIV_LOOP_INLINE const V& operator[](int i) const { return field[i]; }
};

/// The size of an element of each operand.
template <class... Forms>
GUARDIV_LOOP_INLINE state<std::int64_t, sizeof...(Forms)> held_sizes(types<Forms...> /*forms*/) {
  return {{sizeof(held_t<Forms>)...}};
}

/// A loop that is unrolled from the start, so that the fields of a state stay in registers.
template <int Count, class F>
GUARDIV_LOOP_INLINE void for_each_index(const F& f) {
  if constexpr (Count > 1) for_each_index<Count - 1>(f);
  f(Count - 1);
}

/// Whether a description's lanes are single numbers, and not registers.
template <class D>
concept one_by_one = D::one_by_one;

template <class D>
concept names_inputs = requires {
  typename D::compute;
  D::inputs::count;
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
