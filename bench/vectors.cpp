// Small vectors, and the Eigen functor.

#include "data.hpp"

namespace bench {
namespace {

struct plain3 {
  float x, y, z;
};

template <class V>
V* as(gd::tensor<float>& t) {
  return reinterpret_cast<V*>(t.data());
}

void vector_arithmetic(benchmark::State& state, size n) {
  const std::int64_t count = n.count() / 3;
  auto a = random<float>({count, 3});
  auto b = random<float>(a.shape());
  gd::tensor<float> out(a.shape());
  const auto ours = [count, p = as<gd::float3>(a), q = as<gd::float3>(b), r = as<gd::float3>(out)] {
    for (std::int64_t i = 0, end = count; i < end; ++i)
      r[i] = cross(p[i], q[i]) * 0.5F + p[i] * dot(p[i], q[i]) - q[i] / 3;
  };
  const auto by_hand = [count, p = as<plain3>(a), q = as<plain3>(b), r = as<plain3>(out)] {
    for (std::int64_t i = 0, end = count; i < end; ++i) {
      const plain3 u = p[i];
      const plain3 v = q[i];
      const float d = u.x * v.x + u.y * v.y + u.z * v.z;
      r[i] = {(u.y * v.z - u.z * v.y) * 0.5F + u.x * d - v.x / 3,
              (u.z * v.x - u.x * v.z) * 0.5F + u.y * d - v.y / 3,
              (u.x * v.y - u.y * v.x) * 0.5F + u.z * d - v.z / 3};
    }
  };
  race(state, {ours, {{"by hand", by_hand}}});
}

/// How many boxes a ray meets. The ternaries, unlike `min` and `max`, do not pass over a NaN.
void ray_and_boxes(benchmark::State& state, size n) {
  const std::int64_t count = n.count() / 3;
  auto lows = random<float>({count, 3});
  auto highs = random<float>(lows.shape());
  auto ray = random<float>({2, 3});
  const auto least = [](float a, float b) { return b < a ? b : a; };
  const auto most = [](float a, float b) { return b > a ? b : a; };
  const auto hits = [&](auto enter_and_leave) {
    const gd::float3 origin = as<gd::float3>(ray)[0];
    const gd::float3 slope = as<gd::float3>(ray)[1];
    int sum = 0;
    for (std::int64_t i = 0; i < count; ++i) {
      const auto [in, out] = enter_and_leave((as<gd::float3>(lows)[i] - origin) * slope,
                                             (as<gd::float3>(highs)[i] - origin) * slope);
      sum += most(most(in.x, in.y), in.z) <= least(least(out.x, out.y), out.z) ? 1 : 0;
    }
    keep(sum);
  };
  const auto ours = [](gd::float3 a, gd::float3 b) { return std::pair(min(a, b), max(a, b)); };
  const auto ternaries = [&](gd::float3 a, gd::float3 b) {
    return std::pair(plain3{least(a.x, b.x), least(a.y, b.y), least(a.z, b.z)},
                     plain3{most(a.x, b.x), most(a.y, b.y), most(a.z, b.z)});
  };
  race(state, {[&] { hits(ours); }, {{"ternaries", [&] { hits(ternaries); }}}});
}

void vectors_by_numbers(benchmark::State& state, size n) {
  const std::int64_t count = n.count() / 3;
  auto a = random<float>({count, 3});
  auto b = random<float>({count}, 0.01);
  gd::tensor<float> out(a.shape());
  const gd::view momentum(as<gd::float3>(a), {count});
  const gd::view velocity(as<gd::float3>(out), {count});
  const auto loop = [count, p = as<plain3>(a), d = b.data(), r = as<plain3>(out)] {
    for (std::int64_t i = 0, end = count; i < end; ++i) {
      r[i] =
          std::fabs(d[i]) > 1e-7F ? plain3{p[i].x / d[i], p[i].y / d[i], p[i].z / d[i]} : plain3{};
    }
  };
  race(state, {[&] { gd::divide(momentum, b, velocity, gd::guard{1e-7}); },
               {{"a plain loop", loop}},
               {bytes(a, b), bytes(out), out.size()}});
}

void eigen_functor(benchmark::State& state, size n) {
  auto a = random<float>({n.count()});
  auto b = random<float>(a.shape(), 0.01);
  gd::tensor<float> out(a.shape());
  race(state, {[&] {
                 flat(out) =
                     2 *
                     (flat(a) + 1).binaryExpr(flat(b), gd::eigen_divides<float>(gd::guard{1e-7}));
               },
               {{"Eigen", [&] {
                   flat(out) = 2 * (flat(b).abs() > 1e-7F).select((flat(a) + 1) / flat(b), 0.0F);
                 }}}});
}

const subject added = subject{"Small vectors"}
                          .add("a loop of float3 arithmetic", vector_arithmetic, {small})
                          .add("a ray and boxes, by min and max", ray_and_boxes, {small})
                          .add("guarded float3s / floats", vectors_by_numbers, {small})
                          .add("the Eigen functor, against select", eigen_functor, {small});

}  // namespace
}  // namespace bench
