// Every kind of Eigen view that has direct access, and nestings of them.

#include <guardiv/interop/eigen.hpp>

#include <unsupported/Eigen/CXX11/Tensor>

#include "support/check.hpp"

using namespace test;
using Eigen::Dynamic;
using Eigen::fix;
using Eigen::seq;
using Eigen::seqN;

namespace {

/// Compares each element's address with the one that Eigen assigns to.
template <class X>
void require_addresses(X&& x) {
  using type = typename std::remove_cvref_t<X>;
  if constexpr ((type::Flags & Eigen::DirectAccessBit) != 0) {
    const auto v = gd::view_of(x);
    Eigen::internal::evaluator<std::remove_cvref_t<decltype(x.derived())>> eigen(x.derived());
    bool same = v.shape() ==
                (type::IsVectorAtCompileTime ? gd::dims{x.size()} : gd::dims{x.rows(), x.cols()});
    for (Eigen::Index i = 0; same && i < x.rows(); ++i) {
      for (Eigen::Index j = 0; j < x.cols(); ++j)
        same = same && &eigen.coeffRef(i, j) == (v.rank() == 1 ? &v(i + j) : &v(i, j));
    }
    CAPTURE(typeid(type).name());
    CHECK(same);
  }
}

/// Likewise for a view, and for views of it.
template <class X>
void require_nestings(X&& x) {
  require_addresses(x);
  require_addresses(x.transpose());
  require_addresses(x.array());
  require_addresses(x.diagonal());
  require_addresses(x.transpose().diagonal(x.rows() > 1 ? 1 : 0));
  require_addresses(x.block(0, 0, x.rows(), x.cols()));
  require_addresses(x.row(x.rows() - 1));
  require_addresses(x.col(x.cols() - 1));
  require_addresses(x(seq(0, x.rows() - 1, fix<2>), seqN(0, x.cols())));
}

}  // namespace

TEMPLATE_TEST_CASE_SIG("each element of an Eigen view is where Eigen has it", "",
                       ((int Order), Order), Eigen::ColMajor, Eigen::RowMajor) {
  using matrix = Eigen::Matrix<float, Dynamic, Dynamic, Order>;
  matrix m(6, 8);
  require_nestings(m);
  require_nestings(m.block(1, 2, 4, 3));
  require_nestings(Eigen::Map<matrix, 0, Eigen::Stride<Dynamic, Dynamic>>(m.data(), 3, 3, {16, 2}));
#if EIGEN_VERSION_AT_LEAST(3, 4, 90)  // Before that, a slice has no direct access.
  require_nestings(m(seq(1, 5, 2), seq(0, 7, 3)));
#endif

  require_nestings(m.template reshaped<Order>(4, 12));
  require_addresses(m(1, seq(0, 7, 2)));
  require_addresses(m(1, seq(0, 7, 2)).transpose());
  require_addresses(m(seq(0, 5, 2), 3));
  require_addresses(m(seq(5, 0, -2), seq(7, 1, -3)));
  require_addresses(m(seq(0, 5), seqN(fix<1>, fix<3>, fix<2>)));
  require_addresses(m.template diagonal<-2>());
  require_addresses(m.template reshaped<Order>());
  require_addresses(m.row(2).reshaped(2, 4));
  require_addresses(m.col(2).segment(1, 3));
  require_addresses(Eigen::Ref<matrix>(m.bottomRightCorner(2, 5)));
  Eigen::Matrix<std::complex<float>, Dynamic, Dynamic, Order> c(4, 5);
  require_nestings(c.real());
  require_addresses(c.block(1, 1, 2, 3).imag());
  require_addresses(c.diagonal().real());
  require_addresses(c.row(1).imag());
}

TEST_CASE("slices and diagonals whose strides Eigen misreports are read and written rightly") {
  Eigen::MatrixXf m = Eigen::VectorXf::LinSpaced(16, 0, 15).reshaped(4, 4);
  const Eigen::Map<const Eigen::MatrixXf, 0, Eigen::Stride<8, 2>> map(m.data(), 2, 2);
  CHECK(gd::sum(map.diagonal()) == 10);
#if EIGEN_VERSION_AT_LEAST(3, 4, 90)
  CHECK(gd::sum(m(1, seq(0, 3, 2))) == 10);
  gd::fill(m(1, seq(0, 3, 2)), -1);
  CHECK((m(1, 0) == -1 && m(1, 2) == -1 && m(3, 0) == 3));
#endif
}

TEST_CASE("a reference to an unevaluated Eigen tensor is refused") {
  Eigen::Tensor<float, 2> t(2, 3);
  t.setConstant(1);
  const Eigen::TensorRef<const Eigen::Tensor<float, 2>> stored = t;
  const Eigen::TensorRef<const Eigen::Tensor<float, 2>> unevaluated = t + t;
  CHECK(gd::sum(stored) == 6);
  CHECK_THROWS_WITH(gd::sum(unevaluated), ContainsSubstring("an expression with no storage"));
}
