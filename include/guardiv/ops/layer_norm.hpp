#pragma once

#include <guardiv/engine/row.hpp>
#include <guardiv/engine/spread.hpp>
#include <guardiv/kernel/layer_norm.hpp>
#include <guardiv/policy/layer.hpp>

namespace guardiv {
namespace detail {

struct no_affine {};

/// The gain and the bias, as far as there are any. Each is a view or a formula.
template <class Gain = no_affine, class Bias = no_affine>
struct affine_policy {
  using policy_kind = kind::affine;

  Gain gain = {};
  Bias bias = {};
};

/// What a policy keeps of a gain or a bias. `X` is its type as it was passed.
template <class X>
GUARDIV_HOST_INLINE auto affine_part(const std::remove_reference_t<X>& x) {
  static_assert(element<item_t<const std::remove_reference_t<X>>>,
                "guardiv: a gain and a bias must hold numbers.");
  if constexpr (array_like<X>) {
    static_assert(
        !owning_temporary<X>,
        "guardiv: a gain or a bias would outlive this temporary, so give that a name first.");
    return view<const item_t<const std::remove_reference_t<X>>>(borrow_view(x));
  } else {
    return x;
  }
}

inline namespace GUARDIV_ABI {

/// The division by the root of a mean square plus epsilon.
template <std::floating_point C>
struct root_division {
  double epsilon;

  /// What the row is multiplied by: 0 where there is nothing to divide by.
  template <class V>
  [[nodiscard]] GUARDIV_HOST_INLINE V factor(const V& mean_square) const {
    const V sum = mean_square + V(epsilon);
    return select(sum == V(0), V(0), quotient(V(1), square_root(select(sum == V(0), V(1), sum))));
  }

  /// Whether `C` holds neither a factor nor an element that is 2^32 times its reciprocal.
  template <class V>
  GUARDIV_HOST_INLINE static auto is_extreme(const V& mean_square, const V& factor) {
    const auto vanishes = both(V(0x1p34 / limits<C>::max()) > factor, mean_square > V(0));
    return either(vanishes, factor > V(limits<C>::max()));
  }

  /// For an element and a mean square that are given times `scale` and its square.
  [[nodiscard]] double carefully(double x, double mean_square, double scale) const {
    const double spread = square_root(mean_square);
    const double floor = square_root(epsilon) * scale;
    const double large = greater(spread, floor);
    if (large == 0 || !is_finite(large)) return x / (large == 0 ? 1 : large);
    const double ratio = lesser(spread, floor) / large;
    return x / large / square_root(1 + opaque(ratio * ratio));
  }
};

template <element In, std::floating_point C, presence P, element... Affine>
struct layer_norm_rows : spread_reduction<In, C, P> {
  using reduction = spread_reduction<In, C, P>;

  root_division<C> divide;
  layer_norm_map<C, sizeof...(Affine), centring_t<In>> map = {};

  template <class V>
  GUARDIV_HOST_INLINE static V variance(const spread_of<V>& s) {
    return quotient(s.squares(), at_least(s.count, V(1)));
  }

  [[nodiscard]] row_values<C, 3> prepare(const spread& s) const {
    const double factor = divide.factor(variance(s));
    return {{{static_cast<C>(s.centre), static_cast<C>(s.offset()), static_cast<C>(factor)}},
            long_integer<In> || (s.scale == 1 && !divide.is_extreme(variance(s), factor))};
  }

  [[nodiscard]] bool prepare_all(const spreads<C> all, std::int64_t size,
                                 const state<C*, 3> values) const {
    return !all.is_scaled() && !any_of_lanes(size, [&]<class V>(std::int64_t i, V) GUARDIV_ALWAYS {
      const spread_of<V> s = all.template lanes<V>(i);
      const V square = variance(s);
      const V factor = divide.factor(square);
      store_in(values[0], i, s.centre);
      store_in(values[1], i, s.offset());
      store_in(values[2], i, factor);
      return divide.is_extreme(square, factor);
    });
  }

  [[nodiscard]] double careful(const spread& s, In x, Affine... affine) const {
    const double centred =
        opaque(convert<double>(x) * s.scale) - opaque(s.centre * s.scale) - s.offset();
    return apply_affine(divide.carefully(centred, variance(s), s.scale),
                        convert<double>(affine)...);
  }
};

/// The mean squares of a group, each times the square of its scale.
template <element In, std::floating_point C, presence P>
struct mean_squares {
  using sums = totals_of<In, C, power_terms<2, P>>;
  static constexpr std::int64_t bytes_per_output = sums::bytes_per_output + (has_mask(P) ? 8 : 0);

  static totals summarize(group& g) {
    const totals all = sums(g).run_squares();
    const std::uint64_t* const counts = count_unmasked<P>(g);
    for_each_lanes(
        g.size, [&, n = static_cast<double>(g.count())]<class V>(std::int64_t i, V) GUARDIV_ALWAYS {
          store_in(all.sums, i,
                   quotient(lanes_in<V>(all.sums, i),
                            has_mask(P) ? at_least(lanes_in<V>(counts, i), V(1)) : V(n)));
        });
    return all;
  }

  static bool summarize_alone(const lone_row& row, scaled_sums& s) requires std::same_as<In, C> {
    s = sums::of(row);
    if (!square_range<C>::holds(s.sum)) return false;
    s.sum = quotient(s.sum, static_cast<double>(row.count));
    return true;
  }
};

template <element In, std::floating_point C, presence P, element... Affine>
struct rms_norm_rows : mean_squares<In, C, P> {
  using reduction = mean_squares<In, C, P>;

  root_division<C> divide;
  rms_norm_map<C, sizeof...(Affine)> map = {};

  [[nodiscard]] row_values<C, 1> prepare(const scaled_sums& s) const {
    const double factor = divide.factor(s.sum);
    return {{{static_cast<C>(factor)}}, s.scale == 1 && !divide.is_extreme(s.sum, factor)};
  }

  [[nodiscard]] bool prepare_all(const totals all, std::int64_t size,
                                 const state<C*, 1> values) const {
    return all.exponents == nullptr &&
           !any_of_lanes(size, [&]<class V>(std::int64_t i, V) GUARDIV_ALWAYS {
             const V factor = divide.factor(lanes_in<V>(all.sums, i));
             store_in(values[0], i, factor);
             return divide.is_extreme(lanes_in<V>(all.sums, i), factor);
           });
  }

  [[nodiscard]] double careful(const scaled_sums& s, In x, Affine... affine) const {
    return apply_affine(divide.carefully(opaque(convert<double>(x) * s.scale), s.sum, s.scale),
                        convert<double>(affine)...);
  }
};

template <bool Centres, presence P, element In, element Out, element... Affine>
void run_layer(const arguments<In, Out>& call, double epsilon, const operand<Affine>&... affine) {
  static_assert(floating<Out>, "guardiv: normalized values need a floating out.");
  using C = compute_t<In, Out, Affine...>;
  (require_broadcast(call.function, affine.shape, call.values.shape), ...);
  using rows = std::conditional_t<Centres, layer_norm_rows<In, C, P, Affine...>,
                                  rms_norm_rows<In, C, P, Affine...>>;
  run_rows<P>(rows{{}, {epsilon}}, call, affine...);
}

template <bool Centres, class X, class... Args>
auto normalize_layer(const char* function, const X& x, Args&... args) {
  auto call = row_call<normalized_t<given_t<X, Args...>>, kind::epsilon, kind::affine>(function, x,
                                                                                       args...);
  const auto run = [&]<class... Parts>(const Parts&... parts) {
    run_layer<Centres, presence_for<element_t<const X>, Args...>>(
        call, pick<kind::epsilon>(epsilon{1e-5}, args...).value(),
        source<Parts, input_t<Parts, Args...>, has_vectors<X>>(function, parts)...);
  };
  const affine_policy<> none;
  const auto& given = refer_to<kind::affine>(none, args...);
  if constexpr (!has<kind::affine, Args...>) {
    run();
  } else if constexpr (std::same_as<decltype(given.bias), no_affine>) {
    run(given.gain);
  } else {
    run(given.gain, given.bias);
  }
  return call.result();
}

struct layer_norm_kernels {
  using list =
      row_map_kernels<layer_norm_map<float, 0>, layer_norm_map<float, 1>, layer_norm_map<float, 2>,
                      rms_norm_map<float, 0>, rms_norm_map<float, 1>, rms_norm_map<float, 2>>;
};

}  // namespace GUARDIV_ABI
}  // namespace detail

inline namespace GUARDIV_ABI {

/// A gain, or a gain and a bias, for `layer_norm` and `rms_norm`. It refers to their memory, and
/// they broadcast to the elements.
template <detail::array_or_formula... Parts>
requires(sizeof...(Parts) == 1 || sizeof...(Parts) == 2)
    [[nodiscard]] auto affine(Parts&&... parts) {
  using namespace detail;
  return affine_policy<decltype(affine_part<Parts>(parts))...>{affine_part<Parts>(parts)...};
}

/// (x - mean) / sqrt(variance + epsilon) · gain + bias, in the forms of `normalize`.
template <detail::array_or_formula X, class... Args>
auto layer_norm(const X& x, Args&&... args) {
  return detail::normalize_layer<true>("layer_norm", x, args...);
}

/// x / sqrt(mean(x²) + epsilon) · gain + bias, likewise.
template <detail::array_or_formula X, class... Args>
auto rms_norm(const X& x, Args&&... args) {
  return detail::normalize_layer<false>("rms_norm", x, args...);
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
