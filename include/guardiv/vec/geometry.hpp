#pragma once

#include <guardiv/number/ratio.hpp>
#include <guardiv/vec/operators.hpp>

// Functions of whole vectors. Numbers that come from 16-bit floats are returned as `float`.

namespace guardiv {

template <element T, int N>
GUARDIV_INLINE constexpr auto dot(const vec<T, N>& a, const vec<T, N>& b) {
  using W = detail::work_t<T>;
  return detail::add_up<N>([&](int i) GUARDIV_ALWAYS {
    return detail::product(detail::convert<W>(a[i]), detail::convert<W>(b[i]));
  });
}

template <element T>
GUARDIV_INLINE constexpr vec<T, 3> cross(const vec<T, 3>& a, const vec<T, 3>& b) {
  const vec<detail::work_t<T>, 3> u(a);
  const vec<detail::work_t<T>, 3> v(b);
  return detail::generate<vec<T, 3>>([&](int i) GUARDIV_ALWAYS {
    return detail::product(u[(i + 1) % 3], v[(i + 2) % 3]) -
           detail::product(u[(i + 2) % 3], v[(i + 1) % 3]);
  });
}

/// `v` mirrored in the plane whose unit normal is `normal`.
template <detail::floating T, int N>
GUARDIV_INLINE constexpr vec<T, N> reflect(const vec<T, N>& v, const vec<T, N>& normal) {
  const auto along = dot(v, normal);
  return detail::map([&](auto x, auto n)
                         GUARDIV_ALWAYS { return x - detail::product(along + along, n); },
                     v, normal);
}

namespace detail {

/// A length as root / scale, where the scale is a power of two that keeps the squares in range.
template <std::floating_point W>
struct scaled_length {
  W root;
  W scale = 1;

  template <int N>
  GUARDIV_INLINE constexpr explicit scaled_length(const vec<W, N>& v) : root(dot(v, v)) {
    constexpr int top = format_t<W>::bias + 1;
    if (!(root >= power_of_two<W>(-top * 3 / 4) && root <= limits<W>::max())) {
      scale = power_of_two<W>(root < 1 ? top * 3 / 4 : -top / 2 - 2);
      root = dot(v * scale, v * scale);
    }
    root = square_root(root);
  }

  [[nodiscard]] GUARDIV_INLINE constexpr W value() const {
    return scale == 1 ? root : opaque(quotient(root, scale));
  }
};

/// The sum over `count`, with no overflow on the way.
template <floating T, int N>
GUARDIV_INLINE constexpr compute_t<T> floating_average(const vec<T, N>& v, int count) {
  const vec<double, N> wide(v);
  // In a constant expression an overflow is an error, so large values are scaled first.
  const bool large = any(wide > 0x1p1021) || any(wide < -0x1p1021);
  const double scale = sizeof(T) == 8 && large ? 0.25 : 1;
  const double total = add_up<N>([&](int i) GUARDIV_ALWAYS { return product(wide[i], scale); });
  return convert<compute_t<T>>(opaque(total / count / scale));
}

}  // namespace detail

/// Right for huge and tiny vectors too.
template <detail::floating T, int N>
GUARDIV_INLINE constexpr auto length(const vec<T, N>& v) {
  return detail::scaled_length<detail::compute_t<T>>(vec<detail::compute_t<T>, N>(v)).value();
}

template <detail::floating T, int N>
GUARDIV_INLINE constexpr auto distance(const vec<T, N>& a, const vec<T, N>& b) {
  using W = vec<detail::compute_t<T>, N>;
  return length(W(a) - W(b));
}

/// `v` over its length. Unless a guard is given, zeros stay zeros and a NaN propagates.
template <detail::floating T, int N, policy... Ps>
GUARDIV_INLINE constexpr vec<T, N> normalize(const vec<T, N>& v, const Ps&... policies) {
  detail::accepts<kind::guard>::check<Ps...>();
  using W = detail::compute_t<T>;
  const auto g = detail::pick<kind::guard>(detail::zero_guard{}, policies...);
  const auto rule = detail::bind_guard<W, W, detail::canonical_t<T>>(g);
  const detail::scaled_length<W> size{vec<W, N>(v)};
  detail::check_division<W>("normalize", W{}, size.value(), g, 0);
  if (rule.keeps(size.value()))
    return detail::map(
        [&](W x)
            GUARDIV_ALWAYS { return detail::quotient(detail::product(x, size.scale), size.root); },
        v);
  return detail::map(
      [&](W x) GUARDIV_ALWAYS { return rule.apply(x, size.value(), detail::true_quotient{}); }, v);
}

/// Integers add exactly into 64 bits, and throw `std::overflow_error` if that does not hold them.
template <element T, int N>
GUARDIV_INLINE constexpr auto sum(const vec<T, N>& v) {
  if constexpr (detail::floating<T>) {
    return detail::floating_average(v, 1);
  } else {
    const auto total =
        detail::add_up<N>([&](int i) GUARDIV_ALWAYS { return detail::int128{v[i]}; });
    const auto result = static_cast<detail::sum_t<T>>(total);
    if (result != total)
      detail::raise<std::overflow_error>("guardiv::sum: the result does not fit its integer type");
    return result;
  }
}

/// `double` for integers.
template <element T, int N>
GUARDIV_INLINE constexpr auto mean(const vec<T, N>& v) {
  if constexpr (detail::floating<T>) {
    return detail::floating_average(v, N);
  } else {
    const auto total =
        detail::add_up<N>([&](int i) GUARDIV_ALWAYS { return detail::int128{v[i]}; });
    if constexpr (sizeof(T) < 8) return static_cast<double>(static_cast<std::int64_t>(total)) / N;
    return detail::round_ratio<double>(total < 0,
                                       static_cast<detail::uint128>(total < 0 ? -total : total), N);
  }
}

}  // namespace guardiv
