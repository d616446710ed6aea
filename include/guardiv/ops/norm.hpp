#pragma once

#include <guardiv/kernel/extrema.hpp>
#include <guardiv/ops/sum.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

/// The scales under which squares of `C` stay in range.
template <std::floating_point C>
struct square_range {
  static constexpr int up = (format_t<C>::bias + 1) * 3 / 4;
  /// Doubles have no wider type for their totals, so they need room for the count too.
  static constexpr int down = sizeof(C) == 4 ? -68 : -550;
  /// A sum of squares below this may have lost some to underflow.
  static constexpr double tiny = power_of_two<double>(-up);

  /// Whether squares of `In` can leave the range of `C`.
  template <element In>
  static constexpr bool binds =
      floating<In> && !std::same_as<In, half> && sizeof(compute_t<In>) == sizeof(C);
};

/// The total that a `gd::by` names, for each output of a batch: `sums()[i] / scale(i)`.
template <element In, std::floating_point C, total_kind Kind, bool SkipNan>
class norms : public floating_totals<
                  In, C,
                  std::conditional_t<Kind == total_kind::sum, value_terms<SkipNan>,
                                     power_terms<Kind == total_kind::l2 ? 2 : 1, SkipNan>>> {
 public:
  explicit norms(const output_batch& batch) : norms::floating_totals(batch) {
    if constexpr (Kind == total_kind::l2) {
      using range = square_range<C>;
      double* squares = this->sums();
      this->run();
      if constexpr (range::template binds<In>) {
        this->template try_again<range::up>(
            [=](std::int64_t i) { return squares[i] < range::tiny; });
        this->template try_again<range::down>(
            [=](std::int64_t i) { return squares[i] > limits<double>::max(); });
      }
      const plane row = dense(squares, batch.size(), sizeof(double));
      kernel_for<root_kernel>()({1, batch.size(), {row, row}});
    } else {
      this->run_without_overflow();
    }
  }
};

template <element In, std::floating_point C, bool SkipNan>
class norms<In, C, total_kind::max, SkipNan> {
  using keys = ranking<C, seek::greatest_magnitude, SkipNan>;

 public:
  static constexpr std::int64_t state_size = 16;

  explicit norms(const output_batch& batch) {
    reducer r = reducer_for<extremum<keys>>();
    r.convert = converter<C, In>();
    const state_table table(r);
    batch.reduce(r, table);
    for (std::int64_t i = 0; i < batch.size(); ++i) {
      const auto key = table.field<typename keys::type>(0)[i];
      const bool none = batch.count() == 0 || (SkipNan && keys::is_nan_key(key));
      largest_[i] = none ? 0 : keys::value(key);
    }
  }

  [[nodiscard]] double* sums() const { return largest_; }
  static double scale(std::int64_t /*output*/) { return 1; }
  static bool rescaled() { return false; }

 private:
  mutable double largest_[state_table::capacity(state_size)];
};

/// The plain sum of 64-bit integers may cancel, so it is rounded only once it is whole.
template <long_integer In>
class norms<In, double, total_kind::sum, false> {
 public:
  static constexpr std::int64_t state_size = state_size_of<integer_sum<In>>;

  explicit norms(const output_batch& batch) {
    const reducer r = reducer_for<integer_sum<In>>();
    const state_table table(r);
    batch.reduce(r, table);
    for (std::int64_t i = 0; i < batch.size(); ++i)
      sums_[i] = exact_integer(integer_sum<In>::value(table.states(), i)).template over<double>(1);
  }

  [[nodiscard]] double* sums() const { return sums_; }
  static double scale(std::int64_t /*output*/) { return 1; }
  static bool rescaled() { return false; }

 private:
  mutable double sums_[state_table::capacity(state_size)];
};

template <element In, element Out, policy... Ps>
using norms_for =
    norms<In, accumulation_t<In, Out, Ps...>,
          decltype(pick<kind::total>(by::l2, std::declval<Ps>()...))::which, skips_nan<In, Ps...>>;

template <class Norms, element Out>
struct norm_finisher {
  static constexpr std::int64_t state_size = Norms::state_size;

  void operator()(const output_batch& batch) const { store_scaled<Out>(batch, Norms(batch), 1); }
};

struct norm_family {
  static constexpr const char* name = "norm";

  template <element In, class...>
  using result = statistic_t<In>;

  template <element In, element Out, policy... Ps>
  static auto bind(std::int64_t /*count*/, const Ps&... /*policies*/) {
    reduction_accepts<kind::total, kind::accumulation, kind::missing>::check<Ps...>();
    return norm_finisher<norms_for<In, Out, Ps...>, Out>{};
  }
};

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// Takes the arguments of `sum`, and a `gd::by`, which is `l2` unless given. An l1 or l2 norm is
/// within ½ ulp + 8·u of itself, for huge and tiny elements too. That of no elements is 0.
template <array_like X, class... Args>
auto norm(const X& x, Args&&... args) {
  return detail::call_reduction(detail::norm_family{}, x, args...);
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
