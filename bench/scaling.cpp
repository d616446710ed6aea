// Whether the time of an element grows with the array, or with the window.

#include "data.hpp"

namespace bench {
namespace {

constexpr gd::guard guard{1e-7};
using floats = gd::tensor<float>;

/// Against the same number of elements in arrays of 2^25.
void scaling(benchmark::State& state, size n) {
  floats a({n.count()});
  gd::fill(a, 3);
  floats out(a.shape());
  const auto run = [&](std::int64_t count) {
    gd::divide(a.view().slice(0, 0, count), 3, out.view().slice(0, 0, count), guard);
    keep(gd::sum(out.view().slice(0, 0, count)));
  };
  const auto in_pieces = [&] {
    for (std::int64_t i = 0; i < n.count(); i += large.count()) run(large.count());
  };
  race(state, {[&] { run(n.count()); }, {{"at 2^25", in_pieces}}});
}

void long_window(benchmark::State& state, size n) {
  const auto x = random<float>({n.count()});
  floats out(x.shape());
  race(state, {[&] { gd::moving_mean(x, 0, 100'000, out); },
               {{"a window of 100", [&] { gd::moving_mean(x, 0, 100, out); }}}});
}

const subject added =
    other_comparisons
        .add("a / scalar and sum, per element", scaling, {{4096, 32768}, {4096, 131072}})
        .add("moving mean of 100000", long_window, {{1, 10'000'000}});

}  // namespace
}  // namespace bench
