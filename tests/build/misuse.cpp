// Each case must fail to compile, with the sentence beside its name as the first error.

#if defined(array_eigen_expression)
#include <guardiv/interop/eigen.hpp>
#elif defined(array_without_interop)
#include <guardiv/guardiv.hpp>

#include <Eigen/Core>
#elif defined(array_of_complex)
#include <guardiv/guardiv.hpp>

#include <complex>
#elif defined(GPU)
#include <guardiv/gpu.hpp>
#elif defined(ARRAYS)
#include <guardiv/guardiv.hpp>
#else
#include <guardiv/policy/reduction.hpp>
#include <guardiv/scalar/divide.hpp>
#endif

void misuse([[maybe_unused]] float (&floats)[4], [[maybe_unused]] int (&ints)[4]) {
#if defined(integer_infinity)  // an integer has no epsilon, infinity, NaN or subnormal value.
  gd::limits<int>::infinity();
#elif defined(infinity_of_narrowest)      // this format has no infinity.
  gd::limits<gd::float8_e4m3>::infinity();
#elif defined(limits_of_bool)             // limits<T> needs a floating or integer element type.
  gd::limits<bool> limits;
#elif defined(two_guards)                 // pass at most one policy of each kind.
  (void)gd::divide(1.0, 2.0, gd::guard{}, gd::checked{});
#elif defined(foreign_policy)             // this function does not take gd::keep_dims.
  (void)gd::divide(1.0, 2.0, gd::keep_dims);
#elif defined(integer_nan)                // integer division takes guard or checked
  (void)gd::divide(1, 2, gd::mark_nan{});
#elif defined(constant_negative_epsilon)  // constant expression|constexpr.* function
  constexpr gd::guard g{-1.0};
#elif defined(array_two_integer_types)    // integer arrays of two types have no common quotient
  short shorts[4] = {};
  (void)gd::divide(ints, shorts);
#elif defined(array_const_out)            // out must be writable
  gd::divide(floats, 2, gd::view<const float>(floats, {4}));
#elif defined(array_guarded_sum)          // this function does not take a guard.
  gd::sum(floats, gd::guard{});
#elif defined(array_bare_axis)            // a reduction takes an array, then optionally gd::axes
  gd::sum(floats, 0);
#elif defined(array_eigen_expression)     // has no storage, so call .eval
  gd::sum(Eigen::Vector3f::Ones() * 2);
#elif defined(array_parallel_without_openmp)  // gd::parallel needs OpenMP
  gd::sum(floats, gd::parallel{});
#elif defined(array_exact_variance)           // only sum and mean can be exact.
  gd::variance(floats, gd::exact);
#elif defined(array_accumulated_integers)     // integer sums are exact
  gd::sum(std::vector<std::int64_t>{}, gd::accumulate_in<double>);
#elif defined(array_accumulated_total)        // integer sums are exact
  (void)gd::row::mean(ints, gd::accumulate_in<double>);
#elif defined(array_vectors_as_taps)          // taps must be numbers
  gd::filter(floats, gd::axes{0}, std::vector<gd::float2>(3), floats);
#elif defined(array_bare_epsilon)     // divide takes two numbers or arrays, then optionally an out
  gd::divide(floats, floats, 1e-7);
#elif defined(array_nested)           // elements must be floating or integer numbers
  gd::mean(std::vector<std::vector<float>>{});
#elif defined(array_of_bool)          // elements must be floating or integer numbers
  bool flags[4] = {};
  gd::sum(flags);
#elif defined(array_of_complex)       // elements must be floating or integer numbers
  (void)gd::divide(std::vector<std::complex<float>>{}, 2);
#elif defined(array_without_interop)  // include <guardiv/interop/eigen.hpp>
  gd::sum(Eigen::Matrix2f{});
#elif defined(array_vector_gradient)  // the gradients of numbers cannot be vectors.
  gd::divide_backward(gd::float2(1), floats, floats, floats, gd::none);
#elif defined(array_unknown_order)    // has a shape in an unknown order
  struct image : std::vector<float> {
    int height() const;
  };
  gd::sum(image{});
#elif defined(array_dangling_view)    // a view would outlive this temporary
  (void)gd::view_of(std::vector<float>(3));
#elif defined(array_dangling_components)   // a view would outlive this temporary
  (void)gd::components(gd::divide(std::vector<gd::float3>(3), 2));
#elif defined(array_dangling_formula)      // a formula would outlive this temporary
  (void)(gd::lazy(floats) + std::vector<float>(4));
#elif defined(array_dangling_mask)         // a mask would outlive this temporary
  (void)gd::where(std::vector<int>(4));
#elif defined(array_dangling_gain)         // a gain or a bias would outlive this temporary
  (void)gd::affine(floats, std::vector<float>(4));
#elif defined(array_checked_formula)       // a formula cannot check all denominators first
  (void)gd::quotient(floats, floats, gd::checked{});
#elif defined(array_condition_as_number)   // a condition is not a number
  gd::sum(gd::lazy(floats) > 0);
#elif defined(array_floating_mask)         // a mask is a condition, or an array of bool or integers
  (void)gd::where(floats);
#elif defined(array_narrow_moving_mean)    // must hold every value of the elements
  short shorts[4] = {};
  gd::moving_mean(ints, 0, 2, shorts);
#elif defined(array_dangling_weights)      // weights would outlive this temporary
  (void)gd::weights(std::vector<float>(4));
#elif defined(array_integer_weighted)      // with gd::weights, out must be floating
  gd::group_sum(ints, ints, ints, gd::weights(floats));
#elif defined(array_cumsum_of_formula)     // needs an array of integers
  gd::cumsum(gd::lazy(ints) + 1, 0, ints);
#elif defined(array_integer_quotient)      // so call gd::divide
  gd::evaluate(gd::quotient(ints, ints), ints);
#elif defined(array_normalized_vectors)    // for small vectors, pass gd::components
  gd::normalize(std::vector<gd::float3>(2));
#elif defined(array_standardized_vectors)  // to work across the array
  gd::standardize(std::vector<gd::float3>(2));
#elif defined(array_checked_functor)       // a functor cannot check all denominators first
  (void)gd::divides<int>();
#elif defined(array_total_without_axes)    // a total needs axes
  gd::evaluate(gd::lazy(floats) - gd::row::mean(floats), floats);
#elif defined(array_total_in_division)     // a total needs axes
  gd::divide(floats, gd::row::sum(floats), floats);
#elif defined(array_condition_in_total)    // a condition is not a number
  (void)gd::row::sum(gd::lazy(floats) > 0);
#elif defined(array_condition_in_product)  // a condition is not a number
  (void)((gd::lazy(floats) > 0) * floats);
#elif defined(array_too_many_totals)       // a call has at most 8 totals
  const auto three = gd::row::sum(gd::row::sum(gd::row::sum(floats)));
  gd::evaluate(three + three + three, gd::axes{0});
#elif defined(array_too_many_arrays)       // has at most 16 arrays
  const auto x = gd::lazy(floats) + floats + floats + floats + floats + floats;
  gd::evaluate(x + x + x, gd::axes{0});
#elif defined(gpu_tensor)                  // so under gd::on_gpu pass an out
  gd::softmax(floats, gd::axes{0}, gd::on_gpu{});
#elif defined(gpu_groups)                  // this function does not run under gd::on_gpu
  gd::group_sum(floats, ints, floats, gd::on_gpu{});
#elif defined(gpu_windows)                 // this function does not run under gd::on_gpu
  gd::moving_mean(floats, 0, 2, floats, gd::on_gpu{});
#endif
}
