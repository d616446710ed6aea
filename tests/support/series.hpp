#pragma once

// Functions that walk along one axis, against a plain loop over each row.

#include <optional>

#include "support/masked.hpp"

namespace test {

/// A row, with nothing where an element is absent.
using series = std::vector<std::optional<real>>;

/// What each position of a row is to become, under a window or a span.
using series_reference = std::function<std::vector<expectation>(const series&, std::int64_t)>;

/// `of` the present elements of each window.
inline series_reference by_window(const reference_function& of) {
  return [=](const series& row, std::int64_t window) {
    std::vector<expectation> results;
    for (auto end = row.begin(); end != row.end();) {
      ++end;
      std::vector<real> members;
      for (auto e = end - std::min<std::int64_t>(window, end - row.begin()); e != end; ++e) {
        if (e->has_value()) members.push_back(**e);
      }
      results.push_back(of(members));
    }
    return results;
  };
}

template <class In>
gd::tensor<expectation> expected_series(const masked_case<In>& c, std::int64_t axis,
                                        std::int64_t window, bool skips,
                                        const series_reference& reference) {
  gd::tensor<expectation> expected(c.shape);
  gd::dims starts = c.shape;
  starts[axis] = 1;
  for_each_index(starts, [&](gd::dims i) {
    series row;
    for (i[axis] = 0; i[axis] < c.shape[axis]; ++i[axis]) {
      const real x = value(at(c.x.view, i));
      row.push_back(at(c.mask.view, i) && !(skips && std::isnan(x)) ? std::optional(x)
                                                                    : std::nullopt);
    }
    i[axis] = 0;
    for (const expectation& e : reference(row, window)) at(expected.view(), i) = e, ++i[axis];
  });
  return expected;
}

/// Holds `call(x, axis, window, out, where)` to `reference`, now and then in place. Unless it
/// `skips` NaN and what is masked, the call may ignore its last argument.
template <class In, class Out, class Call>
void require_series(const std::function<In(generator&)>& make, bool skips,
                    const series_reference& reference, const Call& call) {
  generator random(1);
  for (int trial = 0; trial < 150; ++trial) {
    const masked_case<In> c(random, make, skips);
    if (c.shape.empty()) continue;
    const std::int64_t axis = random.between(0, c.shape.size() - 1);
    const std::int64_t window = random.between(1, random.one_in(4) ? 150 : 9);
    const auto expected = expected_series(c, axis, window, skips, reference);
    const scattered<Out> other(c.shape, random);
    const scattered<Out>* out = &other;
    if constexpr (std::is_same_v<In, Out>) out = trial % 3 == 0 ? &c.x : out;
    CAPTURE(trial, c.shape, c.x.view.strides(), axis, window);
    call(c.x.view, axis, window, out->view, gd::where(c.mask.view));
    require_expected(*out, [all = expected.view()](const gd::dims& i) { return at(all, i); });
  }
}

/// Prices: a narrow spread beside an offset, with an outlier now and then.
template <class T>
T price(generator& random) {
  return static_cast<T>(random.one_in(200) ? 1e30 : random.normal(sizeof(T) == 8 ? 1e12 : 5e4));
}

/// `call(x, axis, out, execution)` has the same bits for rows, for columns, for a row alone, and on
/// threads.
template <class T, class Call, class Threads>
void require_same_in_any_batch(const Threads& threads, const Call& call) {
  generator random(3);
  constexpr std::int64_t rows = 37, n = 9001;
  gd::tensor<T> x({rows, n}), by_rows(x.shape()), turned({n, rows}), by_columns(turned.shape()),
      alone({n});
  for_each_index(x.shape(), [&](const gd::dims& i) {
    turned(i[1], i[0]) = x(i[0], i[1]) = random.one_in(9) ? NAN : price<T>(random);
  });
  if constexpr (sizeof(T) == 8)
    turned(5000, 2) = x(2, 5000) = 1e300, turned(70, 9) = x(9, 70) = 1e-300;
  call(x.view(), 1, by_rows.view(), threads);
  call(turned.view(), 0, by_columns.view(), threads);
  call(gd::view(&x(3, 0), {n}), 0, alone.view(), threads);
  const auto of_rows = [&](const gd::dims& i) { return by_rows(i[0], i[1]); };
  require_close(x.shape(), of_rows, [&](const gd::dims& i) { return by_columns(i[1], i[0]); });
  require_close(
      {n}, [&](const gd::dims& i) { return alone(i[0]); },
      [&](const gd::dims& i) { return by_rows(3, i[0]); });
}

}  // namespace test
