#pragma once

#include <guardiv/kernel/gradient.hpp>
#include <guardiv/ops/divide.hpp>
#include <guardiv/ops/gradient_sum.hpp>

namespace guardiv {
namespace detail {
struct none_type {};
}  // namespace detail

/// Stands for a gradient that is not wanted.
inline constexpr detail::none_type none{};

namespace detail::inline GUARDIV_ABI {

inline constexpr const char* backward = "divide_backward";

/// Calls `visit(box)` for boxes of at most `most` that tile `shape`, going along `outward`.
template <class Visit>
void for_each_box(const dims& shape, const dims& most, const dims& outward, const Visit& visit) {
  box b{shape, most};
  for (int i = 0; i < shape.size(); ++i) b.start[i] = 0;
  for (bool more = true; more;) {
    for (int i = 0; i < shape.size(); ++i) b.extents[i] = lesser(most[i], shape[i] - b.start[i]);
    visit(b);
    more = false;
    for (int i = 0; i < shape.size() && !more; ++i) {
      const std::int64_t axis = outward[i];
      more = (b.start[axis] += most[axis]) < shape[axis];
      if (!more) b.start[axis] = 0;
    }
  }
}

/// Runs a job with `row_gradient_kernel` in place of its own, if many long rows share their b.
/// `grad_b` takes doubles.
inline bool run_row_gradient(elementwise_job job, kernel by_rows, const operand& grad_b,
                             const dims& shape) {
  const std::int64_t count = element_count(grad_b.array.shape());
  if (count == 0 || element_count(shape) / count < 8) return false;
  const layout where = row_major(backward, grad_b.array.shape(), sizeof(double));
  job.operands[4] = output_as<double, double>({nullptr, &where, sizeof(double)});
  const loop row = job.loops(shape).at(0);
  if (row.extent < tile_walker::long_row || row.stride.of[4] != sizeof(double)) return false;
  const buffer totals(count * 8);
  __builtin_memset(totals.get(), 0, static_cast<std::size_t>(count * 8));
  job.operands[4].array.data = totals.get();
  job.general = by_rows;
  job.memory = traffic_for(element_count(shape) * 4, 0);
  run_elementwise(job, shape);
  store_totals(grad_b, job.operands[4].array);
  return true;
}

/// Runs a job of `gradient_kernel` whose outputs may be smaller than `shape`. `summed` are those
/// outputs again, taking doubles.
template <std::floating_point C, class Rule>
void run_gradient(elementwise_job job, const operand (&summed)[2], const dims& shape) {
  constexpr int slots[] = {0, 4};
  const auto is_summed = [&](int k) {
    return summed[k].present() && element_count(summed[k].array.shape()) != element_count(shape);
  };
  scratch_array copies[3];
  for (int k = 0; k < 6 && element_count(shape) > 0; ++k) {
    if (summed[k % 2].present() && !is_summed(k % 2))
      copies[k / 2].protect(job.operands[1 + k / 2], summed[k % 2].array);
  }
  if (!is_summed(0) && !is_summed(1)) {
    if (element_count(shape) > 0) run_elementwise(job, shape);
    return;
  }

  // The order of a sum must not depend on the threads, so boxes go one after the other.
  job.threads = {};
  if constexpr (std::same_as<C, float>) {
    const kernel by_rows = kernel_for<row_gradient_kernel<Rule>>();
    if (!is_summed(0) && run_row_gradient(job, by_rows, summed[1], shape)) return;
  }
  const dims outward = axes_outward(*job.operands[2].array.where, shape.size());
  // A box fits the second cache, and has several rows so that their sums are added before a total
  // is.
  dims most = shape;
  std::int64_t room = 1 << 14;
  for (const std::int64_t axis : outward) {
    const bool innermost = axis == outward[0] && shape[axis] < element_count(shape) / 8;
    most[axis] = greater<std::int64_t>(lesser(shape[axis], innermost ? room / 8 : room), 1);
    room /= most[axis];
  }
  gradient_sum<C> sums[2];
  for (int k = 0; k < 2; ++k) {
    if (is_summed(k)) sums[k] = {summed[k].array.shape(), most, outward};
  }
  const auto run_box = [&](const box& b) {
    elementwise_job part = job;
    layout wheres[max_operands];
    for (int k = 0; k < job.count; ++k) {
      if (job.operands[k].present())
        part.operands[k].array = b.cut(job.operands[k].array, wheres[k]);
    }
    for (int k = 0; k < 2; ++k) {
      if (is_summed(k)) part.operands[slots[k]] = sums[k].terms(b);
    }
    run_elementwise(part, b.extents);
    for (int k = 0; k < 2; ++k) {
      if (is_summed(k)) sums[k].add_terms(b);
    }
  };
  if (element_count(shape) > 0) for_each_box(shape, most, outward, run_box);
  for (int k = 0; k < 2; ++k) {
    if (is_summed(k)) sums[k].store(summed[k]);
  }
}

template <class X>
concept gradient_output = array_like<X> || std::same_as<std::remove_cvref_t<X>, none_type>;

/// The type that an argument counts as in the compute type: none, if it is a lone number or
/// unwanted.
template <class X>
using counted_t = std::conditional_t<element<std::remove_cvref_t<X>> || !element<number_t<X>>,
                                     float, number_t<X>>;

/// A wanted gradient, which must have the shape of its operand.
template <class Out>
class gradient_argument {
 public:
  gradient_argument(Out& out, const dims& shape, bool vectors) : numbers_(out, vectors) {
    require_writable<Out>();
    static_assert(floating<number_t<Out>>, "guardiv: a gradient needs a floating out.");
    check_output(backward, numbers_.where(), shape);
  }

  template <element Lane>
  [[nodiscard]] operand as() const {
    return output_as<Lane, typename argument_for<Out>::type>(numbers_.array());
  }

 private:
  argument_for<Out> numbers_;
};

template <>
class gradient_argument<const none_type> {
 public:
  gradient_argument(none_type /*out*/, const dims& /*shape*/, bool /*vectors*/) {}

  template <element Lane>
  [[nodiscard]] operand as() const {
    return {};
  }
};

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
  const argument_for<decltype(given_grad)> g(given_grad, vectors);
  const argument_for<decltype(top)> x(top, vectors);
  const argument_for<decltype(bottom)> y(bottom, vectors);
  using X = typename decltype(x)::type;
  using Y = typename decltype(y)::type;
  const dims shape = broadcast_shapes(backward, x.shape(), y.shape());
  broadcast(backward, g.where(), shape);
  const gradient_argument<GradA> to_a(grad_a, x.shape(), vectors);
  const gradient_argument<GradB> to_b(grad_b, y.shape(), vectors);
  const operand outs[] = {to_a.template as<double>(), to_b.template as<double>()};
  const auto filled = [](const operand& out) {
    return out.present() && element_count(out.array.shape()) > 0;
  };
  if (filled(outs[0]) && filled(outs[1]) && may_overlap(outs[0].array, outs[1].array)) {
    fail<shape_error>(backward, "the gradients, of shapes ", x.shape(), " and ", y.shape(),
                      ", overlap each other");
  }
  const auto chosen = guard_for<C>(policies...);
  auto rule = bind_guard<C, D, C>(chosen);
  if constexpr (std::derived_from<decltype(chosen), checked>) {
    if (element_count(shape) > 0)
      check_denominators<C, D, X, Y>(backward, x.array(), y.array(), shape, chosen, {});
  }
  elementwise_job job(kernel_for<gradient_kernel<C, decltype(rule)>>(), &rule,
                      to_a.template as<C>(), input_as<C, typename decltype(g)::type>(g.array()),
                      input_as<C, X>(x.array()), input_as<C, Y>(y.array()), to_b.template as<C>());
  job.threads = workers_for(policies...);
  run_gradient<C, decltype(rule)>(job, outs, shape);
}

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
