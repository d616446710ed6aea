#pragma once

#include <guardiv/guardiv.hpp>

#include <Eigen/Core>

// Eigen 3.4 and 5.

// Declared here so that Eigen's unsupported modules need not be included.
namespace Eigen {
template <typename DerivativeType>
class AutoDiffScalar;
}  // namespace Eigen

namespace guardiv {

template <>
struct number_format<Eigen::half> {
  using type = half;
};

template <>
struct number_format<Eigen::bfloat16> {
  using type = bfloat16;
};

template <class Derivative>
struct real_value<Eigen::AutoDiffScalar<Derivative>> {
  using type = Eigen::AutoDiffScalar<typename std::remove_cvref_t<Derivative>::PlainObject>;
};

namespace detail {

template <class Derived>
void as_dense_base(const Eigen::DenseBase<Derived>&);

template <class X>
concept eigen_dense = requires(const X& x) {
  as_dense_base(x);
};

template <class X>
concept eigen_tensor = !eigen_dense<X> && requires(const X& x) {
  typename X::Scalar;
  requires(
      requires { X::NumDimensions; } || requires { X::NumIndices; });
  x.eval();
};

template <class T>
using eigen_scalar =
    std::conditional_t<std::same_as<T, half>, Eigen::half,
                       std::conditional_t<std::same_as<T, bfloat16>, Eigen::bfloat16, T>>;

template <class T>
concept number_or_bool = element<T> || std::same_as<const T, const bool>;

template <class Stride, class T>
GUARDIV_HOST_INLINE auto eigen_map(const view<T>& v, const Stride& stride) {
  if (v.rank() > 2) fail<shape_error>("to_eigen", "shape ", v.shape(), " has more than two axes");
  using scalar = eigen_scalar<std::remove_const_t<T>>;
  using matrix = Eigen::Matrix<scalar, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  using map = Eigen::Map<std::conditional_t<std::is_const_v<T>, const matrix, matrix>,
                         Eigen::Unaligned, Stride>;
  return map(reinterpret_cast<scalar*>(as_bytes(v.data())), v.rank() > 0 ? v.shape()[0] : 1,
             v.rank() > 1 ? v.shape()[1] : 1, stride);
}

inline namespace GUARDIV_ABI {

template <class X, template <class...> class Template>
inline constexpr bool instance_of = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool instance_of<Template<Arguments...>, Template> = true;

/// Where Eigen keeps element (i, j) of an expression with direct access. A view that hands its
/// indices on to another is followed there, since its own stride members may be wrong.
template <class X>
const typename X::Scalar* eigen_address(const X& x, Eigen::Index i, Eigen::Index j) {
  if constexpr (instance_of<X, Eigen::Transpose>) {
    return eigen_address(x.nestedExpression().derived(), j, i);
  } else if constexpr (instance_of<X, Eigen::ArrayWrapper> ||
                       instance_of<X, Eigen::MatrixWrapper>) {
    return eigen_address(x.nestedExpression().derived(), i, j);
  } else if constexpr (instance_of<X, Eigen::IndexedView>) {
    return eigen_address(x.nestedExpression().derived(), x.rowIndices()[i], x.colIndices()[j]);
  } else if constexpr (instance_of<X, Eigen::CwiseUnaryView>) {
    const auto* whole = eigen_address(x.nestedExpression().derived(), i, j);
    return &x.functor()(*const_cast<std::remove_cvref_t<decltype(*whole)>*>(whole));
  } else if constexpr (requires { x.nestedExpression(), x.index(); }) {  // A diagonal.
    return eigen_address(x.nestedExpression().derived(), i + greater<Eigen::Index>(-x.index(), 0),
                         i + greater<Eigen::Index>(x.index(), 0));
  } else if constexpr (std::is_reference_v<decltype(Eigen::internal::evaluator<X>(x).coeff(i,
                                                                                           j))>) {
    return &Eigen::internal::evaluator<X>(x).coeff(i, j);
  } else {
    return x.data() + i * x.rowStride() + j * x.colStride();
  }
}

template <element T, class Division>
struct eigen_division_functor : division_functor<T, Division> {
  template <class Packet>
  [[nodiscard]] GUARDIV_HOST_INLINE Packet packetOp(const Packet& a, const Packet& b) const {
    // Eigen's packets may be wider or narrower than a register here.
    using V = single<T, native_arch>;
    using Extent = std::conditional_t<(sizeof(Packet) < sizeof(V)), partial, whole>;
    Extent extent{};
    if constexpr (sizeof(Packet) < sizeof(V)) extent.count = sizeof(Packet) / sizeof(T);
    Packet q = a;
    for (std::size_t i = 0; i < sizeof(Packet); i += sizeof(V)) {
      store<T>(as_bytes(&q) + i,
               this->divide(load<V>(as_bytes(&a) + i, extent), load<V>(as_bytes(&b) + i, extent)),
               extent);
    }
    return q;
  }
};

}  // namespace GUARDIV_ABI
}  // namespace detail

/// Vectors known as such at compile time have rank 1, and all else is (rows, cols).
template <detail::eigen_dense X>
struct array_adapter<X> {
  GUARDIV_HOST_INLINE static auto view(auto& x) {
    constexpr bool stored = (X::Flags & Eigen::DirectAccessBit) != 0;
    static_assert(stored, "guardiv: this Eigen expression has no storage, so call .eval() on it.");
    if constexpr (!stored) {
      return guardiv::view<const typename X::Scalar>(nullptr, {0});
    } else {
      constexpr bool writable = (X::Flags & Eigen::LvalueBit) != 0 &&
                                !std::is_const_v<std::remove_reference_t<decltype(x)>>;
      using T = std::conditional_t<writable, typename X::Scalar, const typename X::Scalar>;
      const auto address = [&x](const dims& i) GUARDIV_ALWAYS {
        if constexpr (!X::IsVectorAtCompileTime)
          return detail::eigen_address(x.derived(), i[0], i[1]);
        const bool column = x.cols() == 1;
        return detail::eigen_address(x.derived(), column ? i[0] : 0, column ? 0 : i[0]);
      };
      return detail::view_by_addresses<T>(
          X::IsVectorAtCompileTime ? dims{x.size()} : dims{x.rows(), x.cols()}, address);
    }
  }
};

template <detail::eigen_tensor X>
struct array_adapter<X> {
  GUARDIV_HOST_INLINE static auto view(auto& x) {
    static_assert(
        requires { x.data(); },
        "guardiv: this Eigen expression has no storage, so assign it to a Tensor.");
    constexpr bool row_major = int{X::Layout} == int{Eigen::RowMajor};
    dims shape;
    for (int i = 0; i < X::NumIndices; ++i) {
      shape.push_back(
          x.dimension(static_cast<unsigned>(row_major ? i : int{X::NumIndices} - 1 - i)));
    }
    const guardiv::view stored(x.data(), shape);
    if (x.data() == nullptr && stored.size() > 0) {
      detail::fail<std::invalid_argument>(
          "view_of",
          "this Eigen tensor refers to an expression with no storage, so assign it to a Tensor");
    }
    return row_major ? stored : stored.transpose();
  }
};

/// The same memory as an Eigen matrix; one axis is a column. Throws `shape_error` above rank 2,
/// or for a broadcast view.
template <detail::number_or_bool T>
[[nodiscard]] GUARDIV_HOST_INLINE auto to_eigen(const view<T>& v) {
  // An Eigen::Ref takes a stride of 0 for the default one, and would read past the end.
  for (int i = 0; i < v.rank(); ++i) {
    if (v.strides()[i] == 0 && v.shape()[i] > 1 && v.size() > 0)
      detail::fail<shape_error>("to_eigen", "axis ", i,
                                " is broadcast, so use Eigen's replicate or gd::evaluate it first");
  }
  return detail::eigen_map(
      v, Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>(v.rank() > 0 ? v.strides()[0] : 1,
                                                       v.rank() > 1 ? v.strides()[1] : 1));
}

template <detail::number_or_bool T>
[[nodiscard]] GUARDIV_HOST_INLINE auto to_eigen(tensor<T>& t) {
  return detail::eigen_map(t.view(), Eigen::Stride<0, 0>());
}

template <detail::number_or_bool T>
[[nodiscard]] GUARDIV_HOST_INLINE auto to_eigen(const tensor<T>& t) {
  return detail::eigen_map(t.view(), Eigen::Stride<0, 0>());
}

template <detail::number_or_bool T>
void to_eigen(const tensor<T>&&) = delete;  // It would outlive the tensor: give that a name first.

/// A copy, as a fixed column vector.
template <element T, int N>
[[nodiscard]] GUARDIV_HOST_INLINE auto to_eigen(const vec<T, N>& v) {
  Eigen::Matrix<detail::eigen_scalar<T>, N, 1> result;
  for (int i = 0; i < N; ++i) result[i] = detail::convert<detail::eigen_scalar<T>>(v[i]);
  return result;
}

/// A copy of a fixed vector of 2 to 4 elements, or of an expression for one.
template <class Derived>
requires(Derived::IsVectorAtCompileTime != 0 && Derived::SizeAtCompileTime >= 2 &&
         Derived::SizeAtCompileTime <= 4) [[nodiscard]] GUARDIV_HOST_INLINE
    auto from_eigen(const Eigen::DenseBase<Derived>& v) {
  using T = detail::canonical_t<typename Derived::Scalar>;
  const typename Derived::PlainObject plain = v;
  return detail::generate<vec<T, Derived::SizeAtCompileTime>>(
      [&](int i) GUARDIV_ALWAYS { return plain[i]; });
}

inline namespace GUARDIV_ABI {

/// `gd::divides` with a packet path, for `a.binaryExpr(b, gd::eigen_divides<float>(gd::guard{}))`.
template <element T, policy... Ps>
[[nodiscard]] auto eigen_divides(const Ps&... policies) {
  const auto functor = divides<T>(policies...);
  return detail::eigen_division_functor<T, decltype(functor.divide)>{functor};
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv

template <class T, class Division>
struct Eigen::internal::functor_traits<guardiv::detail::eigen_division_functor<T, Division>> {
  enum {
    Cost = functor_traits<scalar_quotient_op<T, T>>::Cost + 2 * int{NumTraits<T>::AddCost},
    PacketAccess = std::floating_point<T> && GUARDIV_SIMD,
    IsRepeatable = true
  };
};
