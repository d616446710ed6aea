#pragma once

#include <guardiv/array/dims.hpp>

// Arithmetic on shapes and strides, with no element type and no memory.

namespace guardiv::detail {

/// Where an array's elements lie, with strides in elements.
struct layout {
  dims shape;
  dims strides;

  // Spelled out only to be force-inlined.
  GUARDIV_HOST_INLINE layout() {}  // NOLINT(modernize-use-equals-default)
  GUARDIV_HOST_INLINE layout(const dims& extents, const dims& steps)
      : shape(extents), strides(steps) {}
  GUARDIV_HOST_INLINE layout(const layout&) = default;
  GUARDIV_HOST_INLINE layout& operator=(const layout&) = default;
  ~layout() = default;
};

/// Inputs lose their const here, and only outputs are ever written.
GUARDIV_HOST_INLINE std::byte* as_bytes(const void* data) {
  return static_cast<std::byte*>(const_cast<void*>(data));
}

/// Items in memory, of which plans need only the size.
struct strided : layout {
  std::byte* data = nullptr;
  std::int64_t element_size = 1;

  // Spelled out only to be force-inlined.
  GUARDIV_HOST_INLINE strided() {}  // NOLINT(modernize-use-equals-default)
  GUARDIV_HOST_INLINE strided(const layout& where, const void* first = nullptr,
                              std::int64_t size = 1)
      : layout(where), data(as_bytes(first)), element_size(size) {}
  GUARDIV_HOST_INLINE strided(const strided&) = default;
  GUARDIV_HOST_INLINE strided& operator=(const strided&) = default;
  ~strided() = default;
};

GUARDIV_HOST_INLINE bool same_array(const strided& x, const strided& y) {
  return x.data == y.data && x.shape == y.shape && x.strides == y.strides;
}

/// Whether the second half of some arrays are the first again.
template <std::size_t Count>
GUARDIV_HOST_INLINE bool repeats_first_half(const strided* const (&arrays)[Count]) {
  bool same = true;
  for (std::size_t k = 0; same && k < Count / 2; ++k)
    same = same_array(*arrays[k], *arrays[Count / 2 + k]);
  return same;
}

/// Bit i stands for axis i.
using axis_set = std::uint32_t;

GUARDIV_HOST_INLINE bool contains(axis_set set, int axis) { return (set >> axis & 1) != 0; }

GUARDIV_HOST_INLINE bool has_several(axis_set set) { return (set & (set - 1)) != 0; }

/// The product of extents that have been checked.
GUARDIV_HOST_INLINE std::int64_t element_count(const dims& shape) {
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) count *= extent;
  return count;
}

inline namespace GUARDIV_ABI {

/// How many elements `x` has, if it is contiguous and its `rank` extents are those at `shape`, or 1
/// on the axes `ones`. Else 0.
GUARDIV_HOST_INLINE std::int64_t dense_count(const strided& x, const std::int64_t* shape, int rank,
                                             axis_set ones = 0) {
  std::int64_t count = 1;
  GUARDIV_NO_UNROLL
  for (int i = rank - 1; i >= 0; count *= x.shape[i--]) {
    if (contains(ones, i) ? x.shape[i] != 1
                          : x.shape[i] != shape[i] || (x.strides[i] != count && shape[i] != 1))
      return 0;
  }
  return count;
}

/// Gives the end of the copies.
GUARDIV_NOINLINE inline strided* copy_strided(strided* to, const strided* from, std::size_t count) {
  while (count-- > 0) *to++ = *from++;
  return to;
}

/// Refuses a negative extent, and a shape whose size in bytes, empty axes aside, overflows.
inline void check_shape(const char* function, const dims& shape, std::int64_t element_size) {
  std::int64_t bytes = element_size;
  for (const std::int64_t extent : shape) {
    if (extent < 0) fail<shape_error>(function, "shape ", shape, " has a negative extent");
    if (__builtin_mul_overflow(bytes, greater<std::int64_t>(extent, 1), &bytes)) {
      fail<shape_error>(function, "the size of shape ", shape, " overflows");
    }
  }
}

inline void check_layout(const char* function, const layout& l, std::int64_t element_size) {
  check_shape(function, l.shape, element_size);
  if (l.strides.size() != l.shape.size()) {
    fail<shape_error>(function, "shape ", l.shape, " and strides ", l.strides, " differ in rank");
  }
  // The limit leaves room to add the reach of two arrays.
  constexpr uint128 limit = uint128{1} << 61;
  uint128 reach = 0;
  for (int i = 0; i < l.shape.size() && reach <= limit; ++i) {
    const auto steps = static_cast<std::uint64_t>(greater<std::int64_t>(l.shape[i] - 1, 1));
    reach +=
        uint128{unsigned_abs(l.strides[i])} * (steps * static_cast<std::uint64_t>(element_size));
  }
  if (reach > limit) {
    fail<shape_error>(function, "the size of shape ", l.shape, " with strides ", l.strides,
                      " overflows");
  }
}

inline layout row_major(const char* function, const dims& shape, std::int64_t element_size) {
  check_shape(function, shape, element_size);
  layout result{shape, shape};
  std::int64_t stride = 1;
  for (int i = shape.size() - 1; i >= 0; --i) {
    result.strides[i] = stride;
    stride *= greater<std::int64_t>(shape[i], 1);
  }
  return result;
}

/// `axis` as an index below `limit`, counting a negative one from there.
inline int resolve_axis(const char* function, std::int64_t axis, int limit, const dims& shape) {
  if (axis < -limit || axis >= limit) {
    fail<shape_error>(function, "axis ", axis, " is out of range for shape ", shape);
  }
  return static_cast<int>(axis < 0 ? axis + limit : axis);
}

inline axis_set resolve_axes(const char* function, const dims& list, const dims& shape) {
  axis_set set = 0;
  for (const std::int64_t given : list) {
    const int axis = resolve_axis(function, given, shape.size(), shape);
    if (contains(set, axis)) {
      fail<shape_error>(function, "axes ", list, " repeat an axis of shape ", shape);
    }
    set |= axis_set{1} << axis;
  }
  return set;
}

/// The shape that NumPy's rules give two operands.
GUARDIV_NOINLINE inline dims broadcast_shapes(const char* function, const dims& a, const dims& b) {
  const dims& shorter = a.size() < b.size() ? a : b;
  dims result = a.size() < b.size() ? b : a;
  bool grows = false;
  for (int i = 0, axis = result.size() - shorter.size(); i < shorter.size(); ++i, ++axis) {
    if (shorter[i] == 1 || shorter[i] == result[axis]) continue;
    if (result[axis] != 1)
      fail<shape_error>(function, "shapes ", a, " and ", b, " do not broadcast");
    result[axis] = shorter[i], grows = true;
  }
  if (grows) check_shape(function, result, 1);
  return result;
}

/// The stride of `l` along `axis` of a broadcast shape of rank `rank`.
inline std::int64_t broadcast_stride(const layout& l, int axis, int rank) {
  const int own = axis - (rank - l.shape.size());
  return own < 0 || l.shape[own] == 1 ? 0 : l.strides[own];
}

inline bool broadcasts_to(const dims& from, const dims& shape) {
  if (from.size() > shape.size()) return false;
  GUARDIV_NO_UNROLL
  for (const std::int64_t *own = from.end(), *whole = shape.end(); own != from.begin();) {
    if (*--own != *--whole && *own != 1) return false;
  }
  return true;
}

/// The shape that they give some arrays, of which there is at least one.
GUARDIV_NOINLINE inline dims broadcast_shapes(const char* function, const strided* arrays,
                                              std::size_t count) {
  dims shape = arrays->shape;
  for (const strided* x = arrays + 1; x < arrays + count; ++x) {
    if (!broadcasts_to(x->shape, shape)) shape = broadcast_shapes(function, shape, x->shape);
  }
  return shape;
}

inline void require_broadcast(const char* function, const dims& from, const dims& shape) {
  if (!broadcasts_to(from, shape) && broadcast_shapes(function, from, shape) != shape)
    fail<shape_error>(function, "shape ", from, " does not broadcast to ", shape);
}

inline layout broadcast(const char* function, const layout& l, const dims& shape) {
  check_shape(function, shape, 1);
  require_broadcast(function, l.shape, shape);
  layout result{shape, shape};
  for (int i = 0; i < shape.size(); ++i) result.strides[i] = broadcast_stride(l, i, shape.size());
  return result;
}

/// `shape` with `axes` dropped, or kept with extent 1.
inline dims reduced_shape(const dims& shape, axis_set axes, bool keep) {
  dims result;
  for (int i = 0; i < shape.size(); ++i) {
    if (keep || !contains(axes, i)) result.push_back(contains(axes, i) ? 1 : shape[i]);
  }
  return result;
}

/// `l` with an axis added before `position`.
inline layout with_axis(const layout& l, int position, std::int64_t extent, std::int64_t stride) {
  layout result;
  for (int i = 0; i <= l.shape.size(); ++i) {
    const int old = i < position ? i : i - 1;
    result.shape.push_back(i == position ? extent : l.shape[old]);
    result.strides.push_back(i == position ? stride : l.strides[old]);
  }
  return result;
}

/// `l` with each axis of stride 0 cut to one element.
inline layout without_repeats(layout l) {
  for (int i = 0; i < l.shape.size(); ++i) {
    if (l.strides[i] == 0) l.shape[i] = lesser<std::int64_t>(l.shape[i], 1);
  }
  return l;
}

inline layout permute(const layout& l, const dims& order) {
  if (order.size() != l.shape.size()) {
    fail<shape_error>("transpose", "order ", order, " does not name each axis of shape ", l.shape);
  }
  resolve_axes("transpose", order, l.shape);
  layout result;
  for (const std::int64_t given : order) {
    const int axis = resolve_axis("transpose", given, l.shape.size(), l.shape);
    result.shape.push_back(l.shape[axis]);
    result.strides.push_back(l.strides[axis]);
  }
  return result;
}

/// Narrows `l` to start, start + step, ... before stop, and returns the offset of the new origin.
inline std::int64_t slice(layout& l, std::int64_t given_axis, std::int64_t start, std::int64_t stop,
                          std::int64_t step) {
  const int axis = resolve_axis("slice", given_axis, l.shape.size(), l.shape);
  const std::int64_t extent = l.shape[axis];
  const bool inside = step > 0 ? 0 <= start && start <= stop && stop <= extent
                               : -1 <= stop && stop <= start && start < extent;
  if (step == 0 || !inside) {
    fail<shape_error>("slice", "start, stop and step ", dims{start, stop, step},
                      " do not fit axis ", given_axis, " of shape ", l.shape);
  }
  const std::uint64_t distance = unsigned_abs(stop - start);
  l.shape[axis] =
      distance == 0 ? 0 : static_cast<std::int64_t>((distance - 1) / unsigned_abs(step) + 1);
  const std::int64_t offset = element_count(l.shape) == 0 ? 0 : start * l.strides[axis];
  if (l.shape[axis] > 1) l.strides[axis] *= step;
  return offset;
}

/// The same elements in the same row-major order. Each new axis must divide a run of old axes that
/// one stride walks through.
inline layout reshape(const layout& l, const dims& shape, std::int64_t element_size) {
  layout result = row_major("reshape", shape, element_size);
  if (element_count(shape) != element_count(l.shape)) {
    fail<shape_error>("reshape", "shapes ", l.shape, " and ", shape, " differ in size");
  }
  if (element_count(shape) == 0) return result;
  std::int64_t run = 1;
  std::int64_t stride = 1;
  for (int axis = shape.size() - 1, old = l.shape.size() - 1; axis >= 0; --axis) {
    for (; run % shape[axis] != 0; run *= l.shape[old--]) {
      if (run == 1) {
        stride = l.strides[old];
      } else if (l.shape[old] != 1 && l.strides[old] != run * stride) {
        fail<shape_error>("reshape", "shape ", l.shape, " with strides ", l.strides,
                          " cannot become ", shape, " without a copy");
      }
    }
    result.strides[axis] = stride;
    run /= shape[axis];
    if (run > 1) stride *= shape[axis];
  }
  return result;
}

inline std::int64_t offset_of(const layout& l, const dims& index) {
  bool inside = index.size() == l.shape.size();
  for (int i = 0; inside && i < index.size(); ++i) inside = 0 <= index[i] && index[i] < l.shape[i];
  if (!inside) fail<std::out_of_range>("view", "index ", index, " is outside shape ", l.shape);
  std::int64_t offset = 0;
  for (int i = 0; i < index.size(); ++i) offset += index[i] * l.strides[i];
  return offset;
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv::detail
