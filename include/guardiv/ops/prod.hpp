#pragma once

#include <guardiv/kernel/product.hpp>
#include <guardiv/ops/floating_total.hpp>
#include <guardiv/ops/integer_total.hpp>
#include <guardiv/ops/reduction_call.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

template <floating In, element Out, bool SkipNan>
struct floating_product_finisher {
  using Op = floating_product<compute_t<In>, SkipNan>;
  static constexpr std::int64_t state_size = state_size_of<Op>;

  void operator()(const output_batch& batch) const {
    const reducer r = reducer_for<Op, In>();
    const state_table table(r);
    batch.reduce(r, table);
    double* products = table.field<double>(Op::value);
    const auto left_range = [&, least = table.field<double>(Op::least)](std::int64_t i) {
      return !is_finite(products[i]) || magnitude_bits(least[i]) < double_format::min_normal;
    };
    batch.for_each_part(left_range, [&](std::int64_t first, const output_batch& part) {
      using Unbounded = unbounded_product<compute_t<In>, SkipNan>;
      const reducer again = reducer_for<Unbounded, In>();
      const state_table parts(again);
      part.reduce(again, parts);
      for (std::int64_t i = 0; i < part.size(); ++i) {
        if (!left_range(first + i)) continue;
        products[first + i] =
            __builtin_ldexp(parts.field<double>(Unbounded::fraction)[i],
                            convert<int>(parts.field<double>(Unbounded::exponent)[i]));
      }
    });
    batch.store<Out>(products);
  }
};

template <integer In, element Out>
struct integer_product_finisher {
  using Op = integer_product<sum_t<In>>;
  static constexpr std::int64_t state_size = state_size_of<Op>;

  void operator()(const output_batch& batch) const {
    const reducer r = reducer_for<Op, In>();
    const state_table table(r);
    batch.reduce(r, table);
    batch.store_each([&](std::int64_t i) {
      const std::uint64_t wrapped = table.field<std::uint64_t>(0)[i];
      const auto rough = bit_cast<double>(table.field<std::uint64_t>(1)[i]);
      const std::uint64_t magnitude = rough < 0 ? 0 - wrapped : wrapped;
      // A product that wrapped is at least 2^64 away from what is left of it.
      if (absolute(rough) - static_cast<double>(magnitude) > 0x1p63) {
        fail<std::overflow_error>("prod", "the result does not fit 64 bits");
      }
      return exact_integer(rough < 0 ? -int128{magnitude} : int128{magnitude})
          .template as<Out>("prod");
    });
  }
};

struct product_family {
  static constexpr const char* name = "prod";

  template <element In, class...>
  using result = sum_t<In>;

  template <element In, element Out, policy... Ps>
  static auto bind(std::int64_t /*count*/, const Ps&... /*policies*/) {
    reduction_accepts<kind::missing>::check<Ps...>();
    if constexpr (integer<In>) {
      return integer_product_finisher<In, Out>{};
    } else {
      return floating_product_finisher<In, Out, skips_nan<In, Ps...>>{};
    }
  }
};

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// Takes the arguments of `sum`. Floats are multiplied in `double`, and nothing overflows on the
/// way. An integer product is exact, and throws `std::overflow_error` if it does not fit.
template <array_like X, class... Args>
auto prod(const X& x, Args&&... args) {
  return detail::call_reduction(detail::product_family{}, x, args...);
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
