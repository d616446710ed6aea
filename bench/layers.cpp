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

std::vector<goal> at_four_sizes(double one_row, double batch, double short_rows, double far) {
  return {{{1, 384}, one_row}, {{128, 384}, batch}, {{512, 64}, short_rows}, {{8192, 4096}, far}};
}

const std::vector<goal> one_batch{{{1024, 384}, 1}};

template <class T>
bool add_narrow(const std::string& type) {
  return add("+ affine layer norm, " + type, layers<layer::layer_norm, T>, one_batch) &&
         add("+ RMS norm with a gain, " + type, layers<layer::rms_norm, T>, one_batch) &&
         add("+ softmax, " + type, layers<layer::softmax, T>, one_batch);
}

const bool added =
    add("+ affine layer norm", layers<layer::layer_norm, float>,
        at_four_sizes(0.9, 1.1, 1.2, 1.5)) &&
    add("+ RMS norm with a gain", layers<layer::rms_norm, float>,
        at_four_sizes(0.9, 1.1, 1.2, 1.45)) &&
    add("+ softmax", layers<layer::softmax, float>, at_four_sizes(0.9, 1, 1.1, 1.3)) &&
    add("+ int8 by rows", quantize<std::int8_t>, at_four_sizes(0.8, 1.1, 1.6, 1.2)) &&
    add("+ int8 by blocks of 32", quantize<std::int8_t>, {{{4096, 32}, 1}}) &&
    add("+ e4m3 by rows", quantize<gd::float8_e4m3>, one_batch) && add_narrow<gd::half>("half") &&
    add_narrow<gd::bfloat16>("bfloat16");

}  // namespace
}  // namespace bench
