#pragma once

#include <guardiv/kernel/standardize.hpp>
#include <guardiv/ops/divide.hpp>
#include <guardiv/ops/variance.hpp>

// A reduction whose finish divides the elements themselves, while its batch is still in the cache.

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

/// What the elements of one output are to become: (x - centre - offset / scale) / (divisor /
/// scale).
struct normalization {
  double divisor;
  double scale;
  double centre = 0;
  double offset = 0;
};

template <class Norms>
struct by_norm : Norms {
  static constexpr bool centred = false;
  by_norm(const output_batch& batch, double /*lost*/) : Norms(batch) {}
  [[nodiscard]] normalization at(std::int64_t i) const { return {this->sums()[i], this->scale(i)}; }
};

template <class Spread>
struct by_deviation : Spread {
  static constexpr bool centred = true;
  by_deviation(const output_batch& batch, double lost) : Spread(batch), lost_(lost) {}

  /// Too few elements have no deviation, which the guard then catches.
  [[nodiscard]] normalization at(std::int64_t i) const {
    const double n = this->freedom(i, lost_);
    return {n == 0 ? 0 : square_root(this->squares(i) / n), this->scale(i), this->centre(i),
            this->offset(i)};
  }

 private:
  double lost_;
};

template <class Measure, element In, element Out, std::floating_point C, guard_policy G,
          bool SkipNan>
class normalizer {
  using GuardRule = decltype(bind_guard<C, C, Out>(std::declval<G>()));
  using Rule = std::conditional_t<SkipNan, nan_keeping_rule<GuardRule>, GuardRule>;
  using Bits = centring_t<In>;

 public:
  static constexpr std::int64_t state_size = greater<std::int64_t>(Measure::state_size, 16);
  static constexpr bool needs_trial = std::derived_from<G, checked>;
  static void refuse(const char* function, std::int64_t output) {
    refuse_division(function, output, false);
  }

  normalizer(const G& g, double lost)
      : guard_(g), divider_{{Rule{bind_guard<C, C, Out>(g)}, {}}}, lost_(lost) {}

  void operator()(const output_batch& batch) const {
    const Measure measure(batch, lost_);
    constexpr std::int64_t most = state_table::capacity(state_size);
    C columns[Measure::centred ? 3 : 1][most];
    C* divisors = columns[0];
    bool ordinary[most];
    for (std::int64_t i = 0; i < batch.size(); ++i) {
      const normalization n = measure.at(i);
      C& d = divisors[i] = static_cast<C>(n.scale == 1 ? n.divisor : n.divisor / n.scale);
      if (d == 0 && n.divisor != 0) d = flip_sign(limits<C>::denorm_min(), d);
      // A divisor that `C` holds badly or not at all, or deviations that it may not, take a slower
      // way.
      bool held = absolute(d) >= limits<C>::min() && is_finite(d);
      if constexpr (Measure::centred) {
        held = held && n.scale == 1 && n.divisor < limits<C>::max() / 0x1p33;
        columns[1][i] = opaque(static_cast<C>(n.centre));
        const double missed = long_integer<In> ? 0 : n.centre - columns[1][i];
        columns[2][i] = static_cast<C>(missed + n.offset / n.scale);
        // Only an element that is NaN itself is to be kept as one.
        if (SkipNan && is_nan(d)) columns[1][i] = columns[2][i] = 0;
      }
      ordinary[i] = held || long_integer<In> || !is_finite(n.divisor) || n.divisor == 0 ||
                    !divider_.divide.rule.keeps(d);
    }
    if constexpr (needs_trial) {
      const C epsilon = bind_epsilon<C, C>(guard_);
      if (batch.on_trial([&](std::int64_t i) { return !exceeds(divisors[i], epsilon); })) return;
    }
    for (std::int64_t first = 0, end = 0; first < batch.size(); first = end + 1) {
      for (end = first; end < batch.size() && ordinary[end];) ++end;
      if (end > first) divide_slab(batch.part(first, end - first), divisors + first, most);
      if (end < batch.size()) divide_scaled(batch, end, measure.at(end));
    }
  }

 private:
  /// `columns` has the divisors, and `pitch` further on each the centres and the offsets.
  void divide_slab(const output_batch& batch, C* columns, std::int64_t pitch) const {
    layout out_where;
    layout in_where;
    const strided out = batch.slab(reduction_plan::output, out_where);
    const strided in = batch.slab(reduction_plan::values, in_where);
    layout per_output{reduced_shape(in.shape(), ~axis_set{1}, true), in.shape()};
    per_output.strides[0] = 1;
    const auto column = [&](int k) {
      return strided{as_bytes(columns + k * pitch), &per_output, sizeof(C)};
    };
    elementwise_job job = job_for(out, in, column);
    const strided& whole_out = batch.run().arrays.out;
    const std::int64_t bytes = element_count(whole_out.shape()) * whole_out.element_size;
    job.memory = traffic_for(bytes, in.data == out.data ? 0 : bytes);
    job.threads = batch.run().threads;
    run_elementwise(job, in.shape());
  }

  template <class Column>
  elementwise_job job_for(const strided& out, const strided& in, const Column& column) const {
    if constexpr (Measure::centred) {
      elementwise_job job(kernel_for<standardize_kernel<C, Rule, Bits>>(), &standardizer_,
                          output_as<C, Out>(out), input_as<C, centred_t<In>>(in),
                          input_as<C, C>(column(1)), input_as<C, C>(column(2)),
                          input_as<C, C>(column(0)));
      job.by_rows = kernel_for<standardize_rows_kernel<C, Rule, Bits>>();
      return job;
    } else {
      return division_job<Out, In, C, false>(out, in, column(0), divider_);
    }
  }

  GUARDIV_NOINLINE static void divide_scaled(const output_batch& batch, std::int64_t i,
                                             const normalization& n) {
    batch.for_each_run(i, [&](const plane& out, const plane& in, const plane&,
                              std::int64_t length) {
      for (std::int64_t j = 0; j < length; ++j) {
        const double x = opaque(convert<double>(read<In>(in.at(0, j))) * n.scale);
        write(out.at(0, j), convert<Out>((x - opaque(n.centre * n.scale) - n.offset) / n.divisor));
      }
    });
  }

  G guard_;
  divider<C, Rule, true_quotient> divider_;
  standardizer<C, Rule, Bits> standardizer_{divider_.divide.rule};
  double lost_;
};

template <bool Standardize, class X, class Out, policy... Ps>
void normalize_into(const X& x, axis_set set, Out& out, const Ps&... policies) {
  require_like_items<const X, Out>();
  const char* function = Standardize ? "standardize" : "normalize";
  accepts<kind::guard, kind::execution, kind::accumulation, kind::missing,
          std::conditional_t<Standardize, kind::freedom, kind::total>>::template check<Ps...>();
  const argument_for<const X> values(x);
  const argument_for<Out> result(out);
  using In = typename decltype(values)::type;
  using Result = typename decltype(result)::type;
  static_assert(floating<Result>, "guardiv: normalized values need a floating out.");
  using Measure = std::conditional_t<Standardize, by_deviation<spread_for<In, Result, Ps...>>,
                                     by_norm<norms_for<In, Result, Ps...>>>;
  auto g = pick<kind::guard>(zero_guard{}, policies...);
  const normalizer<Measure, In, Result, compute_t<In, Result>, decltype(g), skips_nan<In, Ps...>>
      finisher(g, pick<kind::freedom>(ddof{0}, policies...).value());
  check_output(function, result.where(), values.shape());
  if (element_count(values.shape()) == 0) return;
  reduction_arrays arrays{result.array(), input_as<In, In>(values.array())};
  scratch_array copy;
  copy.protect(arrays.values, arrays.out);
  run_reduction(task_for(function, finisher, policies...), arrays, set);
}

template <bool Standardize>
struct normalize_call {
  static constexpr const char* name = Standardize ? "standardize" : "normalize";

  template <class X, policy... Ps>
  auto operator()(const X& x, const Ps&... policies) const {
    return to_tensor(x, all_item_axes(x), policies...);
  }

  template <class X, policy... Ps>
  auto operator()(const X& x, const axes& list, const Ps&... policies) const {
    return to_tensor(x, item_axes(name, x, list), policies...);
  }

  template <class X, array_like Out, policy... Ps>
  void operator()(const X& x, const axes& list, Out&& out, const Ps&... policies) const {
    normalize_into<Standardize>(x, item_axes(name, x, list), out, policies...);
  }

  template <class X, policy... Ps>
  static auto to_tensor(const X& x, axis_set set, const Ps&... policies) {
    require_numbers<const X>();
    using In = number_t<const X>;
    using Item = item_of<std::conditional_t<floating<In>, In, compute_t<In>>, item_t<const X>>;
    tensor<Item> result(for_overwrite{name}, borrow_view(x).shape());
    normalize_into<Standardize>(x, set, result, policies...);
    return result;
  }
};

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// `normalize(x, axes, [out,] policies...)` divides x by its `norm` along those axes, or all if
/// none are given. Unless a guard is given, zeros stay zeros and a NaN propagates. The norm itself
/// need not fit any type.
template <array_like X, class... Args>
auto normalize(const X& x, Args&&... args) {
  return detail::call_spelled(detail::normalize_call<false>{}, x, args...);
}

/// Likewise divides x - mean by the standard deviation.
template <array_like X, class... Args>
auto standardize(const X& x, Args&&... args) {
  return detail::call_spelled(detail::normalize_call<true>{}, x, args...);
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
