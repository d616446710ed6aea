#pragma once

#include <guardiv/math/spread.hpp>

namespace guardiv::detail::inline GUARDIV_ABI {

/// The gain, and the bias, as far as there are any.
template <class V, class... Affine>
GUARDIV_MATH V apply_affine(const V& x, const Affine&... affine) {
  const V all[] = {x, affine...};
  if constexpr (sizeof...(Affine) == 0) return x;
  if constexpr (sizeof...(Affine) == 1) return opaque(x) * all[1];
  if constexpr (sizeof...(Affine) == 2) return opaque(opaque(x) * all[1]) + all[2];
}

/// 1 / sqrt(mean square + epsilon) for a scaled row, or 0 where there is nothing to divide by. It
/// is too large for `C` only where it multiplies zeros.
template <std::floating_point C, class V>
GUARDIV_MATH V root_factor(const V& squares, const V& count, double epsilon, const V& scale) {
  const V sum = per_element<C>(squares, count) + opaque(V(epsilon) * scale * scale);
  const auto divides = !(V(sizeof(C) == 4 ? 0x1p-254 : limits<double>::denorm_min()) > sum);
  return only_where(divides, quotient(V(1), square_root(select(divides, sum, V(1)))));
}

template <element In, element Out, std::floating_point C, int Affine>
struct rms_norm_map : row_map<In, Out, C, 1, Affine> {
  template <class V, class... More>
  GUARDIV_MATH V operator()(const V& x, const V& factor, const More&... affine) const {
    return apply_affine(V(x * factor), affine...);
  }
};

/// The further arrays are `Affine` of a gain and a bias.
template <element In, std::floating_point C, presence P, element Out, int Affine>
struct rms_norm_program : program {
  using inputs = joined<types<In>, repeated_type<C, Affine>>;
  using output = Out;

  double epsilon;

  template <class Rows>
  GUARDIV_MATH void operator()(Rows rows) const {
    auto s = sum_squares<In, C, P>(rows, epsilon);
    const auto factor = rows.template each<C>(
        [&](const auto& squares, const auto& n, const auto& scale)
            GUARDIV_LOOP { return root_factor<C>(squares, n, epsilon, scale); },
        s.totals[0], count_unmasked<P>(rows), s.scale);
    rows.map(under_mask<P>(rms_norm_map<In, Out, C, Affine>{}), factor);
  }
};

/// The mean comes in two parts, so its rounding does not show even where it is far larger than the
/// spread.
template <element In, element Out, std::floating_point C, int Affine>
struct layer_norm_map : row_map<centred_input<In, C>, Out, C, 3, Affine> {
  template <class V, class... More>
  GUARDIV_MATH V operator()(const V& x, const V& centre, const V& offset, const V& factor,
                            const More&... affine) const {
    return apply_affine(V((deviation<centring_t<In>>(x, centre) - offset) * factor), affine...);
  }
};

template <element In, std::floating_point C, presence P, element Out, int Affine>
struct layer_norm_program : program {
  using inputs = joined<types<In>, repeated_type<C, Affine>>;
  using output = Out;

  double epsilon;

  template <class Rows>
  GUARDIV_MATH void operator()(Rows rows) const {
    auto s = spread_of<In, C, P>(rows, epsilon);
    const auto offset = rows.template each<C>([](const auto& d, const auto& n)
                                                  GUARDIV_LOOP { return mean_offset<C>(d, n); },
                                              s.deviations, s.count);
    const auto factor = rows.template each<C>(
        [&](const auto& squares, const auto& d, const auto& n, const auto& scale) GUARDIV_LOOP {
          return root_factor<C>(squares_about_mean<C>(squares, d, n), n, epsilon, scale);
        },
        s.squares, s.deviations, s.count, s.scale);
    rows.map(under_mask<P>(layer_norm_map<In, Out, C, Affine>{}), s.centre, offset, factor);
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
