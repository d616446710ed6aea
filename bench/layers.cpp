// The layers of a model, along rows.

#include "data.hpp"
#include "onednn.hpp"

namespace bench {
namespace {

using floats = gd::tensor<float>;
using row = Eigen::Array<float, 1, Eigen::Dynamic>;
const gd::axes rows{1};

template <class T>
gd::tensor<T> activations(const gd::dims& shape) {
  gd::tensor<T> x(shape);
  const floats positive = random<float>(shape);
  gd::evaluate((gd::lazy(positive) - 50) / 12, x);
  return x;
}

template <layer Which>
void eigen_layer(const auto& x, auto&& out, const auto& gain, const auto& bias) {
  if constexpr (Which == layer::layer_norm) {
    const float mean = x.mean();
    out = (x - mean) * (1 / std::sqrt((x - mean).square().mean() + 1e-5F)) * gain + bias;
  } else if constexpr (Which == layer::rms_norm) {
    out = x * (1 / std::sqrt(x.square().mean() + 1e-5F)) * gain;
  } else {
    out = (x - x.maxCoeff()).exp();
    out *= 1 / out.sum();
  }
}

template <layer Which, class T>
void layers(benchmark::State& state, size n) {
  auto x = activations<T>({n.rows, n.columns});
  gd::tensor<T> out(x.shape());
  floats gain = activations<float>({n.columns});
  floats bias = activations<float>({n.columns});
  std::vector<peer> peers;
  if constexpr (std::is_same_v<T, float>)
    peers = onednn(Which, n, x.data(), gain.data(), bias.data(), out.data());
  row wide(n.columns);
  peers.push_back(
      {"Eigen", [&, from = matrix(x), to = matrix(out), g = flat(gain).transpose().eval(),
                 b = flat(bias).transpose().eval()]() mutable {
         for (std::int64_t r = 0; r < n.rows; ++r) {
           if constexpr (std::is_same_v<T, float>) {
             eigen_layer<Which>(from.row(r), to.row(r), g, b);
           } else {
             wide = from.row(r).template cast<float>();
             eigen_layer<Which>(wide, wide, g, b);
             to.row(r) = wide.cast<gd::detail::eigen_scalar<T>>();
           }
         }
       }});
  const auto ours = [&] {
    if constexpr (Which == layer::layer_norm) gd::layer_norm(x, rows, out, gd::affine(gain, bias));
    if constexpr (Which == layer::rms_norm) gd::rms_norm(x, rows, out, gd::affine(gain));
    if constexpr (Which == layer::softmax) gd::softmax(x, rows, out);
  };
  const char* const names[] = {"'layer_norm'", "'rms_norm'", "'softmax'"};
  race(state, {ours,
               peers,
               {bytes(x), bytes(out)},
               nullptr,
               std::is_same_v<T, float>
                   ? ""
                   : in_python<T>("layer", x.shape(), names[static_cast<int>(Which)])});
}

void softmax_of_doubles(benchmark::State& state, size n) {
  auto x = activations<double>({n.rows, n.columns});
  gd::tensor<double> out(x.shape());
  const auto eigen = [&, from = matrix(x), to = matrix(out)]() mutable {
    for (std::int64_t r = 0; r < n.rows; ++r)
      eigen_layer<layer::softmax>(from.row(r), to.row(r), 1, 0);
  };
  race(state, {[&] { gd::softmax(x, rows, out); }, {{"Eigen", eigen}}, {bytes(x), bytes(out)}});
}

template <class Q>
void quantize(benchmark::State& state, size n) {
  floats x = activations<float>({n.rows, n.columns});
  gd::tensor<Q> q(x.shape());
  floats scales({n.rows});
  entry e{[&] { gd::quantize(x, rows, q, scales); }, {}, {bytes(x), bytes(q)}};
  if constexpr (std::is_integral_v<Q>) {
    e.peers.push_back({"Eigen", [&, from = matrix(x), to = matrix(q)]() mutable {
                         for (std::int64_t r = 0; r < n.rows; ++r) {
                           const float scale = scales.data()[r] =
                               from.row(r).abs().maxCoeff() / 127;
                           to.row(r) = (from.row(r) / scale).rint().template cast<Q>();
                         }
                       }});
  } else {
    e.python = in_python<float>("quantize_e4m3", x.shape());
  }
  race(state, e);
}

const std::vector<size> four_sizes{{1, 384}, {128, 384}, {512, 64}, {8192, 4096}};
constexpr size batch{1024, 384};

const subject added =
    subject{"Layers of a model"}
        .add("affine layer norm", layers<layer::layer_norm, float>, four_sizes)
        .add("RMS norm with a gain", layers<layer::rms_norm, float>, four_sizes)
        .add("softmax", layers<layer::softmax, float>, four_sizes)
        .add("softmax, double", softmax_of_doubles, {{128, 384}})
        .add("int8 by rows", quantize<std::int8_t>, four_sizes)
        .add("int8 by blocks of 32", quantize<std::int8_t>, {{4096, 32}})
        .add("e4m3 by rows", quantize<gd::float8_e4m3>, {batch})
        .add("affine layer norm, half", layers<layer::layer_norm, gd::half>, {batch})
        .add("RMS norm with a gain, half", layers<layer::rms_norm, gd::half>, {batch})
        .add("softmax, half", layers<layer::softmax, gd::half>, {batch})
        .add("affine layer norm, bfloat16", layers<layer::layer_norm, gd::bfloat16>, {batch})
        .add("RMS norm with a gain, bfloat16", layers<layer::rms_norm, gd::bfloat16>, {batch})
        .add("softmax, bfloat16", layers<layer::softmax, gd::bfloat16>, {batch});

}  // namespace
}  // namespace bench
