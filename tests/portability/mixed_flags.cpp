// Uses every public name of the umbrella header, and no container of the standard library's, so
// that each function in its object file is guardiv's doing. It is built under pairs of flags, once
// with WIDE. The two must share no function, and the plain half must run on a processor without the
// wide instructions even where the linker met the wide half first.

#include <guardiv/guardiv.hpp>

#include <ostream>

namespace {

struct count_all {
  using policy_kind = gd::kind::reduction;
  static int identity() { return 0; }
  static int step(int n, float /*x*/) { return n + 1; }
  static int merge(int a, int b) { return a + b; }
  static int finish(int n, std::int64_t /*count*/) { return n; }
};

bool numbers() {
  const gd::half h = gd::half(3) / gd::half(2) * gd::half(2) + -gd::half(1);
  gd::exact_sum<float> sum;
  sum.add(gd::divide(9.0F, h, gd::checked{}, gd::rounding::floor));
  sum.merge(gd::exact_sum<float>(sum));
  return sum.value() == 8 && sum.mean() == 4 && sum.count() == 2 &&
         gd::divide(1.0L, 0.0L, gd::guard{0, 2}) == 2 && gd::reciprocal(2.0L) == 0.5 &&
         gd::divides<float>(gd::clamped{1})(2, 0) == 2 && gd::guard{1, 2}.fallback() == 2 &&
         gd::limits<gd::bfloat16>::min() == std::numeric_limits<gd::bfloat16>::min() &&
         std::hash<gd::half>{}(h) != 0 && gd::active_isa() != nullptr;
}

bool vectors() {
  const gd::float3 v = clamp(normalize(gd::float3{0, 3, 4}) * 5 + 1, 0, 4.5);
  gd::float3 w = abs(floor(ceil(frac(sqrt(rsqrt(exp(log(log10(sin(cos(tan(v))))))))))));
  w += pow(fmod(asin(acos(atan(sinh(cosh(tanh(v)))))), 2), 2);
  w = lerp(reflect(cross(v, w), v), smoothstep(0, 1, -w), 0.5) / gd::reciprocal(v);
  return all(equal(min(v, 1), max(gd::float3(1), 0))) && any(not_equal(select(v < 2, v, w), 1)) &&
         dot(v, v) > sum(v) + mean(v) + length(v) + distance(v, v);
}

bool arrays(std::ostream* stream) {
  const auto in_turn = [](int count, gd::task work) {
    for (int i = 0; i < count; ++i) work(i);
  };
  gd::tensor<float> t({2, 20});
  gd::fill(t, gd::half(3));
  gd::tensor<float> u = t;
  float row[20];
  gd::float2 pairs[2] = {};
  const gd::axes all{0, 1};
  gd::divide(t.view().transpose().transpose(0, 1), 2, u, gd::mark_nan{}, gd::parallel_on(in_turn));
  gd::reciprocal(gd::view_of(t).slice(0, 0, 1).reshape({20}), row);
  gd::divide_backward(1, t, gd::view(row, {20}).unsqueeze(0).broadcast_to({2, 20}), u, gd::none);
  gd::divide_backward(1, t, row, gd::none, row);
  gd::weight_table tables[] = {gd::weight_table::filter(2, gd::gaussian_taps(1), gd::taps::whole),
                               gd::weight_table::resample(20, 20, gd::kernels::lanczos3)};
  tables[0] = gd::weight_table(tables[0]);
  gd::apply_weights(t, all, tables, u);
  gd::filter(t, all, {1, 2, 1}, u, gd::skip_nan);
  gd::resample(t, all, u, gd::kernels::cubic);
  gd::resample(t, all, u, gd::kernels::with_support(1, gd::kernels::triangle));
  gd::resample(t, all, u, gd::kernels::box);
  if (stream != nullptr) *stream << t << t.shape() << pairs[0] << gd::half(1);
  const float zeros = gd::variance(t, gd::ddof{1}) + gd::standardize(t)(0, 0) +
                      gd::prod(gd::components(pairs)) + gd::amax(t) - gd::amin(t) +
                      static_cast<float>(gd::argmin(t) + gd::argmax(t));
  try {
    (void)gd::divide(t, 0, gd::checked{});
  } catch (const gd::division_error& error) {
    return error.index() == 0 && zeros == 0 && gd::sum(u, gd::exact) == 120 && gd::mean(t) == 3 &&
           gd::weighted_mean(t, u) == 3 && gd::norm(t, gd::by::max) == 3 &&
           gd::normalize(t)(0, 0) > 0 && gd::reduce(t, count_all{}) == 40 &&
           tables[1].weight(0, 0) == 1;
  }
  return false;
}

bool series() {
  const float x[] = {1, 3};
  const int labels[] = {0, 0};
  float out[2], one[1];
  gd::moving_mean(x, 0, 2, out), gd::moving_stddev(x, 0, 2, out);
  gd::cumsum(x, 0, out), gd::ewm_mean(x, 0, 0.5, out);
  gd::group_mean(x, labels, one, gd::weights(x));
  gd::evaluate(exp(gd::lazy(x) - gd::row::amax(x)), gd::axes{0}, out);
  gd::running_moments<float> moments;
  moments.add(x), moments.add(2), moments.merge(gd::running_moments<float>());
  return one[0] == 2.5 && out[1] == 1 && gd::median(x) == moments.mean() && moments.variance() > 0;
}

}  // namespace

#if defined(WIDE)
int wide_half() {
#else
int main() {
#endif
  return numbers() && vectors() && arrays(nullptr) && series() ? 0 : 1;
}
