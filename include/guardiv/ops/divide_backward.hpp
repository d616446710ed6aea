#pragma once

#include <guardiv/kernel/gradient.hpp>
#include <guardiv/ops/divide.hpp>
#include <guardiv/ops/sum.hpp>

namespace guardiv {
namespace detail {
struct none_type {};
}  // namespace detail

/// Stands for a gradient that is not wanted.
inline constexpr detail::none_type none{};

namespace detail::inline GUARDIV_ABI {

inline constexpr const char* backward = "divide_backward";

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

/// The gradient of a denominator that all terms of an output share: -Σ a·g / b². The inputs are a,
/// g and b. A product of floats is exact in a double, and only those of doubles can leave its
/// range.
template <std::floating_point C, class Rule, element A, element G, element B>
struct denominator_gradient {
  using sums = floating_totals<floating_sum<C, double, gradient_terms>, A, G>;
  static constexpr std::int64_t bytes_per_output = sums::bytes_per_output + 2 * sizeof(double);

  struct summary {
    double products;
    C b;
  };

  struct summaries {
    const double* products;
    const C* b;

    summary operator[](std::int64_t i) const { return {products[i], b[i]}; }
  };

  Rule rule;

  summaries summarize(group& g) const {
    const site& at = g.sites[2];
    const auto* b =
        reinterpret_cast<const C*>(g.fetch(input_as<C, B>(*at.array), at, 0, 1, true, g.room).data);
    sums all(g);
    for (std::int64_t i = 0; i < g.size; ++i) all.centres()[i] = rule.keeps(b[i]) ? 1 : 0;
    return {all.run().sums, b};
  }

  [[nodiscard]] double finish(const summary& s, const elements& all) const {
    if (!rule.keeps(s.b)) return 0;
    if constexpr (sizeof(C) == 4) return 0 - s.products / (double{s.b} * s.b);
    unbounded_sum products;
    const auto add = [&](const split_exponent& x, const split_exponent& y) {
      products.add(opaque(x.fraction * y.fraction), x.exponent + y.exponent);
    };
    if (is_finite(s.products) && absolute(s.products) > 0x1p-900) {
      add(split_exponent(s.products), split_exponent(1));
    } else {
      all.for_each<A, G>([&](A a, G g) {
        add(split_exponent(convert<double>(a)), split_exponent(convert<double>(g)));
      });
    }
    const auto [b, exponent] = split_exponent(s.b);
    return 0 - __builtin_ldexp(products.fraction() / b / b, products.exponent() - 2 * exponent);
  }
};

/// The gradient of an operand that was broadcast. It waits on the heap until all inputs are read.
struct summed_gradient {
  /// `out` takes doubles. If it is not wanted, or has a place for each term, nothing is summed.
  summed_gradient(const feed& to, const dims& shape)
      : out(to),
        wanted(to.array != nullptr && element_count(to.array->shape) != element_count(shape)),
        sums(wanted ? to.array->shape : dims{0}, sizeof(double)) {
    __builtin_memset(sums.data, 0, static_cast<std::size_t>(element_count(sums.shape)) * 8);
  }

  /// The arguments of the sum of `terms`, which have the whole shape.
  template <element In>
  [[nodiscard]] arguments<In, double> sum_of(const strided& terms, const workers& threads) const {
    strided result = sums;
    while (result.shape.size() < terms.shape.size())
      static_cast<layout&>(result) = with_axis(result, 0, 1, 0);
    axis_set repeated = 0;
    for (int i = 0; i < result.shape.size(); ++i) repeated |= axis_set{result.shape[i] == 1} << i;
    return {{backward, terms, repeated, result, nullptr, threads}};
  }

  void store() const {
    if (element_count(sums.shape) == 0) return;
    feed feeds[] = {out, input_as<double, double>(sums)};
    run_job({feeds, 1, 2, kernel_for<map_kernel<conversion<double, double>>>()}, sums.shape);
  }

  feed out;
  bool wanted;
  heap_array sums;
};

/// Runs a map of either gradient, or of both, as if its inputs were read first.
inline void map_gradients(map_job& job, const dims& shape, const workers& threads) {
  const auto endangered = [&](const strided& x) {
    for (int k = 0; k < job.outputs; ++k) {
      if (job.feeds[k].array != nullptr && endangers(*job.feeds[k].array, x)) return true;
    }
    return false;
  };
  job.threads = threads;
  with_safe_inputs(job, job.outputs, endangered, [&] { run_job(job, shape); });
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
  const summed_gradient sum_a(feed_for<double, true>(to_a), shape);
  const summed_gradient sum_b(feed_for<double, true>(to_b), shape);
  const strided* const first = sum_a.out.array;
  const strided* const second = sum_b.out.array;
  if (first != nullptr && second != nullptr && may_overlap(*first, *second)) {
    fail<shape_error>(backward, "the gradients, of shapes ", x.shape, " and ", y.shape,
                      ", overlap each other");
  }
  const auto chosen = guard_for<C>(policies...);
  auto rule = bind_guard<C, D, C>(chosen);
  if (element_count(shape) == 0) return sum_a.store(), sum_b.store();
  using Rule = decltype(rule);
  using G = element_t<decltype(given_grad)>;
  using X = element_t<decltype(top)>;
  using Y = element_t<decltype(bottom)>;
  if constexpr (std::derived_from<decltype(chosen), checked>)
    check_denominators<C, D, X, Y>(backward, x, y, shape, chosen, {});
  const workers threads = workers_for(policies...);
  const numerator_gradient_map<C, Rule> over_b{rule};

  if constexpr (array_like<GradA>) {
    if (sum_a.wanted) {
      const feed leaves[] = {input_as<C, G>(g), input_as<C, Y>(y)};
      const derivation how{kernel_for<map_kernel<numerator_gradient_map<C, Rule>>>(), &over_b,
                           leaves, 2, sizeof(C)};
      const strided terms{broadcast(backward, y, shape), y.data, y.element_size, &how};
      run_reduction(floating_sum_reduction<C, double, C, presence::all>{},
                    sum_a.sum_of<C>(terms, threads));
    }
  }
  if constexpr (array_like<GradB>) {
    if (sum_b.wanted) {
      const strided terms{broadcast(backward, x, shape), x.data, x.element_size};
      run_reduction(denominator_gradient<C, Rule, X, G, Y>{rule}, sum_b.sum_of<X>(terms, threads),
                    operand<G>(g.data, g), operand<Y>(y.data, y));
    }
  }
  if (second != nullptr && !sum_b.wanted) {
    const gradient_map<C, Rule> map{rule};
    bound_map job(map, to_a, to_b, g, x, y);
    if (sum_a.wanted) job.feeds[0] = {};
    map_gradients(job, shape, threads);
  } else if (first != nullptr && !sum_a.wanted) {
    bound_map job(over_b, to_a, g, y);
    map_gradients(job, shape, threads);
  }
  sum_a.store();
  sum_b.store();
}

struct gradient_kernels {
  template <class C>
  using terms = types<map_kernel<gradient_map<C, unguarded_rule>>,
                      map_kernel<gradient_map<C, replace_rule<C>>>>;
  template <class Rule>
  using numerators = types<map_kernel<numerator_gradient_map<float, Rule>>,
                           map_kernel<numerator_gradient_map<float, Rule>, true>>;
  using list = joined<for_types<terms, float, double>,
                      for_types<numerators, unguarded_rule, replace_rule<float>>,
                      accumulator_kernels<floating_sum<float, double, gradient_terms>>>;
};

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// The gradients of `divide(a, b, guard)`: grad / b and -grad·a / b², each summed back to its
/// operand's shape. Nothing overflows on the way to a term that fits. A position that
/// took the fallback adds 0 to both, and a clamped one adds 0 to `grad_b`.
template <detail::array_or_item Grad, detail::array_or_item A, detail::array_or_item B,
          detail::gradient_output GradA, detail::gradient_output GradB, policy... Ps>
void divide_backward(const Grad& grad, const A& a, const B& b, GradA&& grad_a, GradB&& grad_b,
                     const Ps&... policies) {
  detail::backward_into(grad, a, b, grad_a, grad_b, policies...);
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
