#include "race.hpp"

namespace bench {
namespace {

void softmax(const contest<float>& c) {
  c.run("softmax", 2, [&] { gd::softmax(c.x, c.axes, c.out, gpu); });
}

}  // namespace

void race_rows() {
  softmax(contest<float>({1, 4096}));
  softmax(contest<float>({8, 131072}));
  softmax(contest<float>({32, 21, 512, 512}, {1}));
  {
    const auto c = rows_of<float>(4096);
    const auto x = gd::lazy(c.x), y = gd::lazy(c.y);
    c.run("log_softmax", 2, [&] { gd::log_softmax(c.x, c.axes, c.out, gpu); });
    c.run("normalize", 2, [&] { gd::normalize(c.x, c.axes, c.out, gpu); });
    c.run("softmax backward", 3,
          [&] { gd::evaluate(y * (x - gd::row::sum(x * y)), c.axes, c.out, gpu); });
  }
  {
    const auto c = rows_of<gd::bfloat16>(4096);
    const gd::view bytes(static_cast<std::int8_t*>(array(2)), c.shape);
    c.run("quantize", 1.5, [&] { gd::quantize(c.x, c.axes, bytes, c.each<float>(c.y), gpu); });
  }
  const auto c = rows_of<double>(1024);
  const gd::view gain(c.y.data(), {1024});
  c.run("layer_norm", 2, [&] { gd::layer_norm(c.x, c.axes, c.out, gd::affine(gain, gain), gpu); });
}

}  // namespace bench
