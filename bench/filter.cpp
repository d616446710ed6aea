// Filters and resampling. Their peers are all in peers.py.

#include "data.hpp"

namespace bench {
namespace {

template <class T, int Channels>
void resize(benchmark::State& state, size n) {
  const auto shape = [](std::int64_t side) {
    return Channels == 1 ? gd::dims{side, side} : gd::dims{side, side, Channels};
  };
  auto x = random<T>(shape(n.rows));
  gd::tensor<T> out(shape(n.rows / 4));
  race(state, {[&] {
                 gd::resample(x, gd::axes{0, 1}, out, gd::kernels::cubic);
               },
               {},
               {bytes(x), bytes(out)},
               nullptr,
               in_python<T>("resize", x.shape(), n.rows / 4)});
}

contest blur(const char* peer) {
  return [=](benchmark::State& state, size n) {
    auto x = random<float>({n.rows, n.columns});
    gd::tensor<float> out(x.shape());
    race(state, {[&] {
                   gd::filter(x, gd::axes{0, 1}, gd::gaussian_taps(2), out);
                 },
                 {},
                 {bytes(x), bytes(out)},
                 nullptr,
                 in_python<float>("blur", x.shape(), peer)});
  };
}

constexpr size picture{2048, 2048};

const subject added =
    subject{"Filters"}
        .add("cubic resize to a quarter", resize<float, 1>, {picture})
        .add("uint8 RGB: cubic resize to a quarter", resize<std::uint8_t, 3>, {picture})
        .add("Gaussian, sigma 2", blur("'OpenCV'"), {picture});
const subject others =
    other_comparisons.add("Gaussian, sigma 2, against SciPy", blur("'SciPy'"), {picture});

}  // namespace
}  // namespace bench
