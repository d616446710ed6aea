#include "race.hpp"

namespace bench {
namespace {

const gd::guard guard{1e-3};

template <class T>
void race_division() {
  const auto c = rows_of<T>(8192);
  c.run("divide", 3, [&] { gd::divide(c.x, c.y, c.out, guard, gpu); });
  c.run("silu", 2, [&] { gd::evaluate(gd::lazy(c.x) * sigmoid(gd::lazy(c.x)), c.out, gpu); });
}

void divide_by_each(const contest<float>& c) {
  c.run("divide by each", 2, [&] { gd::divide(c.x, c.each(c.y), c.out, guard, gpu); });
}

}  // namespace

void race_maps() {
  race_division<float>();
  race_division<gd::bfloat16>();
  divide_by_each(rows_of<float>(8192));
  divide_by_each(rows_of<float>(1001));
  divide_by_each(rows_of<float>(3, {0}));
  {
    const contest<float> c({16384, 16384});
    const gd::view<float> turned(c.y.data(), c.shape, {1, 16384});
    c.run("divide by a transpose", 3, [&] { gd::divide(c.x, turned, c.out, guard, gpu); });
  }
  const contest<std::uint8_t> c({32768, 8192});
  const gd::view out(static_cast<float*>(array(2)), c.shape);
  c.run("divide into floats", 5, [&] { gd::divide(c.x, 255.0F, out, gpu); });
}

}  // namespace bench
