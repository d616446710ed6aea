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
};

struct root_map {
  using compute = double;
  using inputs = types<double>;
  using outputs = types<double>;

  template <class V>
  GUARDIV_HOST_INLINE V operator()(const V& x) const {
    return square_root(x);
  }
};

/// The total that a `gd::by` names, with blocks added in `C`.
template <element In, element Out, std::floating_point C, total_kind Kind, bool SkipNan>
struct norm_reduction {
  using terms = std::conditional_t<Kind == total_kind::sum, value_terms<SkipNan>,
                                   power_terms<Kind == total_kind::l2 ? 2 : 1, SkipNan>>;
  using sums = totals_of<In, C, terms>;
  /// The plain sum of 64-bit integers may cancel, so it is rounded only once it is whole.
  static constexpr bool exact = long_integer<In> && Kind == total_kind::sum;
  static constexpr std::int64_t bytes_per_output =
      exact || Kind == total_kind::max ? 24 : sums::bytes_per_output;

  static totals summarize(group& g) {
    if constexpr (Kind == total_kind::max) {
      using keys = ranking<C, seek::greatest_magnitude, SkipNan>;
      return as_totals(g, g.accumulate<In>(extremum<keys>{}), [&](const auto& s) {
        return g.count() == 0 || (SkipNan && keys::is_nan_key(s[0])) ? 0 : keys::value(s[0]);
      });
    } else if constexpr (exact) {
      return as_totals(g, g.accumulate<In>(integer_sum<In>{}), [](const auto& s) {
        return exact_integer(integer_sum<In>::value(s)).template over<double>(1);
      });
    } else if constexpr (Kind == total_kind::l2) {
      using range = square_range<C>;
      sums all(g);
      double* squares = all.run().sums;
      if constexpr (sums::can_overflow) {
        all.template try_again<range::up>([=](std::int64_t i) { return squares[i] < range::tiny; });
        all.template try_again<range::down>(
            [=](std::int64_t i) { return squares[i] > limits<double>::max(); });
      }
      run_flat(root_map{}, g.size, squares, squares);
      return all;
    } else {
      return sums(g).run_without_overflow();
    }
  }

  static double finish(const scaled_sums& s, const elements& /*all*/) { return s.sum / s.scale; }

  static bool finish_all(const totals& all, const group& g) {
    all.store<Out>(g, 1);
    return true;
  }

 private:
  template <class Table, class Value>
  static totals as_totals(group& g, const Table& table, const Value& value) {
    auto* values = g.room.take<double>(g.size);
    for (std::int64_t i = 0; i < g.size; ++i) values[i] = value(table[i]);
    return {values};
  }
};

template <element In, element Out, class... Args>
auto norm_for(const arguments<In, Out>& /*call*/, const Args&... args) {
  return norm_reduction<In, Out, accumulation_t<In, Out, Args...>,
                        decltype(pick<kind::total>(by::l2, args...))::which,
                        skips_nan<In, Args...>>{};
}

struct norm_kernels {
  template <class C>
  using all = accumulator_kernels<floating_sum<C, C, power_terms<1, false>>,
                                  floating_sum<C, C, power_terms<2, false>>,
                                  extremum<ranking<C, seek::greatest_magnitude, false>>>;

  using list = joined<for_types<all, float, double>, types<map_kernel<root_map>>>;
};

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// Takes the arguments of `sum`, and a `gd::by`, which is `l2` unless given. An l1 or l2 norm is
/// within ½ ulp + 8·u of itself, for huge and tiny elements too. That of no elements is 0.
template <array_like X, class... Args>
auto norm(const X& x, Args&&... args) {
  using namespace detail;
  auto call =
      reduction_call<statistic_t<given_t<X>>, kind::total, kind::accumulation, kind::missing>(
          "norm", x, args...);
  run_reduction(norm_for(call, args...), call);
  return call.result();
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
