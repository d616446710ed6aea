#pragma once

#include <guardiv/math/gradient.hpp>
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

/// The gradient of an operand that was broadcast. It waits on the heap until all inputs are read.
struct summed_gradient {
  /// `to` takes doubles. If it is not wanted, or has a place for each term, nothing is summed.
  summed_gradient(const source& to, const dims& shape)
      : out(to),
        wanted(to.array != nullptr && element_count(to.array->shape) != element_count(shape)),
        sums(wanted ? to.array->shape : dims{0}, sizeof(double)) {
    __builtin_memset(sums.data, 0, static_cast<std::size_t>(element_count(sums.shape)) * 8);
  }

  /// Runs a program of `inputs` arrays, of which the first has the whole shape. After them is room
  /// for the output.
  template <class Program, int Size>
  void add(const Program& p, source (&arrays)[Size], int inputs, const workers& threads) const {
    strided result = sums;
    while (result.shape.size() < arrays->array->shape.size())
      static_cast<layout&>(result) = with_axis(result, 0, 1, 0);
    axis_set repeated = 0;
    for (int i = 0; i < result.shape.size(); ++i) repeated |= axis_set{result.shape[i] == 1} << i;
    arrays[inputs] = source_of(result, read_as<double>);
    // The sums are on the heap anyway, and the frames around this are large.
    scratch_link heap;
    run_checked(job(backward, {arrays, inputs, 1, Size - 1}, repeated, result_axes::kept, threads,
                    &p, &run_program<Program>),
                scratch(heap), 0);
  }

  void store() const {
    if (element_count(sums.shape) == 0) return;
    source arrays[] = {out, source_of(sums, read_as<double>)};
    run_job({recipe_of(conversion<double, double>{}), arrays}, sums.shape);
  }

  source out;
  bool wanted;
  heap_array sums;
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
  const auto g = operand_of(given_grad, vectors);
  const auto x = operand_of(top, vectors);
  const auto y = operand_of(bottom, vectors);
  const dims shape = broadcast_shapes(backward, x.shape, y.shape);
  broadcast(backward, g, shape);
  const auto to_a = gradient_operand(grad_a, x.shape, vectors);
  const auto to_b = gradient_operand(grad_b, y.shape, vectors);
  const summed_gradient sum_a(source_as<double, true>(to_a), shape);
  const summed_gradient sum_b(source_as<double, true>(to_b), shape);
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

  const bool maps_a = first != nullptr && !sum_a.wanted;
  if constexpr (array_like<GradA>) {
    if (sum_a.wanted) {
      const strided whole(broadcast(backward, y, shape), y.data, y.element_size);
      const recipe terms = recipe_of(over_b);
      source arrays[] = {{{}, &read_as<C>, &whole, &terms, arrays + 2},
                         {},
                         source_of(g, read_as<C, G>),
                         source_of(y, read_as<per_row<C>, Y>),
                         {}};
      sum_a.add(sum_program<C, C, presence::all, double>{}, arrays, 1, threads);
    }
  }
  if constexpr (array_like<GradB>) {
    if (sum_b.wanted) {
      const strided whole(broadcast(backward, x, shape), x.data, x.element_size);
      source arrays[] = {source_of(whole, read_as<C, X>),
                         source_of(g, read_as<C, G>),
                         source_of(y, read_as<C, Y>),
                         {},
                         {}};
      sum_b.add(denominator_gradient_program<C, Rule>{{}, rule}, arrays, 3, threads);
    } else if (maps_a) {
      return run_map(gradient_map<C, Rule>{rule}, threads, shape, to_a, to_b, g, x, y);
    } else {
      run_map(gradient_map<C, Rule>{rule}, threads, shape, no_operand{}, to_b, g, x, y);
    }
  }
  if (maps_a) run_map(over_b, threads, shape, to_a, g, y);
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
                      fold_kernels_of<floating_sum<float, double, gradient_terms>>>;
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
