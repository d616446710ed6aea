#pragma once

#include <guardiv/math/layer_norm.hpp>
#include <guardiv/ops/norm.hpp>
#include <guardiv/ops/variance.hpp>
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

template <bool Centres, presence P, class Call, class... Affine>
GUARDIV_HOST_INLINE void run_layer(Call& call, double epsilon, const Affine&... affine) {
  using Out = typename Call::output;
  static_assert(floating<Out>, "guardiv: normalized values need a floating out.");
  using C = compute_t<typename Call::input, Out, typename Affine::number...>;
  using In = read_t<typename Call::input, C, Out>;
  using Held = std::conditional_t<floating<In>, In, C>;
  if constexpr (Centres)
    call.run(layer_norm_program<In, C, P, Held, sizeof...(Affine)>{{}, epsilon}, affine...);
  if constexpr (!Centres)
    call.run(rms_norm_program<In, C, P, Held, sizeof...(Affine)>{{}, epsilon}, affine...);
}

template <bool Centres, class X, class... Args>
auto normalize_layer(const char* function, const X& x, Args&... args) {
  auto call = row_call<normalized_t<given_t<X, Args...>>, kind::epsilon, kind::affine>(function, x,
                                                                                       args...);
  constexpr presence p = presence_for<element_t<const X>, Args...>;
  const auto run = [&]<class... Parts>(const Parts&... parts) GUARDIV_ALWAYS {
    run_layer<Centres, p>(
        call, pick<kind::epsilon>(epsilon{1e-5}, args...).value(),
        argument<Parts, computed_t<Parts, Args...>, has_vectors<X>>(function, parts)...);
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
  template <int Affine>
  using both = row_map_kernels<layer_norm_map<float, float, float, Affine>,
                               rms_norm_map<float, float, float, Affine>>;
  using list = joined<both<0>, both<1>, both<2>>;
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
