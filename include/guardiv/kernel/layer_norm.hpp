#pragma once

#include <guardiv/kernel/map.hpp>
#include <guardiv/kernel/terms.hpp>

namespace guardiv::detail::inline GUARDIV_ABI {

/// The gain, and the bias, as far as `Affine` has them.
template <class V, class... Affine>
GUARDIV_LOOP_INLINE V apply_affine(const V& x, const Affine&... affine) {
  const V all[] = {x, affine...};
  if constexpr (sizeof...(Affine) == 0) return x;
  if constexpr (sizeof...(Affine) == 1) return opaque(x) * all[1];
  if constexpr (sizeof...(Affine) == 2) return opaque(opaque(x) * all[1]) + all[2];
}

template <std::floating_point C, int Affine>
using affine_inputs = std::conditional_t<Affine == 0, types<>,
                                         std::conditional_t<Affine == 1, types<C>, types<C, C>>>;

/// (x - mean) · factor. The mean comes in two parts, as for `standardize_map`.
template <std::floating_point C, int Affine, class Bits = void>
struct layer_norm_map {
  using compute = C;
  using inputs = joined<types<centred_input<C, Bits>, per_row<C>, per_row<C>, per_row<C>>,
                        affine_inputs<C, Affine>>;
  using outputs = types<C>;

  template <class V, class... More>
  GUARDIV_LOOP_INLINE V operator()(const V& x, const V& centre, const V& offset, const V& factor,
                                   const More&... affine) const {
    return apply_affine(V((deviation<Bits>(x, centre) - offset) * factor), affine...);
  }
};

template <std::floating_point C, int Affine>
struct rms_norm_map {
  using compute = C;
  using inputs = joined<types<C, per_row<C>>, affine_inputs<C, Affine>>;
  using outputs = types<C>;

  template <class V, class... More>
  GUARDIV_LOOP_INLINE V operator()(const V& x, const V& factor, const More&... affine) const {
    return apply_affine(V(x * factor), affine...);
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
