#include "race.hpp"

namespace bench {
namespace {

template <class T>
void race_lengths(std::initializer_list<int> lengths) {
  for (const int length : lengths) {
    const auto c = rows_of<T>(length);
    const gd::view gain(c.y.data(), {length});
    c.run("layer_norm", 2,
          [&] { gd::layer_norm(c.x, c.axes, c.out, gd::affine(gain, gain), gpu); });
    c.run("rms_norm", 2, [&] { gd::rms_norm(c.x, c.axes, c.out, gd::affine(gain), gpu); });
    c.run("softmax", 2, [&] { gd::softmax(c.x, c.axes, c.out, gpu); });
  }
}

}  // namespace

void race_layers() {
  const auto lengths = {64, 128, 256, 384, 1024, 4096, 16384, 197, 32000, 50257};
  race_lengths<float>(lengths);
  race_lengths<gd::bfloat16>(lengths);
}

}  // namespace bench
