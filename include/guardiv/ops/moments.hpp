#pragma once

#include <guardiv/ops/mean.hpp>
#include <guardiv/ops/variance.hpp>

namespace guardiv {
inline namespace GUARDIV_ABI {

/// Writes what `mean` and `variance` would, and takes the policies of the second. It mostly reads
/// memory once.
template <detail::array_or_formula X, array_like Mean, array_like Variance, policy... Ps>
void moments(const X& x, const axes& list, Mean&& mean, Variance&& variance,
             const Ps&... policies) {
  using namespace detail;
  refuse_accumulation_of_integers<const X, Ps...>();
  auto call = reduction_call<double, kind::guard, kind::freedom, kind::accumulation, kind::missing>(
      "moments", x, list, variance, policies...);
  using In = typename decltype(call)::input;
  using MeanOut = element_t<Mean>;
  using C = accumulation_t<In, typename decltype(call)::output, Ps...>;
  auto spread = variance_for<false>(call, policies...);
  auto centre =
      mean_for<MeanOut, read_t<In, accumulation_t<In, MeanOut, Ps...>>>(call, policies...);
  using Spread = decltype(spread);
  using Centre = decltype(centre);
  if constexpr (floating<In> ? std::same_as<C, accumulation_t<In, MeanOut, Ps...>>
                             : short_integer<In> && floating<MeanOut>) {
    call.run_with(moments_program<Spread, Centre, presence_for<In, Ps...>, true>{spread, centre},
                  mean);
  } else {
    call.run_with(moments_program<Spread, Centre, presence_for<In, Ps...>, false>{spread, centre},
                  mean, call.values);
  }
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
