#pragma once

#include <guardiv/ops/mean.hpp>
#include <guardiv/ops/variance.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

/// The variance goes to the first output and the mean to the second.
template <element In, element Out, element MeanOut, class Variance, class Mean, bool SharesPass>
struct moments_reduction : Variance {
  Mean mean;

  static void run(const void* self, group& g) {
    const auto& both = *static_cast<const moments_reduction*>(self);
    const Variance& variance = both;
    if constexpr (SharesPass) {
      const auto store_mean = [&](const totals& sums, const group& part) {
        finish_group<MeanOut>(both.mean, sums, part.to_second_out());
      };
      finish_group<Out>(variance, variance.summarize(g, store_mean), g);
    } else {
      group second = g.to_second_out();
      reduce_group<Mean, MeanOut, In>(&both.mean, second);
      reduce_group<Variance, Out, In>(&variance, g);
    }
  }

  static void try_out(const void* self, group& g, std::int64_t& least) {
    const auto& both = *static_cast<const moments_reduction*>(self);
    group second = g;
    try_group<Mean, Mean, In>(&both.mean, second, least);
    try_group<Variance, Variance, In>(static_cast<const Variance*>(&both), g, least);
  }
};

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// Writes what `mean` and `variance` would, and takes the policies of the second. A row that fits
/// the cache is read from memory once.
template <detail::array_or_formula X, array_like Mean, array_like Variance, policy... Ps>
void moments(const X& x, const axes& list, Mean&& mean, Variance&& variance,
             const Ps&... policies) {
  using namespace detail;
  auto call = reduction_call<double, kind::guard, kind::freedom, kind::accumulation, kind::missing>(
      "moments", x, list, variance, policies...);
  using In = typename decltype(call)::input;
  using Out = typename decltype(call)::output;
  using MeanOut = element_t<Mean>;
  const auto means = second_output<X>(call, mean);
  auto spread = variance_for<false>(call, policies...);
  auto centre = mean_reduction(arguments<In, MeanOut>{call}, policies...);
  if (!call.has_outputs()) return;
  constexpr bool shares_pass =
      floating<In> &&
      std::same_as<accumulation_t<In, Out, Ps...>, accumulation_t<In, MeanOut, Ps...>>;
  using R = moments_reduction<In, Out, MeanOut, decltype(spread), decltype(centre), shares_pass>;
  const R both{spread, centre};
  const strided* const inputs[] = {&call.values};
  group_job job = job_for<decltype(spread), In>(both, call, inputs, 1, &R::run);
  job.bytes_per_output = greater(job.bytes_per_output, decltype(centre)::bytes_per_output);
  if (job.on_trial != nullptr || may_refuse<decltype(centre), decltype(centre)>)
    job.on_trial = &R::try_out;
  with_second_output<MeanOut>(
      job, means, [](const group_job& ready) { reduce_into_output(ready, copier<Out>()); });
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
