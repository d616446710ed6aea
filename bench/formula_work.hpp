#pragma once

#include <guardiv/array/tensor.hpp>

namespace bench {

enum class formula {
  ndvi,
  flat_field,
  dot,
  mean_of_quotients,
  nodata_all,
  nodata_columns,
  nodata_rows,
  tokens
};

inline constexpr float nodata = 0;

/// Matrices of one shape, but for the tokens' mask and the results of reductions.
struct formula_operands {
  gd::tensor<std::uint16_t> first, second, third, counts;
  gd::tensor<float> a, b, out, results;
  gd::tensor<std::int64_t> mask;
};

/// formula_work.cpp, at the benchmark's flags; and with none, but with guardiv::dispatch.
void flagged_formula(formula which, formula_operands& x);
void dispatched_formula(formula which, formula_operands& x);

}  // namespace bench
