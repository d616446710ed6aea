// Two statistics at once, the best k, and means by group.

#include <algorithm>
#include <numeric>

#include "data.hpp"

namespace bench {
namespace {

using floats = gd::tensor<float>;
using std::int64_t;

void moments(benchmark::State& state, size n) {
  auto x = random<float>({n.rows, n.columns});
  floats mean(gd::dims{}), variance(gd::dims{});
  race(state, {[&] {
                 gd::moments(x, gd::axes{0, 1}, mean, variance);
               },
               {{"Eigen", [&] { keep((flat(x) - flat(x).mean()).square().mean()); }}},
               {bytes(x)},
               nullptr,
               in_python<float>("opencv", x.shape(), "'meanStdDev'")});
}

void moments_of_rows(benchmark::State& state, size n) {
  auto x = random<float>({n.rows, n.columns});
  floats mean({n.rows}), variance({n.rows});
  const auto eigen = [&] {
    for (int64_t r = 0; r < n.rows; ++r) {
      const float centre = mean.data()[r] = matrix(x).row(r).mean();
      variance.data()[r] = (matrix(x).row(r) - centre).square().mean();
    }
  };
  race(state,
       {[&] { gd::moments(x, gd::axes{1}, mean, variance); }, {{"Eigen", eigen}}, {bytes(x)}});
}

void minmax(benchmark::State& state, size n) {
  auto x = random<float>({n.rows, n.columns});
  floats least(gd::dims{}), greatest(gd::dims{});
  race(state, {[&] {
                 gd::minmax(x, gd::axes{0, 1}, least, greatest);
               },
               {{"Eigen", [&] { keep(flat(x).minCoeff() + flat(x).maxCoeff()); }}},
               {bytes(x)},
               nullptr,
               in_python<float>("opencv", x.shape(), "'minMaxLoc'")});
}

contest best(int k) {
  return [=](benchmark::State& state, size n) {
    const auto x = random<float>({n.count()});
    floats values({k});
    gd::tensor<int> positions({k}), order(x.shape());
    const auto partial_sort = [&] {
      std::iota(order.begin(), order.end(), 0);
      std::partial_sort(order.begin(), order.begin() + k, order.end(),
                        [p = x.data()](int a, int b) { return p[a] > p[b]; });
    };
    race(state, {[&] { gd::top_k(x, 0, values, positions); },
                 {{"partial_sort", partial_sort}},
                 {},
                 nullptr,
                 in_python<float>("top_k", n.count(), k)});
  };
}

contest group_means(int groups, bool in_runs) {
  return [=](benchmark::State& state, size n) {
    const auto x = random<float>({n.count()});
    gd::tensor<int> labels(x.shape());
    std::minstd_rand engine(1);
    for (int& label : labels) label = static_cast<int>(engine() % static_cast<unsigned>(groups));
    if (in_runs) std::sort(labels.begin(), labels.end());
    floats out({groups});
    struct cell {
      double sum;
      int64_t count;
    };
    gd::tensor<cell> table({groups});
    const auto loop = [&, cells = table.data(), from = x.data(), names = labels.data()] {
      std::fill_n(cells, groups, cell{});
      for (int64_t i = 0, end = n.count(); i < end; ++i) {
        cells[names[i]].sum += from[i];
        ++cells[names[i]].count;
      }
      for (int g = 0; g < groups; ++g)
        out.data()[g] = static_cast<float>(cells[g].sum / static_cast<double>(cells[g].count));
    };
    race(state, {[&] { gd::group_mean(x, labels, out); },
                 {{"a plain loop", loop}},
                 {},
                 nullptr,
                 in_python<float>("group_mean", n.count(), groups, in_runs)});
  };
}

void weighted_groups(benchmark::State& state, size n) {
  constexpr int groups = 64;
  const auto x = random<float>({n.count()}), w = random<float>({n.count()});
  gd::tensor<int> labels(x.shape());
  std::minstd_rand engine(1);
  for (int& label : labels) label = static_cast<int>(engine() % groups);
  floats out({groups});
  const auto loop = [&, from = x.data(), weights = w.data(), names = labels.data()] {
    double cells[groups][2] = {};
    for (int64_t i = 0, end = n.count(); i < end; ++i) {
      cells[names[i]][0] += double{weights[i]} * from[i];
      cells[names[i]][1] += weights[i];
    }
    for (int g = 0; g < groups; ++g) out.data()[g] = static_cast<float>(cells[g][0] / cells[g][1]);
  };
  race(state, {[&] { gd::group_mean(x, labels, out, gd::weights(w)); }, {{"a plain loop", loop}}});
}

constexpr size square{2048, 2048};

subject add_all() {
  const subject all{"Moments, top-k and groups"};
  all.add("moments", moments, {large});
  all.add("moments of rows", moments_of_rows, {large});
  all.add("minmax", minmax, {large});
  for (const int k : {10, 100}) all.add("the best " + std::to_string(k), best(k), {{1, 100'000}});
  for (const int groups : {8, 64, 100'000}) {
    for (const bool in_runs : {true, false})
      all.add("means of " + std::to_string(groups) +
                  (in_runs ? " groups in runs" : " groups at random"),
              group_means(groups, in_runs), {square});
  }
  all.add("weighted means of 64 groups", weighted_groups, {square});
  return all;
}

const subject added = add_all();

}  // namespace
}  // namespace bench
