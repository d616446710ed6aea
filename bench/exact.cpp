// Correctly rounded sums, against sums that are not.

#include "data.hpp"

namespace bench {
namespace {

template <class T>
contest exact_sum(bool cancels) {
  return [=](benchmark::State& state, size n) {
    gd::tensor<T> x({n.count()});
    std::minstd_rand engine(1);
    std::normal_distribution<T> normal;
    for (T& e : x)
      e = cancels ? std::ldexp(normal(engine), static_cast<int>(engine() % 1800) - 900)
                  : normal(engine);
    if (cancels) flat(x).tail(n.count() / 2) = -flat(x).head(n.count() / 2).reverse();
    race(state, {[&] { keep(gd::sum(x, gd::exact)); },
                 {{"Eigen, inexact", [&] { keep(flat(x).sum()); }}},
                 {bytes(x)}});
  };
}

const subject added =
    subject{"Exact sums, against inexact ones", comparison::unlike}
        .add("exact sum", exact_sum<float>(false), {small, large})
        .add("double: exact sum", exact_sum<double>(false), {small, large})
        .add("double: exact sum that cancels", exact_sum<double>(true), {small, large});

}  // namespace
}  // namespace bench
