#pragma once

#include <guardiv/ops/extrema.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

struct minmax_kernels {
  template <class T>
  using both = fold_kernels_of<extremum<T, presence::all, ranking<T, seek::least, false>,
                                        ranking<T, seek::greatest, false>>>;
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
  refuse_empty<Ps...>(call);
  constexpr bool given = has<kind::empty, Ps...>;
  using both = extremum_program<ranked_t<In>, presence_for<In, Ps...>, given,
                                extremum_output<seek::least, Low, given>,
                                extremum_output<seek::greatest, High, given>>;
  call.run_with(both{{default_among<Low>(call.function, policies...)},
                     {default_among<High>(call.function, policies...)}},
                greatest);
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
