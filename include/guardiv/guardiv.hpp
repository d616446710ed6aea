#pragma once

// All of guardiv but interop/, whose headers need other libraries.

#include <guardiv/array/formula.hpp>
#include <guardiv/core/version.hpp>
#include <guardiv/ops/active_isa.hpp>
#include <guardiv/ops/components.hpp>
#include <guardiv/ops/count.hpp>
#include <guardiv/ops/cumsum.hpp>
#include <guardiv/ops/divide.hpp>
#include <guardiv/ops/divide_backward.hpp>
#include <guardiv/ops/evaluate.hpp>
#include <guardiv/ops/ewm_mean.hpp>
#include <guardiv/ops/extrema.hpp>
#include <guardiv/ops/fill.hpp>
#include <guardiv/ops/filter.hpp>
#include <guardiv/ops/group_mean.hpp>
#include <guardiv/ops/layer_norm.hpp>
#include <guardiv/ops/mean.hpp>
#include <guardiv/ops/median.hpp>
#include <guardiv/ops/minmax.hpp>
#include <guardiv/ops/moments.hpp>
#include <guardiv/ops/moving_mean.hpp>
#include <guardiv/ops/moving_variance.hpp>
#include <guardiv/ops/norm.hpp>
#include <guardiv/ops/normalize.hpp>
#include <guardiv/ops/prod.hpp>
#include <guardiv/ops/quantize.hpp>
#include <guardiv/ops/reduce.hpp>
#include <guardiv/ops/row.hpp>
#include <guardiv/ops/running_moments.hpp>
#include <guardiv/ops/softmax.hpp>
#include <guardiv/ops/sum.hpp>
#include <guardiv/ops/top_k.hpp>
#include <guardiv/ops/variance.hpp>
#include <guardiv/ops/weighted_mean.hpp>
#include <guardiv/scalar/divides.hpp>
#include <guardiv/scalar/real.hpp>
#include <guardiv/simd/batch.hpp>
#include <guardiv/vec/functions.hpp>
#include <guardiv/vec/geometry.hpp>

// A program may count on this header for `std::vector`.
#include <vector>
