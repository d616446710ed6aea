#include <guardiv/ops/divide.hpp>
#include <guardiv/ops/sum.hpp>

#define ARMA_DONT_USE_WRAPPER
#include <armadillo>

#include "support/check.hpp"

using namespace test;

TEST_CASE("Armadillo's containers keep their shapes") {
  arma::fmat m{{1, 2, 3}, {4, 5, 6}};
  CHECK(values(gd::sum(m, gd::axes{0})) == list{5, 7, 9});
  const arma::frowvec row{1, 2, 3};
  gd::divide(m, row, m);
  CHECK(m(1, 1) == 2.5);
  const arma::fvec column{1, 2};
  CHECK(gd::view_of(column).shape() == gd::dims{2});
  const arma::cube c(2, 3, 4);
  CHECK(gd::view_of(c).shape() == gd::dims{2, 3, 4});
  CHECK(&gd::view_of(c)(1, 0, 2) == &c(1, 0, 2));
}
