// Two threads against one.

#include "data.hpp"

namespace bench {
namespace {

using floats = gd::tensor<float>;

contest two_threads(bool divides) {
  return [=](benchmark::State& state, size n) {
    const auto a = random<float>({n.count()});
    floats out(a.shape());
    const auto run = [&](const auto&... threads) {
      if (divides) return gd::divide(a, 3, out, threads...);
      keep(gd::sum(a, threads...));
    };
    race(state, {[&] { run(gd::parallel{2}); }, {{"one thread", [&] { run(); }}}});
  };
}

const std::vector<size> sizes{{64, 64}, {256, 384}, {512, 384}, {1024, 1024}, large};

const subject added = subject{"Two threads, against one", comparison::unlike}
                          .add("a / scalar", two_threads(true), sizes)
                          .add("sum", two_threads(false), sizes);

}  // namespace
}  // namespace bench
