#pragma once

#include <guardiv/engine/dispatch.hpp>
#include <guardiv/engine/scratch.hpp>
#include <guardiv/kernel/copy.hpp>
#include <guardiv/kernel/map.hpp>
#include <guardiv/plan/loop_nest.hpp>
#include <guardiv/plan/order.hpp>

// Kernels take contiguous rows of one type. Any other operand is staged: it passes, block by block,
// through scratch memory, so that a kernel is compiled once and not for every layout and mix of
// types.

namespace guardiv::detail::inline GUARDIV_ABI {

/// How the elements of an array get to or from a kernel. From here on, types are erased.
struct feed {
  /// Null for an output that is not wanted.
  const strided* array;
  kernel copy;
  /// Null if the kernel takes the array's own type.
  kernel convert;
  /// The size of the kernel's type.
  std::int64_t size;
  /// For a `per_row` input, the last two again for the kernel that takes a value for each row.
  kernel row_convert = nullptr;
  std::int64_t row_size = 0;
  /// Whether the kernel takes rows that run backward.
  bool reverses = false;

  [[nodiscard]] feed by_row() const { return {array, copy, row_convert, row_size}; }
  [[nodiscard]] std::int64_t widest() const { return greater(array->element_size, size); }

  [[nodiscard]] bool feeds_directly(const plane& p, std::int64_t columns) const {
    return convert == nullptr &&
           (p.column == size || columns == 1 || (reverses && p.column == -size));
  }
};

/// How a formula's numbers are made: by one map over its arrays.
struct derivation {
  kernel work;
  const void* parameters;
  const feed* leaves;
  int count;
  /// Of what it makes.
  std::int64_t size;
};

template <class T>
kernel copier() {
  return kernel_for<copy_kernel<uint_like<T>>>();
}

template <element To, element From>
kernel converter() {
  if constexpr (std::same_as<To, From>) {
    return nullptr;
  } else {
    return kernel_for<map_kernel<conversion<To, From>>>();
  }
}

/// An array of `T` that a kernel reads in some form of kernel/description.hpp.
template <class Form, element T>
feed input_as(const strided& array) {
  feed result{&array, copier<T>(), converter<held_t<Form>, T>(), sizeof(held_t<Form>)};
  if constexpr (element<row_t<Form>>) {
    result.row_convert = converter<row_t<Form>, T>();
    result.row_size = sizeof(row_t<Form>);
  }
  return result;
}

/// An array of `T` that a kernel writes as `Held`.
template <element Held, element T>
feed output_as(const strided& array) {
  return {&array, copier<T>(), converter<T, Held>(), sizeof(Held)};
}

inline bool is_dense(const plane& p, std::int64_t rows, std::int64_t columns, std::int64_t size) {
  return (p.column == size || columns == 1) && (p.row == columns * size || rows == 1);
}

/// Fills a line with an element of `size` bytes.
inline void fill_line(std::byte* to, const std::byte* element, std::int64_t size) {
  const std::uint64_t word = size == 1   ? read<std::uint8_t>(element) * 0x0101010101010101U
                             : size == 2 ? read<std::uint16_t>(element) * 0x0001000100010001U
                             : size == 4 ? read<std::uint32_t>(element) * 0x0000000100000001U
                                         : read<std::uint64_t>(element);
  for (int at = 0; at < line_bytes; at += 8) write(to + at, word);
}

/// Moves a block of `x` between its array and dense rows of the kernel's type, in the direction
/// that `x.convert` has. Where the array's side is scattered, it goes by way of dense rows in
/// `spare`.
GUARDIV_NOINLINE inline void transfer(const feed& x, bool to_array, plane to, plane from,
                                      std::int64_t rows, std::int64_t columns, std::byte* spare) {
  if (x.convert == nullptr) return run_kernel(x.copy, nullptr, rows, columns, to, from);
  // A conversion of shorter rows would be all tail.
  constexpr std::int64_t shortest = 16;
  const std::int64_t size = x.array->element_size;
  plane& array_side = to_array ? to : from;
  const plane in_array = array_side;
  const bool scattered = array_side.column != size ||
                         (columns < shortest && !is_dense(array_side, rows, columns, size));
  if (scattered) array_side = dense(spare, columns, size);
  if (scattered && !to_array) run_kernel(x.copy, nullptr, rows, columns, array_side, in_array);
  const bool flat = array_side.row == columns * size;
  run_kernel(x.convert, nullptr, flat ? 1 : rows, flat ? rows * columns : columns, to, from);
  if (scattered && to_array) run_kernel(x.copy, nullptr, rows, columns, in_array, array_side);
}

/// The buffer of one operand. It remembers what it holds, so a broadcast block is staged once.
struct stage {
  std::byte* memory = nullptr;
  const std::byte* source = nullptr;
  std::int64_t rows = 0;
  std::int64_t columns = 0;

  /// The block as dense rows of the kernel's type.
  plane fetch(const feed& x, const plane& from, std::int64_t height, std::int64_t width,
              std::byte* spare) {
    const plane to = dense(memory, width, x.size);
    if (from.data == source && height <= rows && width == columns) return to;
    *this = {memory, from.data, height, width};
    transfer(x, false, to, from, rows, columns, spare);
    return to;
  }
};

/// What the innermost loop covers of `x`, from one of its steps on.
inline plane inner_row(const loop_nest& nest, const strided& x, std::int64_t step) {
  return {x.data + nest.offset(x, step), 0, nest.stride(x, 0)};
}

/// What the two innermost loops cover of `x`, at one step of the others.
GUARDIV_NOINLINE inline plane inner_plane(const loop_nest& nest, const strided& x,
                                          std::int64_t step) {
  return {x.data + nest.offset(x, step, 2), nest.stride(x, 1), nest.stride(x, 0)};
}

/// Copies `from`, which broadcasts, to `to`. They are not empty and do not overlap.
GUARDIV_NOINLINE inline void copy_array(kernel copy, const strided& to, const strided& from) {
  const strided* const arrays[] = {&to, &from};
  const loop_nest nest(to.shape, arrays, 2);
  for (std::int64_t step = 0, steps = nest.steps(2); step < steps; ++step) {
    run_kernel(copy, nullptr, nest.extent(1), nest.extent(0), inner_plane(nest, to, step),
               inner_plane(nest, from, step));
  }
}

/// A row-major array on the heap.
struct heap_array : strided {
  heap_array(const dims& extents, std::int64_t size)
      : strided{row_major("scratch", extents, size), nullptr, size},
        memory(element_count(extents) * size) {
    data = memory.get();
  }

  /// A copy of an input, in which what repeats is still stored once.
  explicit heap_array(const feed& x)
      : heap_array(without_repeats(*x.array).shape, x.array->element_size) {
    copy_array(x.copy, *this, *x.array);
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
