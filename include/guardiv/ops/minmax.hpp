#pragma once

#include <guardiv/ops/extrema.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

/// The least goes to the first output and the greatest to the second. A trial needs only the first.
template <element In, element Low, element High, presence P, bool HasDefault>
struct minmax_reduction : extremum_reduction<In, Low, seek::least, false, P, HasDefault> {
  using least = extremum_reduction<In, Low, seek::least, false, P, HasDefault>;
  using greatest = extremum_reduction<In, High, seek::greatest, false, P, HasDefault>;

  greatest second;

  static void run(const void* self, group& g) {
    const auto& both = *static_cast<const minmax_reduction*>(self);
    const auto found = accumulate_counted<P, In>(
        g, both_extrema<typename least::keys, typename greatest::keys, mask_of(P)>{});
    const plane keys = found.table.states;
    finish_group<Low>(static_cast<const least&>(both),
                      typename least::table{{keys}, found.counts, found.count}, g);
    finish_group<High>(both.second,
                       typename greatest::table{{keys.from(1, 0)}, found.counts, found.count},
                       g.to_second_out());
  }
};

struct minmax_kernels {
  template <class T>
  using both = accumulator_kernels<
      both_extrema<ranking<T, seek::least, false>, ranking<T, seek::greatest, false>>>;
  using list = for_types<both, float, std::uint8_t, std::uint16_t>;
};

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// Writes what `amin` and `amax` would, in one pass.
template <detail::array_or_formula X, array_like Least, array_like Greatest, policy... Ps>
void minmax(const X& x, const axes& list, Least&& least, Greatest&& greatest,
            const Ps&... policies) {
  using namespace detail;
  auto call =
      reduction_call<double, kind::missing, kind::empty>("minmax", x, list, least, policies...);
  using In = typename decltype(call)::input;
  using Low = typename decltype(call)::output;
  using High = element_t<Greatest>;
  const auto second = second_output<X>(call, greatest);
  constexpr bool has_default = has<kind::empty, Ps...>;
  using R = minmax_reduction<In, Low, High, presence_for<In, Ps...>, has_default>;
  const R both{{call.function, default_among<Low>(call.function, policies...)},
               {call.function, default_among<High>(call.function, policies...)}};
  if (!call.has_outputs()) return;
  if (!has_default && call.count() == 0)
    fail<shape_error>(call.function, "an axis of extent 0 has no extremum");
  const strided* const inputs[] = {&call.values};
  group_job job = job_for<typename R::least, In>(both, call, inputs, 1, &R::run);
  job.bytes_per_output *= 2;
  with_second_output<High>(
      job, second, [](const group_job& ready) { reduce_into_output(ready, copier<Low>()); });
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
