#pragma once

#include <guardiv/array/view_of.hpp>
#include <guardiv/filter/weight_builder.hpp>

#include <initializer_list>

namespace guardiv {
namespace detail {

/// Taps in braces. Each keeps the roundoff of its own type.
using braced_taps = std::initializer_list<given_tap>;

inline namespace GUARDIV_ABI {

template <policy... Ps>
auto builder_for(const char* function, std::int64_t inputs, std::int64_t outputs,
                 const Ps&... policies) {
  accepts<kind::guard, kind::taps, kind::border>::check<Ps...>();
  return weight_builder(function, inputs, outputs,
                        pick<kind::guard>(no_weight_guard{}, policies...),
                        pick<kind::taps>(taps::in_bounds, policies...).which,
                        pick<kind::border>(border_policy{}, policies...));
}

template <class Taps, policy... Ps>
axis_weights filter_weights(std::int64_t extent, const Taps& taps, const Ps&... policies) {
  static_assert(std::is_constructible_v<given_tap, stored_t<const Taps>>,
                "guardiv: taps must be numbers.");
  auto builder = builder_for("filter", extent, extent, policies...);
  const auto given = view_of(taps);
  if (given.rank() != 1 || given.size() == 0) {
    fail<shape_error>("filter", "taps must be one row that is not empty, but have shape ",
                      given.shape());
  }
  return builder.filter(given.size(), [&](std::int64_t k) {
    return given_tap(given.data()[k * given.strides()[0]]);
  });
}

}  // namespace GUARDIV_ABI

struct table_access;

}  // namespace detail

/// The weights of one axis: which inputs make up each output, and how much of each. Build it once
/// and pass it to `apply_weights` for every frame. Both builders take a guard, which acts on the
/// reciprocal of each output's sum of weights, a `gd::taps` and a `gd::border`.
class weight_table {
 public:
  /// Correlation with `taps`, centred on index size / 2.
  template <array_like Taps = detail::braced_taps, policy... Ps>
  [[nodiscard]] GUARDIV_HOST_INLINE static weight_table filter(std::integral auto extent,
                                                               const Taps& taps,
                                                               const Ps&... policies) {
    return weight_table(detail::filter_weights(detail::to_count(extent), taps, policies...));
  }

  /// Resizing from `inputs` positions to `outputs`.
  template <resampling_kernel K, policy... Ps>
  [[nodiscard]] GUARDIV_HOST_INLINE static weight_table resample(std::integral auto inputs,
                                                                 std::integral auto outputs,
                                                                 const K& kernel,
                                                                 const Ps&... policies) {
    return weight_table(detail::builder_for("resample", detail::to_count(inputs),
                                            detail::to_count(outputs), policies...)
                            .resample(kernel));
  }

  // Spelled out only to be force-inlined.
  GUARDIV_HOST_INLINE weight_table(const weight_table&) = default;
  GUARDIV_HOST_INLINE weight_table(weight_table&&) = default;
  GUARDIV_HOST_INLINE weight_table& operator=(const weight_table&) = default;
  GUARDIV_HOST_INLINE weight_table& operator=(weight_table&&) = default;
  GUARDIV_HOST_INLINE ~weight_table() = default;

  [[nodiscard]] GUARDIV_HOST_INLINE std::int64_t inputs() const { return weights_.inputs; }
  [[nodiscard]] GUARDIV_HOST_INLINE std::int64_t outputs() const { return weights_.outputs; }

  /// How much of an input goes into an output. Throws `std::out_of_range` if there is no such pair.
  [[nodiscard]] GUARDIV_TAGGED double weight(std::int64_t output, std::int64_t input) const {
    detail::offset_of({{outputs(), inputs()}, {0, 0}}, {output, input});
    const detail::window& w = *weights_.window_of(output);
    if (weights_.has_border()) {
      double sum = 0;
      for (std::int64_t j = 0; j < w.count; ++j) {
        if (weights_.border.inside(w.input + (output - w.output) + j, inputs()) == input)
          sum += weights_.doubles[w.offset + j];
      }
      return sum;
    }
    const std::int64_t k = input - w.input - (output - w.output);
    return k >= 0 && k < w.count ? weights_.doubles[w.offset + k] / w.divisor : 0;
  }

 private:
  friend detail::table_access;

  GUARDIV_HOST_INLINE explicit weight_table(detail::axis_weights&& weights)
      : weights_(static_cast<detail::axis_weights&&>(weights)) {}

  detail::axis_weights weights_;
};

struct detail::table_access {
  GUARDIV_HOST_INLINE static const axis_weights& weights(const weight_table& table) {
    return table.weights_;
  }
};

inline namespace GUARDIV_ABI {

/// A Gaussian out to 4·sigma, rounded, that sums to 1. At sigma 0 it is the one tap 1.
[[nodiscard]] inline tensor<double> gaussian_taps(double sigma) {
  if (detail::is_nan(sigma) || sigma < 0 || sigma > 0x1p24) {
    detail::fail<std::invalid_argument>("gaussian_taps", "sigma must be from 0 to 2^24");
  }
  const auto radius = static_cast<std::int64_t>(__builtin_floor(4 * sigma + 0.5));
  tensor<double> taps({2 * radius + 1});
  double sum = 0;
  for (std::int64_t k = -radius; k <= radius; ++k) {
    const double distance = k == 0 ? 0 : static_cast<double>(k) / sigma;
    sum += taps(k + radius) = __builtin_exp(-distance * distance / 2);
  }
  for (double& tap : taps) tap /= sum;
  return taps;
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
