#include <guardiv/interop/eigen.hpp>

#include <unsupported/Eigen/AutoDiff>
#include <unsupported/Eigen/CXX11/Tensor>

#include "support/check.hpp"
#include "support/guards.hpp"

using namespace test;
using Eigen::Dynamic;

TEMPLATE_TEST_CASE_SIG("Eigen matrices, blocks and transposes give Eigen's answers", "",
                       ((int Order), Order), Eigen::ColMajor, Eigen::RowMajor) {
  using matrix = Eigen::Matrix<float, Dynamic, Dynamic, Order>;
  // Whole numbers, so that sums are exact in any order.
  const matrix a = (matrix::Random(37, 21) * 50).array().round();
  const matrix b = (matrix::Random(21, 37) * 3).array().round();
  const auto top = a.block(2, 3, 30, 17);
  const auto bottom = b.transpose().block(1, 1, 30, 17);
  Eigen::MatrixXf out = Eigen::MatrixXf::Constant(40, 20, 9);
  Eigen::MatrixXf expected = out;
  expected.block(5, 1, 30, 17) = (bottom.array() != 0).select(top.array() / bottom.array(), -1);
  CHECK(allocations([&] {
          gd::divide(top, bottom, out.block(5, 1, 30, 17), gd::guard{0, -1});
        }) == 0);
  CHECK(out == expected);

  gd::sum(top, gd::axes{0}, out.row(3).head(17));
  CHECK(out.row(3).head(17) == top.colwise().sum());
  const auto sums = gd::sum(bottom.array(), gd::axes{1});
  CHECK(gd::to_eigen(sums) == bottom.rowwise().sum());
  CHECK(gd::sum(a.diagonal()) == a.trace());

  const Eigen::Ref<const matrix> ref = top;
  const Eigen::Map<const matrix, 0, Eigen::Stride<Dynamic, 2>> map(a.data(), 5, 4, {40, 2});
  CHECK(&gd::view_of(ref)(4, 7) == &a(6, 10));
  CHECK(&gd::view_of(bottom)(4, 7) == &b(8, 5));
  CHECK(&gd::view_of(map)(3, 2) == &map.coeffRef(3, 2));
  CHECK(&gd::view_of(a.row(2))(5) == &a(2, 5));
  CHECK(&gd::view_of(a.col(2))(5) == &a(5, 2));
  const matrix column(4, 1);
  CHECK(gd::view_of(column).shape() == gd::dims{4, 1});
}

TEMPLATE_TEST_CASE_SIG("Eigen tensors are arrays", "", ((int Order), Order), Eigen::ColMajor,
                       Eigen::RowMajor) {
  Eigen::Tensor<float, 3, Order> t(4, 5, 6);
  for (int i = 0; i < 120; ++i) t.data()[i] = static_cast<float>(i);
  CHECK(&gd::view_of(t)(1, 2, 3) == &t(1, 2, 3));
  const Eigen::Tensor<float, 2, Order> expected = t.sum(std::array{1});
  Eigen::Tensor<float, 2, Order> out(4, 6);
  gd::sum(t, gd::axes{1}, Eigen::TensorMap<decltype(out)>(out.data(), 4, 6));
  CHECK(std::equal(out.data(), out.data() + 24, expected.data()));
}

TEMPLATE_TEST_CASE("Eigen's 16-bit floats are elements", "", Eigen::half, Eigen::bfloat16) {
  using array = Eigen::Array<TestType, Dynamic, 1>;
  const array a = Eigen::ArrayXf::LinSpaced(50, 1, 50).cast<TestType>();
  const array b = a.reverse();
  auto q = gd::divide(a, b);
  CHECK((gd::to_eigen(q).array() == a / b).all());
  CHECK(gd::sum(a) == 1275);
}

TEST_CASE("results and vectors go back to Eigen") {
  gd::tensor<gd::half> t({2, 3});
  gd::to_eigen(t)(1, 2) = Eigen::half(5);
  CHECK(t(1, 2) == 5);
  CHECK(gd::to_eigen(t.view().transpose())(2, 1) == Eigen::half(5));
  CHECK_THROWS_AS(gd::to_eigen(t.view().unsqueeze(0)), gd::shape_error);
  CHECK(gd::to_eigen(gd::float3{1, 2, 3}) == Eigen::Vector3f(1, 2, 3));
  CHECK(gd::from_eigen(Eigen::Array2d(1, 2) * 2) == gd::double2{2, 4});
}

TEMPLATE_TEST_CASE("the Eigen functor fuses into an expression", "", float, double) {
  using T = TestType;
  using array = Eigen::Array<T, Dynamic, 1>;
  const auto functor = gd::eigen_divides<T>(gd::guard{0.5, 7});
  STATIC_CHECK(
      Eigen::internal::functor_traits<std::remove_const_t<decltype(functor)>>::PacketAccess ==
      GUARDIV_SIMD);
  const array a = array::Random(103);
  const array b = array::Random(103);
  const array expected = (b.abs() > T(0.5)).select((a + 1) / b, 7) * 2;
  CHECK((array((a + 1).binaryExpr(b, functor) * 2) == expected).all());
  using four = Eigen::Array<T, 4, 1>;
  const four small = a.template head<4>().binaryExpr(four(1, 0, -1, 2),
                                                     gd::eigen_divides<T>(positive_only<false>{}));
  CHECK((small == four(a[0], a[1], a[2], a[3] / 2)).all());
}

TEST_CASE("a guarded division of dual numbers has a finite derivative") {
  using dual = Eigen::AutoDiffScalar<Eigen::VectorXd>;
  const dual x(3, 2, 0);
  const dual y(2, 2, 1);
  const dual zero(0, 2, 1);
  const dual plain = gd::divide(x * x, y * 1.0, gd::guard{});
  CHECK((plain.value() == 4.5 && plain.derivatives() == Eigen::Vector2d(3, -2.25)));
  const dual guarded = gd::divide(x, zero, gd::guard{0, 5});
  CHECK((guarded.value() == 5 && guarded.derivatives() == Eigen::Vector2d(0, 0)));
  const dual clamped = gd::divide(x, zero, gd::clamped{0.5});
  CHECK((clamped.value() == 6 && clamped.derivatives() == Eigen::Vector2d(2, 0)));
  CHECK(gd::divide(x, 0.0, gd::guard{}).derivatives() == Eigen::Vector2d(0, 0));
  CHECK(gd::reciprocal(y).derivatives() == Eigen::Vector2d(0, -0.25));
  CHECK(std::isnan(gd::reciprocal(zero, gd::mark_nan{}).value()));
  CHECK(gd::divide(x, zero, positive_only<false>{}).value() == 3);
  CHECK_THROWS_AS(gd::divide(x, zero, gd::checked{}), gd::division_error);
  CHECK(gd::divide(1.0L, 0.0L, gd::guard{0, 2}) == 2);
}

TEST_CASE("a broadcast view does not become a Map, which a Ref would read past") {
  float row[] = {1, 2, 3};
  CHECK_THROWS_AS(gd::to_eigen(gd::view_of(row).broadcast_to({4, 3})), gd::shape_error);
  CHECK(gd::to_eigen(gd::view_of(row).broadcast_to({1, 3})).sum() == 6);
}

template <class X>
concept has_map = requires(X&& x) {
  gd::to_eigen(static_cast<X&&>(x));
};

TEST_CASE("a tensor of bool becomes a Map, and no temporary does") {
  const Eigen::Array3f x(1, -2, 3);
  const gd::tensor<bool> positive = gd::evaluate(gd::lazy(x) > 0);
  CHECK((gd::to_eigen(positive).array() == (x > 0)).all());
  CHECK(gd::to_eigen(positive.view().slice(0, 1, 3)).count() == 1);
  STATIC_CHECK(has_map<const gd::tensor<float>&>);
  STATIC_CHECK(!has_map<gd::tensor<float>>);
  STATIC_CHECK(!has_map<const gd::tensor<float>>);
}
