// Built twice, with WORK naming the function.

#include "formula_work.hpp"

#include <guardiv/guardiv.hpp>

namespace bench {

void WORK(formula which, formula_operands& x) {
  using gd::lazy;
  switch (which) {
    case formula::ndvi:
      return gd::divide(lazy(x.first) - x.second, lazy(x.first) + x.second, x.out, gd::guard{});
    case formula::flat_field:
      return gd::divide((lazy(x.first) - x.second) * 1000, lazy(x.third) - x.second, x.counts,
                        gd::guard{});
    case formula::dot:
      *x.results.data() = gd::sum(lazy(x.a) * x.b);
      return;
    case formula::mean_of_quotients:
      *x.results.data() = gd::mean(gd::quotient(x.b, x.a, gd::guard{}));
      return;
    case formula::nodata_all:
      *x.results.data() = gd::mean(x.a, gd::where(lazy(x.a) != nodata));
      return;
    case formula::nodata_columns:
    case formula::nodata_rows:
      return gd::mean(x.a, gd::axes{which == formula::nodata_rows ? 1 : 0}, x.results,
                      gd::where(lazy(x.a) != nodata));
    case formula::tokens:
      return gd::mean(x.a, gd::axes{1}, x.results, gd::where(x.mask));
  }
}

}  // namespace bench
