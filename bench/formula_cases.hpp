#pragma once

#include "data.hpp"
#include "formula_work.hpp"

// The formulas that are timed, and their operands.

namespace bench {

struct formula_case {
  const char* name;
  formula which;
  std::vector<size> sizes = {small, large};
};

inline const formula_case formula_cases[] = {
    {"(a - b) / (a + b), uint16", formula::ndvi},
    {"flat field, uint16", formula::flat_field},
    {"sum(a * b)", formula::dot},
    {"mean of guarded quotients", formula::mean_of_quotients},
    {"mean without nodata", formula::nodata_all},
    {"mean of columns without nodata", formula::nodata_columns},
    {"mean of rows without nodata", formula::nodata_rows},
    {"mean over 8 × 128 masked tokens", formula::tokens, {{1024, 384}}}};

inline formula_operands operands_for(formula which, size n) {
  formula_operands x;
  const gd::dims shape{n.rows, n.columns};
  if (which == formula::ndvi || which == formula::flat_field) {
    x.first = random<std::uint16_t>(shape, 0.1);
    x.second = random<std::uint16_t>(shape, 0.1);
    x.counts = x.third = random<std::uint16_t>(shape);
    x.out = gd::tensor<float>(shape);
  } else if (which == formula::tokens) {
    x.a = random<float>({8, n.rows / 8, n.columns});
    x.mask = gd::tensor<std::int64_t>({8, n.rows / 8, 1});
    for (int s = 0; s < 8; ++s) gd::fill(gd::view(&x.mask(s, 0, 0), {n.rows / 8 - 10 * s}), 1);
    x.results = gd::tensor<float>({8, n.columns});
  } else {
    x.a = random<float>(shape, 0.1);
    x.b = random<float>(shape);
    x.results = gd::tensor<float>({which == formula::nodata_rows ? n.rows : n.columns});
  }
  return x;
}

}  // namespace bench
