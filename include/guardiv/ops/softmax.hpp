#pragma once

#include <guardiv/math/softmax.hpp>
#include <guardiv/ops/extrema.hpp>
#include <guardiv/ops/sum.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

template <template <class, class, presence, class> class Program, class X, class... Args>
auto softmax_of(const char* function, const X& x, Args&... args) {
  auto call = row_call<normalized_t<given_t<X, Args...>>>(function, x, args...);
  using Out = typename decltype(call)::output;
  static_assert(floating<Out>, "guardiv: a softmax needs a floating out.");
  using C = compute_t<typename decltype(call)::input, Out>;
  using In = read_t<typename decltype(call)::input, C, Out>;
  call.run(Program<In, C, presence_for<In, Args...>, std::conditional_t<floating<In>, In, C>>{});
  return call.result();
}

template <element In, element Out, class... Args>
auto logsumexp_for() {
  using C = accumulation_t<In, Out>;
  return logsumexp_program<read_t<In, C>, C, presence_for<In, Args...>, Out>{};
}

struct softmax_kernels {
  using exponentials = exponential_map<float, float>;
  using shares = share_map<float, float>;
  using list = joined<
      fold_kernels_of<rough_maximum<float, float>, rough_maximum<float, float, presence::unmasked>,
                      floating_sum<float, float, split_terms>>,
      row_map_kernels<exponentials, masked_map<exponentials>, shares, masked_map<shares>,
                      log_softmax_map<float, float, float>>>;
};

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// e^x over the sum of them along some axes, in the forms of `normalize`. A row with nothing
/// present, or all -infinity, gives zeros.
template <detail::array_or_formula X, class... Args>
auto softmax(const X& x, Args&&... args) {
  return detail::softmax_of<detail::softmax_program>("softmax", x, args...);
}

/// The logarithm of that, which is -infinity for an absent element.
template <detail::array_or_formula X, class... Args>
auto log_softmax(const X& x, Args&&... args) {
  return detail::softmax_of<detail::log_softmax_program>("log_softmax", x, args...);
}

/// The logarithm of the sum of e^x, with the arguments of `sum`. That of nothing is -infinity.
template <detail::array_or_formula X, class... Args>
auto logsumexp(const X& x, Args&&... args) {
  using namespace detail;
  auto call = reduction_call<statistic_t<given_t<X, Args...>>>("logsumexp", x, args...);
  using In = typename decltype(call)::input;
  using Out = typename decltype(call)::output;
  call.run(logsumexp_for<In, Out, Args...>());
  return call.result();
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
