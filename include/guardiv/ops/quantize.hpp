#pragma once

#include <guardiv/math/quantize.hpp>
#include <guardiv/ops/norm.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

struct quantize_kernels {
  using list = row_map_kernels<quantize_map<float, std::int8_t, float>,
                               quantize_map<float, float8_e4m3, float>,
                               quantize_map<float, float8_e5m2, float>>;
};

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// Writes scales = max|x| / limits<Q>::max() along some axes, and q = x / scales as `divide` stores
/// it under `guard{}`, within ±max. `scales` drops the axes or keeps them. Finite data comes back
/// finite.
template <detail::array_or_formula X, array_like Q, array_like Scales, policy... Ps>
void quantize(const X& x, const axes& list, Q&& q, Scales&& scales, const Ps&... policies) {
  using namespace detail;
  auto call = row_call<float>("quantize", x, list, q, policies...);
  using In = typename decltype(call)::input;
  using Out = typename decltype(call)::output;
  using Scale = element_t<Scales>;
  static_assert(integer<Out> ? std::is_signed_v<Out> : sizeof(Out) == 1,
                "guardiv: quantize writes signed integers or 8-bit floats.");
  static_assert(floating<Scale>, "guardiv: scales must be floating.");
  using C = compute_t<In, Scale>;
  call.run_with(quantize_program<read_t<In, C>, C, presence_for<In, Ps...>, Out, Scale, In>{},
                scales);
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
