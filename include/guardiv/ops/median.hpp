#pragma once

#include <guardiv/cpu/middles.hpp>
#include <guardiv/ops/mean.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

template <element In, element Out>
struct midpoint_map {
  using compute = double;
  using inputs = types<In, In>;
  using outputs = types<Out>;

  template <class V>
  GUARDIV_LOOP_INLINE V operator()(const V& a, const V& b) const {
    const V sum = a + b, by(0.5);
    if constexpr (!std::same_as<In, double>) return sum * by;
    return select(unbounded_lanes(sum), opaque(a * by) + opaque(b * by), sum * by);
  }
};

template <element In, element Out, presence P, class Finish, class Rounding>
struct median_job {
  Finish divide;
  Rounding rounding;

  void run(const group& g) const {
    // Of an odd count, the lower middles are the results.
    const bool are_results = std::same_as<T, Out> && !drops_some(P) && g.count % 2 != 0 &&
                             divide.keeps(static_cast<double>(g.count));
    std::byte* const lows =
        are_results && g.out().at.row == sizeof(Out) ? g.out().at.data : nullptr;
    middle_search<In, P>::for_each_part(g, lows, [&](const middles<T>& found, scratch room) {
      g.refused != nullptr ? try_counts(g, found) : store_results(g, found, room);
    });
  }

 private:
  using T = ranked_t<In>;
  /// Whether a result is the midpoint of two doubles, as it is stored.
  static constexpr bool in_doubles = floating<In> || divides_doubles<In, Out, Rounding>;

  void try_counts(const group& g, const middles<T>& found) const {
    for (std::int64_t r = 0; r < found.rows; ++r) {
      if (divide.refuses(found.count_of(r))) g.refuse(g.number_of(found.top + r));
    }
  }

  void store_results(const group& g, const middles<T>& found, scratch room) const {
    const plane out{g.out().at.at(found.top), 0, g.out().at.row};
    if (found.low.data == out.data) return;  // The search has stored them.
    if constexpr (in_doubles) {
      const source to{out, &written_as<stored_as<Out, double>, Out>};
      const source from[] = {{found.low, &read_as<T>}, {found.high, &read_as<T>}};
      const midpoint_map<T, stored_as<Out, double>> midpoint;
      walker(recipe_of(midpoint), &to, from, 1, found.rows, traffic::cached, room).run();
      if (found.counts == nullptr && divide.keeps(found.count_of(0))) return;
    }
    for (std::int64_t r = 0; r < found.rows; ++r) {
      const double n = found.count_of(r);
      if (!in_doubles || !divide.keeps(n))
        write(out.at(0, r),
              result_of(read<T>(found.low.at(0, r)), read<T>(found.high.at(0, r)), n));
    }
  }

  /// For a row that is guarded, or whose midpoint is not that of doubles.
  [[nodiscard]] Out result_of(T low, T high, double n) const {
    if constexpr (!in_doubles) {
      if (divide.keeps(n))
        return exact_integer(int128{low} + high)
            .template mean<Out>("median", 2, rounding)
            .or_throw();
    }
    const double mean = midpoint_map<T, double>{}(convert<double>(low), convert<double>(high));
    return divide.guarded(n == 0 ? 0 : mean, n, n);
  }
};

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// Takes the arguments of `mean`, but for how it adds. Of an even count it gives the midpoint of
/// the middle two, which does not overflow. NaN propagates.
template <detail::array_or_formula X, class... Args>
auto median(const X& x, Args&&... args) {
  using namespace detail;
  auto call =
      reduction_call<statistic_t<given_t<X, Args...>>, kind::guard, kind::rounding, kind::missing>(
          "median", x, args...);
  using In = typename decltype(call)::input;
  using Out = typename decltype(call)::output;
  static_assert((integer<In> && integer<Out>) || !has<kind::rounding, Args...>,
                "guardiv: a median takes a rounding only from integers into an integer out.");
  auto g = guard_of_mean<In, Out>(args...);
  using Finish = finish_by_count<Out, decltype(g)>;
  const Finish divide(g);
  call.check_count(divide);
  auto rounding = pick<kind::rounding>(rounding::nearest, args...);
  constexpr presence p = presence_for<In, Args...>;
  call.template visit_result<drops_some(p) && Finish::checks>(
      median_job<In, Out, p, Finish, decltype(rounding)>{divide, rounding});
  return call.result();
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
