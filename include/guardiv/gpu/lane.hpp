#pragma once

#include <guardiv/math/description.hpp>

// The lane that a thread computes floats in. nvcc's flags would fuse the operators of a plain float
// or flush their operands, so these name their instructions. Doubles are never flushed, and
// `opaque` keeps them from being fused.

#if defined(__CUDA_ARCH__)
#define GUARDIV_ARITHMETIC(sign, name)                              \
  GUARDIV_INLINE friend strict operator sign(strict a, strict b) {  \
    asm(name ".rn.f32 %0, %0, %1;" : "+f"(a.value) : "f"(b.value)); \
    return a;                                                       \
  }
#define GUARDIV_RELATION(sign, name)                                           \
  GUARDIV_INLINE friend bool operator sign(strict a, strict b) {               \
    unsigned holds;                                                            \
    asm("{ .reg .pred p; setp." name ".f32 p, %1, %2; selp.u32 %0, 1, 0, p; }" \
        : "=r"(holds)                                                          \
        : "f"(a.value), "f"(b.value));                                         \
    return holds != 0;                                                         \
  }
#else
#define GUARDIV_ARITHMETIC(sign, name)                             \
  GUARDIV_INLINE friend strict operator sign(strict a, strict b) { \
    return opaque(a.value sign b.value);                           \
  }
#define GUARDIV_RELATION(sign, name) \
  GUARDIV_INLINE friend bool operator sign(strict a, strict b) { return a.value sign b.value; }
#endif

namespace guardiv::detail {
inline namespace GUARDIV_ABI {
namespace gpu {

struct strict {
  float value;

  strict() = default;
  template <element T>
  GUARDIV_INLINE strict(T x) : value(convert<float>(x)) {}

  GUARDIV_ARITHMETIC(+, "add")
  GUARDIV_ARITHMETIC(-, "sub")
  GUARDIV_ARITHMETIC(*, "mul")
  GUARDIV_RELATION(>, "gt")
  GUARDIV_RELATION(>=, "ge")
  GUARDIV_RELATION(==, "eq")
  GUARDIV_RELATION(!=, "neu")

  GUARDIV_INLINE friend strict opaque(strict x) { return x; }
  GUARDIV_INLINE friend strict select(bool condition, strict a, strict b) {
    return condition ? a.value : b.value;
  }
  GUARDIV_INLINE friend strict at_least(strict x, strict floor) {
    return floor > x ? floor.value : x.value;
  }
  GUARDIV_INLINE friend strict at_most(strict x, strict ceiling) {
    return x > ceiling ? ceiling.value : x.value;
  }
  GUARDIV_INLINE friend strict quotient(strict a, strict b) { return quotient(a.value, b.value); }
  GUARDIV_INLINE friend strict square_root(strict x) { return square_root(x.value); }
  GUARDIV_INLINE friend strict truncate(strict x) { return truncate(x.value); }
  GUARDIV_INLINE friend strict multiply_add(strict a, strict b, strict c) {
    return multiply_add(a.value, b.value, c.value);
  }
  GUARDIV_INLINE friend strict residual(strict a, strict q, strict b) {
    return residual(a.value, q.value, b.value);
  }
};

template <element To>
GUARDIV_INLINE To reinterpret(strict x) {
  return bit_cast<To>(x.value);
}

template <element To>
GUARDIV_INLINE To widened(strict x) {
  return convert<To>(x.value);
}

template <floating To>
GUARDIV_INLINE strict rounded_as(strict x) {
  return convert<To>(x.value);
}

template <bool Batches, class Test>
GUARDIV_INLINE bool test_lanes(const Test& test, strict x) {
  return static_cast<bool>(test(x.value));
}

template <bool Batches, class Replace>
GUARDIV_INLINE strict replace_lanes(bool chosen, strict q, const Replace& replace, strict a,
                                    strict d) {
  return chosen ? replace(a.value, d.value) : q.value;
}

/// A float for a function of single numbers, which may take it as a double.
struct widening_float {
  float value;

  GUARDIV_INLINE operator float() const { return value; }
  GUARDIV_INLINE operator double() const { return convert<double>(value); }
};

/// The lane for numbers of type `T`.
template <class T>
using lane_for = std::conditional_t<std::same_as<T, float>, strict, T>;

/// The number in a lane.
template <class V>
GUARDIV_INLINE auto number_in(const V& x) {
  if constexpr (std::same_as<V, strict> || std::same_as<V, widening_float>) {
    return x.value;
  } else {
    return x;
  }
}

}  // namespace gpu
}  // namespace GUARDIV_ABI

template <>
struct lane_traits<gpu::strict> {
  using type = float;
  template <class U>
  using rebind = gpu::lane_for<U>;
  static constexpr int size = 1;
};

}  // namespace guardiv::detail

#undef GUARDIV_ARITHMETIC
#undef GUARDIV_RELATION
