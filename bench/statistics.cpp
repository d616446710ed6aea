// The other reductions, normalization and gradients, along the rows of a float matrix.

#include "data.hpp"

namespace bench {
namespace {

using floats = gd::tensor<float>;
const gd::axes rows{1};

/// Eigen's fastest way with rows is one at a time.
template <class Row>
peer by_rows(size n, Row row) {
  return {"Eigen", [n, row] {
            for (std::int64_t r = 0; r < n.rows; ++r) row(r);
          }};
}

real norm_of(const floats& x, std::int64_t r) {
  return std::sqrt(total(x, 1, r, [](real e) { return e * e; }));
}

void norms(benchmark::State& state, size n) {
  auto x = random<float>({n.rows, n.columns});
  floats out({n.rows});
  race(state, {[&] { gd::norm(x, rows, out); },
               {{"Eigen", [&] { flat(out) = matrix(x).matrix().rowwise().norm(); }}},
               {bytes(x)},
               error_of(
                   out, [&](std::int64_t r) { return norm_of(x, r); }, 256),
               in_python<float>("vector_norm", x.shape(), 1)});
}

void normalize(benchmark::State& state, size n) {
  auto x = random<float>({n.rows, n.columns});
  floats out(x.shape());
  floats lengths({n.rows});
  const auto norms_then_divide = [&] {
    flat(lengths) = matrix(x).matrix().rowwise().norm();
    matrix(out) = matrix(x).colwise() / flat(lengths);
  };
  race(state,
       {[&] { gd::normalize(x, rows, out); },
        {{"Eigen", norms_then_divide}},
        {bytes(x), bytes(out), x.size()},
        error_of(
            out, [&](std::int64_t i) { return x.data()[i] / norm_of(x, i / n.columns); }, 256),
        in_python<float>("normalize", x.shape())});
}

void standardize(benchmark::State& state, size n) {
  auto x = random<float>({n.rows, n.columns});
  floats out(x.shape());
  const auto row = [&](std::int64_t r) {
    const auto deviations = matrix(x).row(r) - matrix(x).row(r).mean();
    matrix(out).row(r) = deviations / std::sqrt(deviations.square().mean());
  };
  race(state, {[&] { gd::standardize(x, rows, out); },
               {by_rows(n, row)},
               {bytes(x), bytes(out), x.size()},
               nullptr,
               in_python<float>("standardize", x.shape())});
}

void variances(benchmark::State& state, size n) {
  auto x = random<float>({n.rows, n.columns});
  floats out({n.rows});
  const auto exact = [&](std::int64_t r) {
    const real mean = total(x, 1, r) / n.columns;
    return total(x, 1, r, [=](real e) { return (e - mean) * (e - mean); }) / n.columns;
  };
  race(state, {[&] { gd::variance(x, rows, out); },
               {by_rows(n,
                        [&](std::int64_t r) {
                          out.data()[r] =
                              (matrix(x).row(r) - matrix(x).row(r).mean()).square().mean();
                        })},
               {bytes(x)},
               error_of(out, exact, 256),
               in_python<float>("var", x.shape(), 1)});
}

void means_without_nan(benchmark::State& state, size n) {
  auto x = random<float>({n.rows, n.columns});
  flat(x) = (flat(x) < 2).select(NAN, flat(x));
  floats out({n.rows});
  const auto row = [&](std::int64_t r) {
    const auto values = matrix(x).row(r);
    out.data()[r] = (values == values).select(values, 0.0F).sum() /
                    (values == values).template cast<float>().sum();
  };
  const auto exact = [&](std::int64_t r) {
    return total(x, 1, r, [](real e) { return std::isnan(e) ? 0 : e; }) /
           total(x, 1, r, [](real e) { return std::isnan(e) ? 0 : 1; });
  };
  race(state, {[&] { gd::mean(x, rows, out, gd::skip_nan); },
               {by_rows(n, row)},
               {bytes(x)},
               error_of(out, exact, 256),
               in_python<float>("nanmean", x.shape(), 1)});
}

void weighted_means(benchmark::State& state, size n) {
  auto x = random<float>({n.rows, n.columns});
  auto w = random<float>(x.shape());
  floats out({n.rows});
  race(state, {[&] { gd::weighted_mean(x, w, rows, out); },
               {by_rows(n,
                        [&](std::int64_t r) {
                          out.data()[r] =
                              (matrix(x).row(r) * matrix(w).row(r)).sum() / matrix(w).row(r).sum();
                        })},
               {bytes(x, w)}});
}

void maxima(benchmark::State& state, size n) {
  auto x = random<float>({n.rows, n.columns});
  floats out({n.rows});
  race(state, {[&] { gd::amax(x, rows, out); },
               {by_rows(n,
                        [&](std::int64_t r) {
                          out.data()[r] = matrix(x).row(r).template maxCoeff<Eigen::PropagateNaN>();
                        })},
               {bytes(x)},
               nullptr,
               in_python<float>("amax", x.shape(), 1)});
}

void positions(benchmark::State& state, size n) {
  auto x = random<float>({n.rows, n.columns});
  gd::tensor<Eigen::Index> out({n.rows});
  race(state, {[&] { gd::argmax(x, rows, out); },
               {by_rows(n, [&](std::int64_t r) { matrix(x).row(r).maxCoeff(out.data() + r); })},
               {bytes(x)},
               nullptr,
               in_python<float>("argmax", x.shape(), 1)});
}

void products(benchmark::State& state, size n) {
  auto x = random<float>({n.rows, n.columns});
  flat(x) = 0.95F + flat(x) / 1000;
  floats out({n.rows});
  race(state, {[&] { gd::prod(x, rows, out); },
               {{"Eigen", [&] { flat(out) = matrix(x).rowwise().prod(); }}},
               {bytes(x)},
               error_of(
                   out,
                   [&](std::int64_t r) {
                     return std::exp(total(x, 1, r, [](real e) { return std::log(e); }));
                   },
                   256)});
}

void gradients(benchmark::State& state, size n) {
  auto grad = random<float>({n.rows, n.columns});
  auto a = random<float>(grad.shape());
  auto b = random<float>({n.columns});
  floats grad_a(a.shape());
  floats grad_b(b.shape());
  const auto eigen = [&] {
    matrix(grad_a) = matrix(grad).rowwise() / flat(b).transpose();
    flat(grad_b).transpose() = -(matrix(grad_a) * matrix(a)).colwise().sum() / flat(b).transpose();
  };
  race(state, {[&] { gd::divide_backward(grad, a, b, grad_a, grad_b, gd::guard{}); },
               {{"Eigen", eigen}},
               {bytes(grad, a), bytes(grad_a), a.size()}});
}

void fill(benchmark::State& state, size n) {
  floats out({n.rows, n.columns});
  race(state, {[&] { gd::fill(out, 1.5F); }, {{"Eigen", [&] { flat(out) = 1.5F; }}}});
}

const subject added = subject{"Statistics and gradients"}
                          .add("l2 norm of rows", norms, {small, large})
                          .add("l2 normalize of rows", normalize, {small, large})
                          .add("standardize of rows", standardize, {small, large})
                          .add("variance of rows", variances, {small, large})
                          .add("l2 norm of short rows", norms, {{1024, 32}})
                          .add("variance of short rows", variances, {{1024, 32}})
                          .add("l2 norm of one row", norms, {{1, 384}})
                          .add("l2 normalize of one row", normalize, {{1, 384}})
                          .add("mean of rows with skip_nan", means_without_nan, {small, large})
                          .add("weighted mean of rows", weighted_means, {small, large})
                          .add("amax of rows", maxima, {small, large})
                          .add("argmax of rows", positions, {small, {1, 128'000}, large})
                          .add("prod of rows", products, {small})
                          .add("divide_backward, b a row", gradients, {small, large})
                          .add("fill", fill, {small, large});

}  // namespace
}  // namespace bench
