#pragma once

#include <guardiv/filter/weights.hpp>
#include <guardiv/policy/filter.hpp>
#include <guardiv/scalar/compensated.hpp>
#include <guardiv/scalar/divide.hpp>

// Turns taps or a resampling kernel into normalized weights.

namespace guardiv::detail {

/// Far above any real use, and low enough that a mistake is refused before it fills the memory.
inline constexpr std::int64_t most_taps = std::int64_t{1} << 28;
inline constexpr double most_weights = 0x1p30;
inline constexpr double most_support = 0x1p20;

/// Stands for the guard of a call that gave none, which refuses weights that sum to 0.
struct no_weight_guard : guard {};

/// A tap, and how much of it may be the rounding of the type that it was given in.
struct given_tap {
  double value;
  double roundoff = 0x1p-53;

  template <class T>
  requires element<T> || std::convertible_to<T, double> GUARDIV_HOST_INLINE given_tap(const T& x) {
    if constexpr (element<T>) {
      value = convert<double>(x);
    } else {
      value = static_cast<double>(x);
    }
    if constexpr (floating<T>) roundoff = convert<double>(limits<T>::epsilon()) / 2;
    if constexpr (integer<T>) roundoff = absolute(value) > 0x1p53 ? roundoff : 0;
  }
};

inline namespace GUARDIV_ABI {

/// What normalizing needs to know of some taps.
struct tap_totals {
  compensated<double> total{};
  double magnitude = 0;
  /// How far from 0 rounding alone could have taken the sum.
  double noise = 0;
  /// The taps that are not 0 are from `first` to before `end`. Without zeros at its ends, a window
  /// spreads a NaN no further than it must.
  std::int64_t first = limits<std::int64_t>::max();
  std::int64_t end = 0;

  tap_totals() = default;
  tap_totals(const given_tap& tap, std::int64_t k)
      : total{opaque(tap.value), 0},
        magnitude(absolute(total.sum)),
        noise(opaque(magnitude * tap.roundoff)) {
    if (magnitude_bits(magnitude) != 0) first = k, end = k + 1;
  }

  tap_totals operator+(tap_totals other) const {
    other.total = total + other.total;
    other.magnitude = lesser(magnitude + other.magnitude, limits<double>::max());
    other.noise += noise;
    other.first = lesser(first, other.first);
    other.end = greater(end, other.end);
    return other;
  }
};

template <guard_policy G>
class weight_builder {
 public:
  weight_builder(const char* function, std::int64_t inputs, std::int64_t outputs, const G& g,
                 taps_kind which, border_policy border)
      : function_(function), guard_(g), which_(which) {
    if (inputs < 0 || outputs < 0 || (inputs == 0 && outputs > 0))
      fail<shape_error>(function, "an extent of ", inputs, " cannot become ", outputs);
    weights_.border = border;
    weights_.inputs = inputs;
    weights_.outputs = outputs;
    weights_.normalized = which != taps_kind::raw;
  }

  /// Correlation with `tap(0)` to `tap(size - 1)`.
  template <class Tap>
  axis_weights filter(std::int64_t size, const Tap& tap) {
    if (size > most_taps)
      fail<std::invalid_argument>(function_, size, " taps are more than the limit of 2^28");
    if (weights_.has_border()) return filter_over_border(size, tap);
    const std::int64_t n = weights_.outputs;
    const std::int64_t centre = size / 2;
    // Every window has the centre, so its totals are those of one run to the left and one to the
    // right. No window reaches further than the axis is long.
    sequence<tap_totals> left;
    sequence<tap_totals> right;
    tap_totals before;
    tap_totals after;
    for (std::int64_t k = 0; k <= centre; ++k) {
      before = before + tap_totals(tap(centre - k), centre - k);
      if (k < n) left.push_back(before);
    }
    for (std::int64_t k = 0; centre + k < size; ++k) {
      if (k > 0) after = after + tap_totals(tap(centre + k), centre + k);
      if (k < n) right.push_back(after);
    }
    const tap_totals all = before + after;
    require_usable(all);
    const std::int64_t nearest = centre - (left.size() - 1);
    const std::int64_t inner_end = n - (size - 1 - centre);
    // The weights at the edges are the taps times a power of 2^16 that keeps their sums in range,
    // so nearly always one copy of them serves all those windows.
    constexpr int scales = 2048 / 16;
    std::int64_t copy_at[scales + 1];
    for (std::int64_t& offset : copy_at) offset = -1;
    for (std::int64_t i = 0, length = 0; i < n; i += length) {
      const bool inner = i >= centre && i < inner_end;
      length = inner ? inner_end - i : 1;
      const tap_totals inside =
          left[lesser(i, left.size() - 1)] + right[lesser(n - 1 - i, right.size() - 1)];
      const double divisor = divisor_for(which_ == taps_kind::in_bounds ? inside : all, i);
      if (inner || !counts(inside, divisor)) {
        add_own_weights(i, length, i - centre, inside, divisor, tap);
        continue;
      }
      const int kind = static_cast<int>(magnitude_bits(inside.magnitude) >> 52) / 16;
      const auto scale = power_of_two<double>(greater(1023 - 16 * (kind + 1), -1022));
      if (copy_at[kind] < 0) {
        copy_at[kind] = weights_.doubles.size();
        for (std::int64_t k = nearest; k < centre + right.size(); ++k)
          weights_.add_weight(tap(k).value * scale);
      }
      weights_.add_window({i, 1, i - centre + inside.first, inside.end - inside.first,
                           copy_at[kind] + inside.first - nearest, divisor * scale});
    }
    return static_cast<axis_weights&&>(weights_);
  }

  template <resampling_kernel K>
  axis_weights resample(const K& kernel) {
    double support = 0;
    if constexpr (requires { kernel.support(); }) {
      support = static_cast<double>(kernel.support());
    } else {
      support = static_cast<double>(kernel.support);
    }
    if (is_nan(support) || support <= 0 || support > most_support) {
      fail<std::invalid_argument>(function_,
                                  "a kernel's support must be positive, and at most 2^20");
    }
    const auto inputs = static_cast<double>(weights_.inputs);
    const auto outputs = static_cast<double>(weights_.outputs);
    const double step = inputs / greater(outputs, 1.0);
    const double stretch = greater(step, 1.0);
    const double reach = opaque(support * stretch);
    // Only `whole` and a border have a use for the kernel's values outside the input.
    const bool border = weights_.has_border();
    const bool whole = which_ == taps_kind::whole || border;
    if (outputs * greater(whole ? 2 * reach : lesser(2 * reach, inputs), 1.0) > most_weights) {
      fail<std::invalid_argument>(function_, "resizing ", weights_.inputs, " to ", weights_.outputs,
                                  " with this kernel takes more than the limit of 2^30 weights");
    }
    sequence<given_tap> kept;
    for (std::int64_t i = 0; i < weights_.outputs; ++i) {
      // Rounded as Pillow rounds them, so that an input on the very edge of a box falls on the same
      // side.
      const double centre = opaque((static_cast<double>(i) + 0.5) * step);
      const auto first = static_cast<std::int64_t>(__builtin_floor(centre - reach + 0.5));
      const auto end = static_cast<std::int64_t>(__builtin_floor(centre + reach + 0.5));
      const std::int64_t first_inside = border ? first : greater<std::int64_t>(first, 0);
      const std::int64_t end_inside = border ? end : lesser(end, weights_.inputs);
      tap_totals inside;
      tap_totals outside;
      // Taps that meet the same input are added first, so no window is longer than the axis.
      const bool folds = border && end - first > weights_.inputs;
      kept.clear();
      for (std::int64_t j = 0; folds && j < weights_.inputs; ++j) kept.push_back(0.0);
      for (std::int64_t j = whole ? first : first_inside; j < (whole ? end : end_inside); ++j) {
        const given_tap tap = kernel(distance(i, j, centre, stretch));
        tap_totals& totals = j >= first_inside && j < end_inside ? inside : outside;
        const std::int64_t place = folds ? weights_.border.inside(j, weights_.inputs) : kept.size();
        totals = totals + tap_totals(tap, place);
        if (folds) kept[place].value += opaque(tap.value);
        if (!folds && &totals == &inside) kept.push_back(tap);
      }
      add_own_weights(i, 1, folds ? 0 : first_inside, inside, divisor_for(inside + outside, i),
                      [&](std::int64_t k) { return kept[k]; });
    }
    return static_cast<axis_weights&&>(weights_);
  }

 private:
  /// From the centre of output `i` to input `j`, in the kernel's units. Kernels are 0 at whole
  /// distances, so those are not left to rounding.
  [[nodiscard]] double distance(std::int64_t i, std::int64_t j, double centre,
                                double stretch) const {
    const double rounded = opaque((static_cast<double>(j) - centre + 0.5) * (1 / stretch));
    const double whole = __builtin_floor(rounded + 0.5);
    const int128 exact = int128{2 * j + 1} * weights_.outputs - int128{2 * i + 1} * weights_.inputs;
    const int128 unit = int128{2} * greater(weights_.inputs, weights_.outputs);
    return exact == static_cast<std::int64_t>(whole) * unit ? whole : rounded;
  }

  /// One window serves every output. Taps that always meet the same input are added first, so it is
  /// at most twice as long as the axis.
  template <class Tap>
  axis_weights filter_over_border(std::int64_t size, const Tap& tap) {
    const std::int64_t n = weights_.outputs;
    const std::int64_t period = weights_.border.period(n);
    const std::int64_t length =
        lesser(size, greater<std::int64_t>(period != 0 ? period : 2 * n - 1, 1));
    const std::int64_t skipped = size / 2 - length / 2;
    sequence<compensated<double>> folded;
    for (std::int64_t k = 0; k < length; ++k) folded.push_back({0, 0});
    tap_totals all;
    for (std::int64_t k = 0; k < size; ++k) {
      const std::int64_t place = period != 0
                                     ? ((k - skipped) % length + length) % length
                                     : lesser(greater<std::int64_t>(k - skipped, 0), length - 1);
      folded[place] = folded[place] + tap(k).value;
      all = all + tap_totals(tap(k), place);
    }
    require_usable(all);
    if (n > 0)
      add_own_weights(0, n, -(length / 2), all, divisor_for(all, 0),
                      [&](std::int64_t k) { return given_tap(folded[k].value()); });
    return static_cast<axis_weights&&>(weights_);
  }

  void require_usable(const tap_totals& totals) const {
    if (!is_finite(totals.total.sum))
      fail<std::invalid_argument>(function_, "weights and their sums must be finite");
    if (std::same_as<G, no_weight_guard> && which_ != taps_kind::raw &&
        absolute(totals.total.value()) <= totals.noise) {
      fail<std::invalid_argument>(
          function_,
          "weights that sum to 0 cannot be normalized, so pass gd::taps::raw, or a guard");
    }
  }

  /// What the taps of an output are divided by: their sum, or else the reciprocal of what the guard
  /// puts for its reciprocal. Dividing rounds once less than multiplying by the reciprocal does.
  double divisor_for(const tap_totals& totals, std::int64_t output) {
    require_usable(totals);
    if (which_ == taps_kind::raw) return 1;
    double sum = totals.total.value();
    if (totals.magnitude > 0 && absolute(sum) <= totals.noise) {
      sum = 0;
      weights_.cancelled_within =
          greater(weights_.cancelled_within, totals.noise / totals.magnitude + 0x1p-53);
    }
    const auto rule = bind_guard<double, double, double>(guard_);
    check_division<double>(function_, 1.0, sum, guard_, output);
    if (rule.keeps(sum)) return sum;
    const double reciprocal = rule.apply(1.0, sum, true_quotient{});
    return magnitude_bits(reciprocal) == 0 ? limits<double>::infinity() : 1 / reciprocal;
  }

  /// Whether a window has any weight that is not 0.
  static bool counts(const tap_totals& inside, double divisor) {
    return inside.first < inside.end && magnitude_bits(divisor) != double_format::infinity;
  }

  /// `tap(0)` is the weight of input `first`.
  template <class Tap>
  void add_own_weights(std::int64_t output, std::int64_t length, std::int64_t first,
                       const tap_totals& inside, double divisor, const Tap& tap) {
    if (!counts(inside, divisor)) return weights_.add_window({output, length, 0, 0, 0, 1});
    weights_.add_window({output, length, first + inside.first, inside.end - inside.first,
                         weights_.doubles.size(), 1});
    for (std::int64_t k = inside.first; k < inside.end; ++k)
      weights_.add_weight(tap(k).value / divisor);
  }

  const char* function_;
  G guard_;
  taps_kind which_;
  axis_weights weights_;
};

}  // namespace GUARDIV_ABI
}  // namespace guardiv::detail
