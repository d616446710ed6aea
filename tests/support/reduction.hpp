#pragma once

#include "support/check.hpp"

namespace test {

struct expectation {
  real value;
  /// Beyond half an ulp of the output. A negative bound asks for the very same value.
  real bound = -1;
};

using reference_function = std::function<expectation(const std::vector<real>&)>;

/// Holds `call(x, axes, out)` to `reference` of each output's elements, over random axes and
/// strides.
template <class In, class Out, class Call>
void require_reduction(int trials, const std::function<In(generator&)>& make,
                       const reference_function& reference, const Call& call,
                       bool skip_empty = false) {
  generator random(static_cast<std::uint64_t>(trials));
  for (int trial = 0; trial < trials; ++trial) {
    const reduction_case c(random);
    const scattered<In> x(c.shape, random, [&] { return make(random); });
    const scattered<Out> out(c.out_shape, random);
    if (skip_empty && x.view.size() == 0) continue;
    CAPTURE(trial, c.shape, x.view.strides(), c.axes);
    call(x.view, gd::axes{c.axes}, out.view);
    expectation e{};
    require_elements(
        out,
        [&](const gd::dims& i) {
          e = reference(c.elements(x.view, i));
          return e.bound < 0 || std::isinf(nearest<Out>(e.value)) ? nearest<Out>(e.value) : e.value;
        },
        [&](const gd::dims&) { return e.bound < 0 ? -1 : e.bound + ulp<Out>(e.value) / 2; });
  }
}

inline std::vector<real> without_nan(std::vector<real> x) {
  std::erase_if(x, [](real e) { return std::isnan(e); });
  return x;
}

template <class Term>
real total(const std::vector<real>& x, const Term& term) {
  real sum = 0;
  for (const real e : x) sum += term(e);
  return sum;
}

template <class T>
inline constexpr real roundoff = 1 / static_cast<real>(std::uint64_t{1} << digits<T>);

/// Normal values around 0 or far from it, at a scale that changes now and then and may be any.
template <class T>
std::function<T(generator&)> at_any_scale() {
  return [exponent = 0, centre = 0.0](generator& random) mutable {
    if (random.one_in(300)) {
      const int choices[] = {
          0, max_exponent<T> - 10, 5 - max_exponent<T> - digits<T> / 2,
          static_cast<int>(random.between(-max_exponent<T>, max_exponent<T> - 10))};
      exponent = choices[random.between(0, 3)];
      centre = random.one_in(2) ? 0 : 1000;
    }
    return static_cast<T>(std::ldexp(static_cast<real>(random.normal(centre)), exponent));
  };
}

template <class T>
T with_nan(generator& random) {
  return random.one_in(5) ? gd::limits<T>::quiet_nan() : T(random.normal(1));
}

}  // namespace test
