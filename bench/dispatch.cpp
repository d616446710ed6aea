// guardiv::dispatch with no flags, against the same calls at an -march.

#include "formula_cases.hpp"

namespace bench {

using floats = gd::tensor<float>;

void dispatched_work(bool divides, const floats& a, const floats& b, floats& out);
void native_work(bool divides, const floats& a, const floats& b, floats& out);

namespace {

contest dispatch(bool divides) {
  return [=](benchmark::State& state, size n) {
    const auto a = random<float>({n.count()});
    const auto b = random<float>(a.shape());
    floats out(a.shape());
    race(state, {[&] { dispatched_work(divides, a, b, out); },
                 {{"-march=native", [&] { native_work(divides, a, b, out); }}}});
  };
}

subject add_all() {
  const subject all{"Dispatch, against flags", comparison::unlike};
  all.add("a / b", dispatch(true), {{64, 64}, small, large});
  all.add("sum", dispatch(false), {{64, 64}, small, large});
  for (const formula_case& c : formula_cases) {
    const auto run = [which = c.which](benchmark::State& state, size n) {
      formula_operands x = operands_for(which, n);
      race(state, {[&] { dispatched_formula(which, x); },
                   {{"with flags", [&] { flagged_formula(which, x); }}}});
    };
    all.add(c.name, run, {c.sizes[0]});
  }
  return all;
}

const subject added = add_all();

}  // namespace
}  // namespace bench
