#pragma once

#include <guardiv/ops/extrema.hpp>
#include <guardiv/ops/mean.hpp>
#include <guardiv/ops/norm.hpp>
#include <guardiv/ops/softmax.hpp>
#include <guardiv/ops/variance.hpp>

// Totals in formulas. Each names the program of the function of its name.

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

enum class row_total { sum, mean, amin, amax, norm, variance, stddev, logsumexp };

/// Stands for a call where a program is chosen. A total is never `checked`.
template <element In, element Out>
struct total_call {
  using input = In;
  using output = Out;

  template <class Finish>
  static void check_count(const Finish& /*divide*/, double /*lost*/ = 0) {}
};

template <class P>
concept floating_default = policy_of<P, kind::empty> && floating<decltype(P::value)>;

/// The operation of a node whose operands are the elements and any mask. Unless it is `OfArray`,
/// the elements are a formula.
template <row_total Which, bool OfArray, class... Ps>
struct total_operation {
  static constexpr bool is_total = true;
  static constexpr bool is_wide = (std::same_as<decltype(asked_type<Ps>()), double> || ...);
  static constexpr bool is_extremum = Which == row_total::amin || Which == row_total::amax;
  static constexpr bool needs_elements = is_extremum && !has<kind::empty, Ps...>;
  /// Whether it stays an integer of an array of `T`. Only 64 bits have room for any default.
  template <class T>
  static constexpr bool picks = integer<T> && (is_extremum && OfArray) &&
                                (needs_elements ||
                                 (long_integer<T> && !(floating_default<Ps> || ...)));
  bundle<Ps...> policies;

  /// `First` is the type of its first array.
  template <element First, std::floating_point C>
  [[nodiscard]] auto program_for() const {
    return unpack(policies, chooser<std::conditional_t<OfArray, First, C>, C>{});
  }

 private:
  template <element In, std::floating_point C>
  struct chooser {
    auto operator()(const Ps&... given) const {
      constexpr total_call<In, C> call;
      if constexpr (Which == row_total::sum) {
        accepts<kind::accumulation, kind::missing, kind::mask>::check<Ps...>();
        return sum_for<In, C, Ps...>();
      } else if constexpr (Which == row_total::mean) {
        accepts<kind::guard, kind::accumulation, kind::missing, kind::mask>::check<Ps...>();
        return mean_for<C, In>(call, given...);
      } else if constexpr (is_extremum) {
        accepts<kind::empty, kind::missing, kind::mask>::check<Ps...>();
        constexpr seek sought = Which == row_total::amin ? seek::least : seek::greatest;
        using Out = std::conditional_t<picks<In> && long_integer<In>, In, C>;
        return extremum_for<sought, In, Out>("row", given...);
      } else if constexpr (Which == row_total::norm) {
        accepts<kind::total, kind::accumulation, kind::missing, kind::mask>::check<Ps...>();
        return norm_for<In, C, Ps...>();
      } else if constexpr (Which == row_total::logsumexp) {
        accepts<kind::mask>::check<Ps...>();
        return logsumexp_for<In, C, Ps...>();
      } else {
        accepts<kind::guard, kind::freedom, kind::accumulation, kind::missing,
                kind::mask>::check<Ps...>();
        return variance_for<Which == row_total::stddev>(call, given...);
      }
    }
  };
};

/// A mask is an operand of the node, and only its kind stays among the policies.
template <policy P>
auto without_operand(const P& p) {
  if constexpr (policy_of<P, kind::mask>) return no_mask_policy;
  if constexpr (!policy_of<P, kind::mask>) return p;
}

template <row_total Which, class X, policy... Ps>
auto total_of(const std::remove_reference_t<X>& x, const Ps&... policies) {
  require_no_conditions<X>();
  if constexpr (Which == row_total::sum || Which == row_total::mean)
    refuse_accumulation_of_integers<X, Ps...>();
  static_assert(!(std::derived_from<Ps, checked> || ...),
                "guardiv: a formula cannot check all denominators first, so give it a guard other "
                "than checked.");
  const total_operation<Which, array_like<X> || lazy_long_array<X>,
                        decltype(without_operand(policies))...>
      operation{bundled(without_operand(policies)...)};
  if constexpr (has<kind::mask, Ps...>) {
    return combine<false>(operation, as_expression<X>(x), lazy(mask_among(policies...)));
  } else {
    return combine<false>(operation, as_expression<X>(x));
  }
}

}  // namespace detail::inline GUARDIV_ABI

/// Each is a formula: the function of that name, with these policies, along the axes of the call
/// that reads it.
namespace row::inline GUARDIV_ABI {

#define GUARDIV_TOTAL(name)                                              \
  template <detail::array_or_formula X, policy... Ps>                    \
  [[nodiscard]] auto name(X&& x, const Ps&... policies) {                \
    return detail::total_of<detail::row_total::name, X>(x, policies...); \
  }

GUARDIV_TOTAL(sum)
GUARDIV_TOTAL(mean)
GUARDIV_TOTAL(amin)
GUARDIV_TOTAL(amax)
GUARDIV_TOTAL(norm)
GUARDIV_TOTAL(variance)
GUARDIV_TOTAL(stddev)
GUARDIV_TOTAL(logsumexp)

#undef GUARDIV_TOTAL

}  // namespace row::inline GUARDIV_ABI
}  // namespace guardiv
