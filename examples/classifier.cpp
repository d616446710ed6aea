// Trains a small classifier of three spirals: a layer, RMS norm, SiLU and a second layer, with
// cross-entropy and Adam. All but the matrix products are formulas. Given a file, it writes there
// the data, the last parameters and their gradients.

#include <guardiv/interop/eigen.hpp>

#include <fstream>
#include <iostream>
#include <random>

namespace {

namespace row = gd::row;
using floats = gd::tensor<float>;

constexpr int points = 96, width = 32, classes = 3;
const gd::axes last{-1}, first{0};

struct parameter {
  explicit parameter(const gd::dims& shape)
      : value(shape), gradient(shape), mean(shape), squares(shape) {}

  void adam(int step) {
    const auto g = gd::lazy(gradient), m = gd::lazy(mean), v = gd::lazy(squares);
    gd::evaluate(0.9 * m + 0.1 * g, mean);
    gd::evaluate(0.999 * v + 0.001 * g * g, squares);
    const auto move =
        m / (1 - std::pow(0.9, step)) / (sqrt(v / (1 - std::pow(0.999, step))) + 1e-8);
    gd::evaluate(value - 0.05 * move, value);
  }

  floats value, gradient, mean, squares;
};

struct model {
  /// Gives the loss, and leaves its gradients in the parameters.
  float learn(const floats& inputs, const floats& wanted) {
    gd::to_eigen(hidden) = gd::to_eigen(inputs) * gd::to_eigen(in.value);
    const auto h = gd::lazy(hidden), n = gd::lazy(normal), z = gd::lazy(logits), d = gd::lazy(back);
    const auto factor = 1 / sqrt(row::mean(square(h)) + 1e-5);
    gd::evaluate(h * factor, last, normal);
    const auto a = n * gain.value;
    gd::evaluate(a * sigmoid(a), active);
    gd::to_eigen(logits) = gd::to_eigen(active) * gd::to_eigen(out.value);
    const float loss = gd::mean(gd::evaluate(row::logsumexp(z) - row::sum(z * wanted), last));
    right = gd::sum(gd::count(z == row::amax(z) && gd::lazy(wanted) == 1, last));

    gd::evaluate((exp(z - row::logsumexp(z)) - wanted) / points, last, logits);
    gd::to_eigen(out.gradient) = gd::to_eigen(active).transpose() * gd::to_eigen(logits);
    gd::to_eigen(back) = gd::to_eigen(logits) * gd::to_eigen(out.value).transpose();
    gd::evaluate(d * sigmoid(a) * (1 + a * sigmoid(-a)), back);
    gd::sum(d * n, first, gain.gradient);
    gd::evaluate((d * gain.value - n * row::mean(d * gain.value * n)) * factor, last, back);
    gd::to_eigen(in.gradient) = gd::to_eigen(inputs).transpose() * gd::to_eigen(back);
    return loss;
  }

  parameter in{{3, width}}, gain{{width}}, out{{width, classes}};
  floats hidden{{points, width}}, normal = hidden, active = hidden, back = hidden;
  floats logits{{points, classes}};
  std::int64_t right = 0;
};

}  // namespace

int main(int argc, char** argv) {
  floats inputs({points, 3}), wanted({points, classes});
  for (int i = 0; i < points; ++i) {
    const double radius = (i + 3.0) / points, angle = 3 * radius + 2.0944 * (i % classes);
    inputs(i, 0) = static_cast<float>(radius * std::cos(angle));
    inputs(i, 1) = static_cast<float>(radius * std::sin(angle));
    inputs(i, 2) = wanted(i, i % classes) = 1;
  }

  model m;
  std::mt19937 engine(1);
  std::normal_distribution<float> normal(0, 0.5F);
  for (floats* weights : {&m.in.value, &m.out.value}) {
    for (float& w : *weights) w = normal(engine);
  }
  gd::fill(m.gain.value, 1);

  for (int step = 1; step <= 100; ++step) {
    const float loss = m.learn(inputs, wanted);
    if (step % 25 == 1) std::cout << "step " << step << ": loss " << loss << '\n';
    for (parameter* p : {&m.in, &m.gain, &m.out}) p->adam(step);
  }
  const float loss = m.learn(inputs, wanted);
  std::cout << "loss " << loss << ", and " << m.right << " of " << points << " right\n";

  if (argc > 1) {
    std::ofstream file(argv[1], std::ios::binary);
    for (const floats* t : {&inputs, &wanted, &m.in.value, &m.gain.value, &m.out.value,
                            &m.in.gradient, &m.gain.gradient, &m.out.gradient})
      file.write(reinterpret_cast<const char*>(t->data()), 4 * t->size());
    if (!file.flush()) return std::cerr << "cannot write " << argv[1] << '\n', 1;
  }
  return m.right > points * 9 / 10 ? 0 : 1;
}
