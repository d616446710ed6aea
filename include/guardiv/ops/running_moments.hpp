#pragma once

#include <guardiv/math/moving.hpp>
#include <guardiv/ops/mean.hpp>
#include <guardiv/ops/variance.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

/// Leaves the spread of its one output in `result`.
template <element In, std::floating_point C, presence P>
struct spread_program : program {
  using inputs = types<In>;
  scaled_spread<true>* result;

  template <class Rows>
  void operator()(Rows rows) const {
    const auto s = spread_of<In, C, P>(rows);
    const auto note = [&](double count, double centre, double d, double squares, double scale) {
      using part = scaled_spread<true>::part;
      part found{count, centre, part::whole(d), part::whole(squares)};
      if constexpr (long_integer<In>) {
        const auto whole = bit_cast<In>(centre);
        found.centre = static_cast<double>(whole);
        found = found.moved_by(
            part::whole(static_cast<double>(whole - static_cast<int128>(found.centre))),
            found.centre);
      }
      for (int k = 0; k < 3; ++k) {
        const int by = scaled_spread<true>::exponents[k] + 1 - split_exponent(scale).exponent;
        result->parts[k] = {count, __builtin_ldexp(found.centre, by),
                            part::whole(__builtin_ldexp(found.deviations.value(), by)),
                            part::whole(__builtin_ldexp(found.squares.value(), 2 * by))};
      }
      return 0;
    };
    rows.template store<double, singly>(note, s.count, s.centre, s.deviations, s.squares, s.scale);
  }
};

}  // namespace detail::inline GUARDIV_ABI

/// The count, mean and variance of numbers that come in batches. It is trivially copyable, and no
/// error grows with the number of batches.
template <element T>
class running_moments {
 public:
  using result_type = std::conditional_t<detail::floating<T>, detail::compute_t<T>, double>;

  GUARDIV_HOST_INLINE running_moments() = default;

  /// Takes in an array or a formula, under `where`, `skip_nan` and threads.
  template <detail::array_or_formula X, policy... Ps>
  GUARDIV_TAGGED void add(const X& x, const Ps&... policies) {
    using namespace detail;
    accepts<kind::missing, kind::mask, kind::execution>::check<Ps...>();
    static_assert(!on_device<Ps...>, "guardiv: this function does not run under gd::on_gpu.");
    static_assert(!has_vectors<X>, "guardiv: for small vectors, pass their gd::components.");
    auto call = reduction_call<double, kind::missing>("running_moments::add", x, policies...);
    using In = typename decltype(call)::input;
    using C = accumulation_t<In, result_type>;
    scaled_spread<true> batch{};
    call.run(spread_program<read_t<In, C>, C, presence_for<In, Ps...>>{{}, &batch});
    if constexpr (floating<In>) {
      if (!is_finite(batch.parts[1].squares.sum)) unbounded_ += guardiv::mean(x, policies...);
    }
    sums_ = sums_ + batch;
  }

  GUARDIV_TAGGED void add(T x) {
    if constexpr (detail::long_integer<T>) {
      add(view<const T>(&x, {1}));
    } else {
      const double number = detail::convert<double>(x);
      sums_ = sums_.with(number, 1), unbounded_ += detail::is_finite(number) ? 0 : number;
    }
  }

  GUARDIV_TAGGED void merge(const running_moments& other) {
    sums_ = sums_ + other.sums_, unbounded_ += other.unbounded_;
  }

  [[nodiscard]] GUARDIV_HOST_INLINE std::int64_t count() const {
    return static_cast<std::int64_t>(sums_.parts[0].count);
  }

  /// That of nothing is 0 / 0 under the guard.
  template <policy... Ps>
  [[nodiscard]] GUARDIV_TAGGED result_type mean(const Ps&... policies) const {
    using namespace detail;
    accepts<kind::guard>::check<Ps...>();
    const auto g = guard_for<result_type>(policies...);
    const finish_by_count<result_type, std::remove_const_t<decltype(g)>> divide(g);
    const int k = sums_.best();
    const auto& s = sums_.parts[k];
    divide.check("running_moments::mean", s.count);
    const double mean = is_finite(unbounded_) ? s.mean() / sums_.scales[k] : unbounded_;
    return divide.keeps(s.count) ? convert<result_type>(mean)
                                 : divide.guarded(s.count == 0 ? 0 : mean, s.count, s.count);
  }

  /// It takes a guard and a `gd::ddof`.
  template <policy... Ps>
  [[nodiscard]] GUARDIV_TAGGED result_type variance(const Ps&... policies) const {
    using namespace detail;
    accepts<kind::guard, kind::freedom>::check<Ps...>();
    auto g = guard_for<result_type>(policies...);
    using Finish = guarded_finish<result_type, double, decltype(g)>;
    const window_variance<double, true, Finish, true, false> of{
        Finish(g), pick<kind::freedom>(ddof{0}, policies...).value()};
    of.divide.check("running_moments::variance", freedom(sums_.parts[0].count, of.lost));
    return convert<result_type>(of(sums_, sums_.parts[0].count));
  }

 private:
  detail::scaled_spread<true> sums_{};
  /// The sum of the infinities and NaN, which leave no deviation to go by.
  double unbounded_ = 0;
};

}  // namespace guardiv
