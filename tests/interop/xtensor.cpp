#include <guardiv/ops/divide.hpp>

#include <xtensor/containers/xarray.hpp>
#include <xtensor/containers/xtensor.hpp>
#include <xtensor/views/xview.hpp>

#include "support/check.hpp"

using namespace test;

TEST_CASE("xtensor containers and strided views are arrays") {
  const xt::xarray<float> a = {{2, 4, 6}, {8, 10, 12}};
  const xt::xtensor<float, 2> column = {{2}, {4}};
  xt::xtensor<float, 2, xt::layout_type::column_major> out = xt::zeros<float>({2, 3});
  CHECK(allocations([&] { gd::divide(a, column, out); }) == 0);
  CHECK(out == xt::xarray<float>(a / column));
  CHECK(&gd::view_of(out)(1, 2) == &out(1, 2));
  CHECK(&gd::view_of(xt::view(a, xt::all(), xt::range(1, 3)))(1, 1) == &a(1, 2));
}

TEST_CASE("xtensor's rows, columns and stepped views are arrays") {
  xt::xarray<float> a = {{2, 4, 6}, {8, 10, 12}};
  CHECK(values(gd::divide(xt::row(a, 1), 2)) == list{4, 5, 6});
  CHECK(values(gd::divide(xt::view(a, 1, xt::all()), 2)) == list{4, 5, 6});
  CHECK(values(gd::divide(xt::col(std::as_const(a), 2), 2)) == list{3, 6});
  CHECK(values(gd::divide(xt::view(a, xt::newaxis(), 0, xt::range(2, xt::placeholders::_, -2)),
                          2)) == list{3, 1});
  gd::divide(xt::row(a, 0), 2, xt::row(a, 1));
  CHECK(a(1, 2) == 3);
}
