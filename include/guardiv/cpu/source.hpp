#pragma once

#include <guardiv/array/buffer.hpp>
#include <guardiv/array/operand.hpp>
#include <guardiv/cpu/copy.hpp>
#include <guardiv/cpu/dispatch.hpp>
#include <guardiv/cpu/map.hpp>
#include <guardiv/math/divide.hpp>
#include <guardiv/plan/loop_nest.hpp>

// Kernels take contiguous rows of one type. Any other operand is staged: it passes through scratch
// memory, so that a kernel is compiled once and not for every layout and mix of types.

namespace guardiv::detail::inline GUARDIV_ABI {

/// How the elements of an array get to or from a kernel. From here on, types are erased.
struct storage {
  kernel (*copy)();
  /// Null if the kernel takes the array's own type.
  kernel (*convert)();
  /// The sizes of an element in the array and in the kernel. The first may be 0, as in `as_unread`.
  std::int64_t stored;
  std::int64_t held;
  bool per_row = false;
  /// That of the same elements once they are staged.
  const storage* staged = nullptr;
  /// Whether a load may span what lies between two of its elements.
  bool reads_gaps = true;
};

template <class T>
inline constexpr kernel (*copier)() = &kernel_for<copy_kernel<uint_like<T>>>;

template <element To, element From>
consteval auto converter() -> kernel (*)() {
  if constexpr (std::same_as<To, From>) return nullptr;
  if constexpr (!std::same_as<To, From>) return &kernel_for<map_kernel<conversion<To, From>>>;
}

template <std::unsigned_integral T>
inline constexpr storage as_staged{copier<T>, nullptr, sizeof(T), sizeof(T), false, &as_staged<T>};

/// An array of `T` that a kernel reads in some form of math/description.hpp, and one that it writes
/// as `Held`.
template <class Form, element T = held_t<Form>>
inline constexpr storage read_as{copier<T>,      converter<held_t<Form>, T>(),
                                 sizeof(T),      sizeof(held_t<Form>),
                                 is_value<Form>, &as_staged<uint_like<held_t<Form>>>};
template <element Held, element T>
inline constexpr storage written_as{copier<T>, converter<T, Held>(), sizeof(T), sizeof(Held)};

inline kernel no_copy() {
  return [](const tile& /*t*/) {};
}

/// For an array that has no memory, and that no kernel reads. To stage it does nothing.
inline constexpr storage as_unread{&no_copy, nullptr, 0, 1, false, &as_staged<std::uint8_t>};

/// A map with its types erased.
struct recipe {
  /// The first takes every input in full. The second takes one value for a row, of each that is
  /// `per_row`. One of them may be null.
  kernel general;
  kernel by_rows;
  const void* parameters;
  int inputs;
  int outputs = 1;
  /// Whether the last input may run backward.
  bool reverses = false;
  /// Whether its arrays may be spread, as in a `row_of`, in a tile that is not `cached`.
  bool spreads = false;
};

template <class M>
concept reverses_last = map_kernel<M>::reverses_last;

/// With `OnlyRows`, each input that is `per_row` is known to have one value.
template <bool OnlyRows = false, map_description M>
GUARDIV_HOST_INLINE recipe recipe_of(const M& map) {
  kernel general = nullptr, by_rows = nullptr;
  if constexpr (has_values<M>) by_rows = kernel_for<map_kernel<M, true>>();
  if constexpr (!has_values<M> || !OnlyRows) general = kernel_for<map_kernel<M>>();
  return {general,           by_rows,          &map,           M::inputs::count,
          M::outputs::count, reverses_last<M>, takes_spread<M>};
}

/// An operand of a kernel.
struct source {
  plane at;
  /// Null for an output that is not wanted.
  const storage* how;
  /// The array that `at` is part of, or null for scratch memory.
  const strided* array = nullptr;
  /// Not null if its numbers are made on demand from `leaves`. Loops then follow `array`, and read
  /// nothing there.
  const recipe* made = nullptr;
  const source* leaves = nullptr;
  /// In a panel that has layers, the bytes from the end of one to the start of the next.
  std::int64_t gap = 0;
  /// Its strides in the `runs` of a panel, or null if its elements are evenly spaced.
  const std::int64_t* runs = nullptr;

  /// Whether a kernel can use its memory, at the right strides.
  [[nodiscard]] GUARDIV_HOST_INLINE bool is_plain() const {
    return made == nullptr && how->convert == nullptr && how->stored != 0;
  }

  /// Whether a kernel can use it with lanes that take turns along a row.
  [[nodiscard]] GUARDIV_HOST_INLINE bool lies_along() const {
    return is_plain() && at.column == how->held;
  }

  /// Whether a kernel can use it with a lane for each row, given whether that takes `every_other`.
  [[nodiscard]] GUARDIV_HOST_INLINE bool lies_across(bool every_other) const {
    return is_plain() &&
           (at.row == how->held || (every_other && at.row == 2 * how->held && how->reads_gaps));
  }

  /// Whether all its rows are the same.
  [[nodiscard]] GUARDIV_HOST_INLINE bool repeats() const {
    return made == nullptr ? at.row == 0 && gap == 0 : leaves_repeat();
  }

 private:
  [[nodiscard]] GUARDIV_NOINLINE bool leaves_repeat() const {
    int k = 0;
    while (k < made->inputs && leaves[k].repeats()) ++k;
    return k == made->inputs;
  }
};

GUARDIV_HOST_INLINE source source_of(const strided& x, const storage& how) {
  return {{x.data, 0, 0}, &how, &x};
}

/// What the two innermost loops cover of array `k`, at the first step of the others.
inline plane inner_plane(const loop_nest& nest, int k, const strided& x) {
  const std::int64_t* const strides = nest.strides(k);
  return {x.data + nest.offset(strides, 0), strides[1], strides[0]};
}

/// Copies `from`, which broadcasts, to `to`. They are not empty and do not overlap.
GUARDIV_NOINLINE inline void copy_array(kernel copy, const strided& to, const strided& from) {
  const own_nest nest(to.shape, {&to, &from});
  plane both[] = {inner_plane(nest, 0, to), inner_plane(nest, 1, from)};
  nest.for_each_plane(
      [&] {
        copy({nest.extent(1), nest.extent(0), both, both + 1});
      },
      [&](int level, std::int64_t turns) {
        for (int k = 0; k < 2; ++k) both[k].data += turns * nest.strides(k)[level];
      });
}

/// A row-major array on the heap.
struct heap_array : strided {
  GUARDIV_COLD heap_array(const dims& extents, std::int64_t size)
      : strided(row_major("scratch", extents, size), nullptr, size),
        memory(element_count(extents) * size) {
    data = memory.get();
  }

  /// A copy of an input, in which what repeats is still stored once.
  GUARDIV_COLD explicit heap_array(const source& x)
      : heap_array(without_repeats(*x.array).shape, x.array->element_size) {
    copy_array(x.how->copy(), *this, *x.array);
    static_cast<layout&>(*this) = broadcast("scratch", *this, x.array->shape);
  }

  buffer memory;
};

template <class T>
using conversions_of =
    types<map_kernel<conversion<compute_t<T>, T>>, map_kernel<conversion<T, compute_t<T>>>>;
template <class T>
using conversions_with_double =
    types<map_kernel<conversion<double, T>>, map_kernel<conversion<T, double>>>;

struct staging_kernels {
  using list =
      joined<types<copy_kernel<std::uint8_t>, copy_kernel<std::uint16_t>,
                   copy_kernel<std::uint32_t>, copy_kernel<std::uint64_t>,
                   map_kernel<conversion<float, float>>, map_kernel<conversion<double, double>>>,
             for_integers<conversions_of>,
             for_types<conversions_of, half, bfloat16, float8_e4m3, float8_e5m2>,
             for_types<conversions_with_double, std::uint8_t, std::int8_t, std::uint16_t,
                       std::int16_t, half, bfloat16, float>>;
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
