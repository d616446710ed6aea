#pragma once

#include <guardiv/engine/gradient_sum.hpp>
#include <guardiv/ops/divide.hpp>

namespace guardiv {
namespace detail {
struct none_type {};
}  // namespace detail

/// Stands for a gradient that is not wanted.
inline constexpr detail::none_type none{};

namespace detail::inline GUARDIV_ABI {

template <class X>
concept gradient_output = array_like<X> || std::same_as<std::remove_cvref_t<X>, none_type>;

/// The type that an argument counts as in the compute type: none, if it is a lone number or
/// unwanted.
template <class X>
using counted_t = std::conditional_t<element<std::remove_cvref_t<X>> || !element<number_t<X>>,
                                     float, number_t<X>>;

/// A gradient must have the shape of its operand, unless it is not wanted.
template <class Out>
auto gradient_operand(Out& out, const dims& shape, bool vectors) {
  if constexpr (std::same_as<const Out, const none_type>) {
    return no_operand{};
  } else {
    require_writable<Out>();
    static_assert(floating<number_t<Out>>, "guardiv: a gradient needs a floating out.");
    const auto numbers = operand_of(out, vectors);
    check_output(backward, numbers, shape);
    return numbers;
  }
}

/// Runs a job of `gradient_map` as if its inputs were read first. `outs` are its outputs again,
/// taking doubles; one that is smaller than `shape` is summed, and stored at the very end.
template <std::floating_point C, class Rule>
void run_gradient(const map_job& job, const feed (&outs)[2], const dims& shape) {
  const feed* summed[2] = {};
  for (int k = 0; k < 2; ++k) {
    if (outs[k].array != nullptr && element_count(outs[k].array->shape) != element_count(shape))
      summed[k] = &outs[k];
  }
  const auto endangered = [&](const strided& x) {
    const auto by = [&](int k) {
      return outs[k].array != nullptr && summed[k] == nullptr && endangers(*outs[k].array, x);
    };
    return by(grad_a_feed) || by(grad_b_feed);
  };
  with_safe_inputs(job, job.outputs, endangered, [&] {
    if (summed[grad_a_feed] != nullptr || summed[grad_b_feed] != nullptr)
      return run_summed_gradient<C, Rule>(job, summed, shape);
    if (element_count(shape) > 0) run_job(job, shape);
  });
}

template <class Grad, class A, class B, class GradA, class GradB, policy... Ps>
void backward_into(const Grad& grad, const A& a, const B& b, GradA& grad_a, GradB& grad_b,
                   const Ps&... policies) {
  require_numbers<const Grad>();
  require_numbers<const A>();
  require_numbers<const B>();
  accepts<kind::guard, kind::execution>::check<Ps...>();
  using C = compute_t<counted_t<const Grad>, counted_t<const A>, counted_t<const B>,
                      counted_t<GradA>, counted_t<GradB>>;
  using D = denominator_t<side_of<const B>, C>;
  constexpr bool vectors = components_of<wider_item<const A, const B>> != 0;
  static_assert(vectors || components_of<item_t<const Grad>> + components_of<item_t<GradA>> +
                                   components_of<item_t<GradB>> ==
                               0,
                "guardiv: the gradients of numbers cannot be vectors.");
  const auto& given_grad = in_compute_type<C>(grad);
  const auto& top = in_compute_type<C>(a);
  const auto& bottom = in_compute_type<C>(b);
  const auto g = operand_of(given_grad, vectors);
  const auto x = operand_of(top, vectors);
  const auto y = operand_of(bottom, vectors);
  const dims shape = broadcast_shapes(backward, x.shape, y.shape);
  broadcast(backward, g, shape);
  const auto to_a = gradient_operand(grad_a, x.shape, vectors);
  const auto to_b = gradient_operand(grad_b, y.shape, vectors);
  const feed outs[] = {feed_for<double, true>(to_a), feed_for<double, true>(to_b)};
  const strided* const first = outs[grad_a_feed].array;
  const strided* const second = outs[grad_b_feed].array;
  if (first != nullptr && second != nullptr && may_overlap(*first, *second)) {
    fail<shape_error>(backward, "the gradients, of shapes ", x.shape, " and ", y.shape,
                      ", overlap each other");
  }
  const auto chosen = guard_for<C>(policies...);
  auto rule = bind_guard<C, D, C>(chosen);
  if constexpr (std::derived_from<decltype(chosen), checked>) {
    if (element_count(shape) > 0)
      check_denominators<C, D, element_t<decltype(top)>, element_t<decltype(bottom)>>(
          backward, x, y, shape, chosen, {});
  }
  const gradient_map<C, decltype(rule)> map{rule, second != nullptr};
  bound_map job(map, to_a, to_b, g, x, y);
  job.threads = workers_for(policies...);
  run_gradient<C, decltype(rule)>(job, outs, shape);
}

struct gradient_kernels {
  template <class C>
  using terms = types<map_kernel<gradient_map<C, unguarded_rule>>,
                      map_kernel<gradient_map<C, replace_rule<C>>>>;

  using list =
      joined<for_types<terms, float, double>,
             types<row_gradient_kernel<unguarded_rule>, row_gradient_kernel<replace_rule<float>>>>;
};

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// The gradients of `divide(a, b, guard)`: grad / b and -grad·a / b², each summed back to its
/// operand's shape, in one pass. Nothing overflows on the way to a term that fits. A position that
/// took the fallback adds 0 to both, and a clamped one adds 0 to `grad_b`.
template <detail::array_or_item Grad, detail::array_or_item A, detail::array_or_item B,
          detail::gradient_output GradA, detail::gradient_output GradB, policy... Ps>
void divide_backward(const Grad& grad, const A& a, const B& b, GradA&& grad_a, GradB&& grad_b,
                     const Ps&... policies) {
  detail::backward_into(grad, a, b, grad_a, grad_b, policies...);
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
