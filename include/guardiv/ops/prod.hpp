#pragma once

#include <guardiv/engine/reduce.hpp>
#include <guardiv/kernel/product.hpp>
#include <guardiv/scalar/exact_integer.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

/// Where a partial product left the range of `double`, a second pass keeps the exponents apart.
template <floating In, element Out, presence P>
struct floating_product_reduction {
  using plain = floating_product<compute_t<In>, P>;
  using unbounded = unbounded_product<compute_t<In>, P>;
  static constexpr std::int64_t bytes_per_output = sizeof(state_of<plain>);

  static double* summarize(group& g) {
    const auto table = g.accumulate<In>(plain{});
    double* products = table.field(plain::value);
    const auto left_range = [&, least = table.field(plain::least)](std::int64_t i) {
      return !is_finite(products[i]) || magnitude_bits(least[i]) < double_format::min_normal;
    };
    g.for_each_part(left_range, [&](std::int64_t first, group part) {
      const auto again = part.accumulate<In>(unbounded{});
      for (std::int64_t i = 0; i < part.size; ++i) {
        if (!left_range(first + i)) continue;
        products[first + i] = __builtin_ldexp(again[i][unbounded::fraction],
                                              convert<int>(again[i][unbounded::exponent]));
      }
    });
    return products;
  }

  static double finish(double product, const elements& /*all*/) { return product; }

  static bool finish_all(double* products, const group& g) {
    g.store_lanes<Out>([=]<class V>(std::int64_t i, V)
                           GUARDIV_ALWAYS { return lanes_in<V>(products, i); },
                       g.out());
    return true;
  }
};

template <integer In, element Out, presence P>
struct integer_product_reduction {
  using accumulator = integer_product<sum_t<In>, P>;

  static Out finish(const state_of<accumulator>& s, const elements& /*all*/) {
    const auto rough = bit_cast<double>(s[1]);
    const std::uint64_t magnitude = rough < 0 ? 0 - s[0] : s[0];
    // A product that wrapped is at least 2^64 away from what is left of it.
    if (absolute(rough) - static_cast<double>(magnitude) > 0x1p63)
      fail<std::overflow_error>("prod", "the result does not fit 64 bits");
    return exact_integer(rough < 0 ? -int128{magnitude} : int128{magnitude})
        .template as<Out>("prod");
  }
};

struct product_kernels {
  using list = accumulator_kernels<floating_product<float>, floating_product<double>>;
};

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// Takes the arguments of `sum`. Floats are multiplied in `double`, and nothing overflows on the
/// way. An integer product is exact, and throws `std::overflow_error` if it does not fit.
template <detail::array_or_formula X, class... Args>
auto prod(const X& x, Args&&... args) {
  using namespace detail;
  auto call = reduction_call<sum_t<given_t<X, Args...>>, kind::missing>("prod", x, args...);
  using In = typename decltype(call)::input;
  using Out = typename decltype(call)::output;
  if constexpr (integer<In>) {
    run_reduction(integer_product_reduction<In, Out, presence_for<In, Args...>>{}, call);
  } else {
    run_reduction(floating_product_reduction<In, Out, presence_for<In, Args...>>{}, call);
  }
  return call.result();
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
