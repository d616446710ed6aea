#pragma once

// Reductions and row operations under a random mask, against a plain loop over what is present.

#include <guardiv/array/formula.hpp>

#include "support/reduction.hpp"

namespace test {

/// A reduction with a mask that broadcasts. Floats that are absent are NaN.
template <class In>
struct masked_case : reduction_case {
  masked_case(generator& random, const std::function<In(generator&)>& make, bool masked)
      : reduction_case(random),
        x(shape, random, [&] { return make(random); }),
        mask(random.broadcastable(shape), random,
             [&, odds = static_cast<int>(random.between(1, 4))] {
               return !masked || !random.one_in(odds);
             }) {
    if constexpr (!std::is_integral_v<In>) {
      for_each_index(shape, [&](const gd::dims& i) {
        if (!at(mask.view, i)) at(x.view, i) = gd::limits<In>::quiet_nan();
      });
    }
  }

  /// The elements of one output that are present.
  [[nodiscard]] std::vector<real> present(const gd::dims& index) const {
    std::vector<real> result;
    for (const gd::dims& i : members(index)) {
      if (at(mask.view, i)) result.push_back(value(at(x.view, i)));
    }
    return result;
  }

  scattered<In> x;
  scattered<bool> mask;
};

template <class Out>
void require_expected(const scattered<Out>& out,
                      const std::function<expectation(const gd::dims&)>& expect) {
  expectation e{};
  const auto is_exact = [&] { return e.bound < 0 || !std::isfinite(nearest<Out>(e.value)); };
  require_elements(
      out,
      [&](const gd::dims& i) {
        e = expect(i);
        return is_exact() ? nearest<Out>(e.value) : e.value;
      },
      [&](const gd::dims&) {
        return is_exact() ? -1 : e.bound + ulp<Out>(std::fabs(e.value) + e.bound) / 2;
      });
}

/// Holds `call(x, axes, out, where)` to `reference` of each output's present elements.
template <class In, class Out, class Call>
void require_masked(const std::function<In(generator&)>& make, const reference_function& reference,
                    const Call& call) {
  generator random(sizeof(In));
  for (int trial = 0; trial < 150; ++trial) {
    const masked_case<In> c(random, make, trial % 4 != 0);
    const scattered<Out> out(c.out_shape, random);
    CAPTURE(trial, c.shape, c.x.view.strides(), c.axes, c.mask.view.shape());
    call(c.x.view, gd::axes{c.axes}, out.view, gd::where(c.mask.view));
    require_expected(out, [&](const gd::dims& i) { return reference(c.present(i)); });
  }
}

/// Given the present elements of a row, says what each of them is to become.
using row_reference = std::function<std::function<expectation(real)>(const std::vector<real>&)>;

/// What `reference` expects of each element. One that is masked is to be `absent`.
template <class In>
gd::tensor<expectation> expected_rows(const masked_case<In>& c, const row_reference& reference,
                                      real absent) {
  gd::tensor<expectation> expected(c.shape);
  for_each_index(c.out_shape, [&](const gd::dims& row) {
    const auto result = reference(c.present(row));
    for (const gd::dims& i : c.members(row))
      at(expected.view(), i) =
          at(c.mask.view, i) ? result(value(at(c.x.view, i))) : expectation{absent};
  });
  return expected;
}

/// The same for a row operation, which now and then runs in place. If not `masked`, the call may
/// ignore its last argument.
template <class In, class Out, class Call>
void require_rows(const std::function<In(generator&)>& make, const row_reference& reference,
                  bool masked, const Call& call, real absent = 0) {
  generator random(sizeof(In));
  for (int trial = 0; trial < 120; ++trial) {
    const masked_case<In> c(random, make, masked);
    const scattered<Out> other(c.shape, random);
    const scattered<Out>* out = &other;
    if constexpr (std::is_same_v<In, Out>) out = trial % 3 == 0 ? &c.x : out;
    CAPTURE(trial, c.shape, c.x.view.strides(), c.axes, c.mask.view.shape());
    const auto expected = expected_rows(c, reference, absent);
    call(c.x.view, gd::axes{c.axes}, out->view, gd::where(c.mask.view));
    require_expected(*out, [all = expected.view()](const gd::dims& i) { return at(all, i); });
  }
}

template <class T>
T near_one(generator& random) {
  return T(random.normal(1));
}

inline real sum_of(const std::vector<real>& x) {
  return total(x, [](real e) { return e; });
}

inline real magnitudes_of(const std::vector<real>& x) {
  return total(x, [](real e) { return std::fabs(e); });
}

inline real count_of(const std::vector<real>& x) { return static_cast<real>(x.size()); }

/// The mean, less the first element, which keeps the digits of a narrow spread.
inline real mean_offset(const std::vector<real>& x) {
  return total(x, [&](real e) { return e - x[0]; }) / count_of(x);
}

inline real variance_of(const std::vector<real>& x) {
  return total(x, [&, mean = mean_offset(x)](
                      real e) { return (e - x[0] - mean) * (e - x[0] - mean); }) /
         count_of(x);
}

}  // namespace test

/// The call that `require_masked` and `require_rows` take, of a function and further policies.
#define UNDER_MASK(function, ...)                                                 \
  [&](const auto& x, const gd::axes& along, const auto& out, const auto& where) { \
    function(x, along, out, where __VA_OPT__(, ) __VA_ARGS__);                    \
  }
#define WITHOUT_MASK(function, ...)                                                   \
  [&](const auto& x, const gd::axes& along, const auto& out, const auto& /*where*/) { \
    function(x, along, out __VA_OPT__(, ) __VA_ARGS__);                               \
  }
