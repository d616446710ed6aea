#pragma once

// Each program of math/ on floats, beside the public call that it serves.

#include <guardiv/math/exact.hpp>
#include <guardiv/math/extremum_programs.hpp>
#include <guardiv/math/layer_norm.hpp>
#include <guardiv/math/normalize.hpp>
#include <guardiv/math/product.hpp>
#include <guardiv/math/reduce.hpp>
#include <guardiv/math/softmax.hpp>
#include <guardiv/math/weighted_mean.hpp>

namespace test {

struct count_positive {
  using policy_kind = gd::kind::reduction;
  static int identity() { return 0; }
  static int step(int n, float x) { return n + (x > 0 ? 1 : 0); }
  static int merge(int a, int b) { return a + b; }
  static int finish(int n, std::int64_t /*count*/) { return n; }
};

/// Calls `visit(name, program)` for those that read floats under a mask, and store floats.
template <class Visit>
void for_each_float_program(const Visit& visit) {
  using namespace gd::detail;
  constexpr presence p = presence::unmasked;
  using by_count = finish_by_count<float, gd::guard>;
  using by_weight = guarded_finish<float, float, gd::guard>;
  const by_count divide(gd::guard{});
  const row_division<float, zero_guard, replace_rule<float>> by{
      bind_guard<float, float, float>(zero_guard{}), 0};
  const default_result<float> zero{"", 0};
  using least = extremum_output<seek::least, float, true>;
  using greatest = extremum_output<seek::greatest, float, true>;
  using mean = mean_program<float, float, p, float, by_count>;
  using variance = variance_program<float, float, p, float, by_count, false>;
  visit("sum", sum_program<float, float, p, float>{});
  visit("mean", mean{divide});
  visit("exact", exact_program<float, p, float, by_count>{divide});
  visit("variance", variance{divide, 0});
  visit("stddev", variance_program<float, float, p, float, by_count, true>{divide, 0});
  visit("moments", moments_program<variance, mean, p, true>{{divide, 0}, {divide}});
  visit("norm", norm_program<float, float, total_kind::l2, p, float>{});
  visit("prod", product_program<float, p, float>{});
  visit("amax", extremum_program<float, p, true, greatest>{{zero}});
  visit("minmax", extremum_program<float, p, true, least, greatest>{{zero}, {zero}});
  visit("weighted_mean",
        weighted_mean_program<float, float, float, p, float, by_weight>{by_weight(gd::guard{})});
  visit("logsumexp", logsumexp_program<float, float, p, float>{});
  visit("reduce", user_program<float, p, float, count_positive>{});
  visit(
      "normalize",
      normalize_program<float, float, float, total_kind::l2, p, std::remove_const_t<decltype(by)>>{
          by});
  visit("standardize",
        standardize_program<float, float, float, p, std::remove_const_t<decltype(by)>>{by, 0});
  visit("layer_norm", layer_norm_program<float, float, p, float, 1>{{}, 1e-5});
  visit("rms_norm", rms_norm_program<float, float, p, float, 1>{{}, 1e-5});
  visit("softmax", softmax_program<float, float, p, float>{});
  visit("log_softmax", log_softmax_program<float, float, p, float>{});
}

}  // namespace test
