#pragma once

#include <guardiv/scalar/compensated.hpp>
#include <guardiv/scalar/divides.hpp>
#include <guardiv/vec/functions.hpp>
#include <guardiv/vec/geometry.hpp>

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

// All of guardiv that device code can call. It needs no xsimd.

namespace guardiv {

template <>
struct number_format<__half> {
  using type = half;
};

template <>
struct number_format<__nv_bfloat16> {
  using type = bfloat16;
};

template <>
struct number_format<__nv_fp8_e4m3> {
  using type = float8_e4m3;
};

template <>
struct number_format<__nv_fp8_e5m2> {
  using type = float8_e5m2;
};

namespace detail {

template <class V>
inline constexpr int cuda_length = requires(V v) {
  v.w;
}
? 4 : requires(V v) { v.z; }
? 3 : 2;

/// `float3`, `uchar4`, `__half2` and their like.
template <class V>
concept cuda_vector =
    !vector<V> && element<decltype(V::y)> && sizeof(V) == cuda_length<V> * sizeof(V::y);

template <cuda_vector V>
using vec_like = vec<canonical_t<decltype(V::y)>, cuda_length<V>>;

}  // namespace detail

template <detail::cuda_vector V>
GUARDIV_INLINE detail::vec_like<V> from_cuda(const V& v) {
  detail::vec_like<V> result;
  memcpy(static_cast<void*>(&result), &v, sizeof v);
  return result;
}

/// As in `gd::to_cuda<float3>(v)`.
template <detail::cuda_vector V>
GUARDIV_INLINE V to_cuda(const detail::vec_like<V>& v) {
  V result;
  memcpy(static_cast<void*>(&result), &v, sizeof v);
  return result;
}

/// A mean in the making, for `transform_reduce` in Thrust or CUB: transform with
/// `running_mean::of<T>`, add with `+`, and start from `running_mean{}`. The sum is compensated
/// `double`, so the order that a device adds in hardly ever shows, and the mean of finite values is
/// finite.
class running_mean {
 public:
  template <element T>
  struct of {
    GUARDIV_INLINE running_mean operator()(const T& x) const {
      running_mean one;
      one.total_.sum = detail::convert<double>(x);
      if constexpr (detail::integer<T> && sizeof(T) == 8) {
        // Each half of the bits is exact in a double.
        const T low = x & T{0xFFFFFFFF};
        one.total_ =
            detail::compensated<double>{static_cast<double>(x - low), 0} + static_cast<double>(low);
      }
      one.scaled_ = detail::product(one.total_.sum, 1 / scale);
      one.count_ = 1;
      return one;
    }
  };

  GUARDIV_INLINE friend running_mean operator+(const running_mean& a, const running_mean& b) {
    running_mean both;
    both.total_ = a.total_ + b.total_;
    both.scaled_ = a.scaled_ + b.scaled_;
    both.count_ = a.count_ + b.count_;
    return both;
  }

  [[nodiscard]] GUARDIV_INLINE std::int64_t count() const { return count_; }

  /// The mean of no values is 0 / 0 under the guard.
  template <policy... Ps>
  [[nodiscard]] GUARDIV_INLINE double value(const Ps&... policies) const {
    const auto n = static_cast<double>(count_);
    const double result = divide(total_.value(), n, policies...);
    return detail::is_finite(total_.value()) || detail::is_finite(result) ? result
                                                                          : scaled_ / n * scale;
  }

 private:
  static constexpr double scale = 0x1p64;

  detail::compensated<double> total_{};
  /// The sum again, where it cannot overflow.
  double scaled_ = 0;
  std::int64_t count_ = 0;
};

}  // namespace guardiv
