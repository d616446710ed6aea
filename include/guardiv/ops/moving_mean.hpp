#pragma once

#include <guardiv/engine/row.hpp>
#include <guardiv/kernel/window.hpp>
#include <guardiv/scalar/exact_integer.hpp>
#include <guardiv/scalar/guarded_finish.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

template <element In, element Out, presence P, class Finish>
struct moving_mean_job {
  /// A double has the digits to spare for a window of narrow elements, unless the result is as
  /// wide.
  static constexpr bool wide = sizeof(In) == 8 || (sizeof(In) == 4 && integer<In>) ||
                               (floating<In> && std::same_as<Out, double>);

  Finish divide;
  std::int64_t window;
  /// The elements from one position along the axis to the next, in row-major order.
  std::int64_t inner;

  static void run(const void* self, group& g) {
    static_cast<const moving_mean_job*>(self)->scan_all(g, nullptr);
  }

  static void try_out(const void* self, group& g, std::int64_t& least) {
    static_cast<const moving_mean_job*>(self)->scan_all(g, &least);
  }

  /// Neighbouring rows go a register at a time, if there are enough of them.
  void scan_all(const group& g, std::int64_t* least) const {
    for (std::int64_t first = 0; first < g.size;) {
      const std::int64_t left = g.width - first % g.width;
      if constexpr (GUARDIV_SIMD && Finish::has_lanes) {
        using V = single<double, native_arch>;
        if (left >= V::width && least == nullptr) {
          const bool along = stride_order(g.sites->element) < stride_order(g.sites->output);
          const std::int64_t n = lesser<std::int64_t>(left, along ? 8 : 128) / V::width * V::width;
          scan<V>(g.part(first, n), nullptr);
          first += n;
          continue;
        }
      }
      scan<double>(g.part(first++, 1), least);
    }
  }

  template <class V>
  void scan(const group& g, std::int64_t* least) const {
    using scanner = window_scan<In, wide, P, V>;
    using sum = typename scanner::sum;
    constexpr std::int64_t lanes = lane_traits<V>::size;
    const scanner s(window, g.count());
    const buffer memory(g.size / lanes * s.bytes());
    for (std::int64_t k = 0; k < g.size / lanes; ++k)
      __builtin_memset(memory.get() + k * s.bytes(), 0,
                       static_cast<std::size_t>(s.cleared_bytes()));
    const site& mask = g.other(reduction_loops::mask);
    const std::int64_t most = greater<std::int64_t>(stage_bytes / 8 / g.size, 8);
    for (std::int64_t first = 0, n = 0; first < g.count(); first += n) {
      scratch room = g.room;
      n = lesser(most, g.count() - first);
      const outputs::region piece{first, n, g.size > 1};
      const auto rows_of = [&](plane p, std::int64_t size) {
        return g.size > 1 ? p : plane{p.data, size, size};
      };
      const auto fetch = [&]<class T>(const site& at, T /*type*/) {
        const plane direct = at.array->made == nullptr ? g.in_place(at, piece) : plane{};
        return rows_of(direct.data != nullptr
                           ? direct
                           : g.fetch(input_as<T, T>(*at.array), at, first, n, piece.turned, room),
                       sizeof(T));
      };
      const plane x = fetch(*g.sites, In{});
      const plane present = has_mask(P) ? fetch(mask, std::uint8_t{}) : plane{};
      const plane direct = least == nullptr ? g.in_place(g.out(), piece) : plane{};
      const plane made = direct.data != nullptr ? direct
                                                : dense(room.take<Out>(n * g.size),
                                                        piece.turned ? g.size : n, sizeof(Out));
      const plane out = rows_of(made, sizeof(Out));
      for (std::int64_t c = 0; c < g.size; c += lanes) {
        const auto run = [&](const auto& emit) GUARDIV_ALWAYS {
          s.run(memory.get() + c / lanes * s.bytes(), first, n, x.from(0, c), present.from(0, c),
                emit);
        };
        const auto size = static_cast<double>(window);
        if (!wide && !drops_some(P) && sizeof(Out) < 8 && first + 1 >= window &&
            divide.keeps(size)) {
          // Whole windows need no guard. A reciprocal would round ties differently from `finish`.
          run([to = out.from(0, c), by = V(size)](std::int64_t i, const sum& w)
                  GUARDIV_ALWAYS { store<Out>(to.at(i), w.total.over(by)); });
        } else {
          run([&, to = out.from(0, c)](std::int64_t i, const sum& w)
                  GUARDIV_ALWAYS { finish(w, first + i, to.at(i), g, least); });
        }
      }
      if (least == nullptr && direct.data == nullptr)
        g.move(made, copier<Out>(), g.out(), piece, true);
    }
  }

  GUARDIV_HOST_INLINE static Out mean_of(const running_sum<double, wide>& total, double count) {
    if constexpr (long_integer<In> && integer<Out>) {
      // Both parts of the sum are whole, and together they have all its digits.
      const exact_integer exact(static_cast<int128>(total.plain.sum) +
                                static_cast<int128>(total.plain.lost));
      return exact.template mean<Out>("moving_mean", static_cast<std::int64_t>(count),
                                      rounding::nearest);
    } else {
      return convert<Out>(total.over(count));
    }
  }

  template <class V, bool Counted>
  GUARDIV_HOST_INLINE void finish(const window_sum<V, wide, Counted>& w, std::int64_t position,
                                  std::byte* to, const group& g, std::int64_t* least) const {
    V count(static_cast<double>(lesser(position + 1, window)));
    if constexpr (Counted) count = w.count;
    if constexpr (element<V>) {
      if (least != nullptr && divide.refuses(count)) {
        const std::int64_t row =
            reinterpret_cast<std::intptr_t>(g.other(reduction_loops::numbers).data);
        lower_shared(*least, (row / inner * g.count() + position) * inner + row % inner);
      }
      write(to,
            divide.keeps(count) ? mean_of(w.total, count) : divide.guarded(w.total.value(), count));
    } else {
      const auto plain = divide.keeps_lanes(count) & (count > V(0));
      const V mean = w.total.over(at_least(count, V(1)));
      store<Out>(
          to, any_lane(!plain) ? select(plain, mean, divide.lanes(w.total.value(), count)) : mean);
    }
  }
};

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// The mean of each element and the `window - 1` before it along an axis, or as many as there are.
/// Its time does not depend on the window, and nothing outside a window changes that window's mean.
/// One with nothing present is 0 / 0 under the guard.
template <detail::array_or_formula X, array_like Out, policy... Ps>
void moving_mean(const X& x, const detail::one_axis auto& axis, std::integral auto window,
                 Out&& out, const Ps&... policies) {
  using namespace detail;
  const axes list = single_axis("moving_mean", axis);
  auto call =
      row_call<double, kind::guard, kind::missing>("moving_mean", x, list, out, policies...);
  if (window < 1)
    fail<std::invalid_argument>(call.function, "the window must be at least 1, but is ",
                                to_count(window));
  using In = typename decltype(call)::input;
  using Result = typename decltype(call)::output;
  auto g = guard_of_mean<In, Result>(policies...);
  if constexpr (integer<In> && integer<Result>) {
    static_assert(
        holds<Result>(limits<In>::lowest()) && holds<Result>(limits<In>::max()),
        "guardiv: an integer out of a moving mean must hold every value of the elements.");
  }
  using Finish = finish_by_count<Result, decltype(g)>;
  constexpr presence p = presence_for<In, Ps...>;
  using job = moving_mean_job<In, Result, p, Finish>;
  std::int64_t inner = 1;
  for (int i = __builtin_ctz(call.axes) + 1; i < call.values.shape.size(); ++i)
    inner *= call.values.shape[i];
  const job self{Finish(g),
                 static_cast<std::int64_t>(
                     lesser<std::uint64_t>(unsigned_abs(window), unsigned_abs(call.count()))),
                 inner};
  if (!call.has_outputs()) return;
  self.divide.check(call.function, 1);
  const strided* const inputs[] = {&call.values};
  group_job work{call.function, inputs, 1,     call.mask, &call.result_array, nullptr, call.axes,
                 call.threads,  8,      false, &self,     &job::run};
  if constexpr (drops_some(p) && Finish::checks) work.on_trial = &job::try_out;
  run_rows_into_output(work, copier<Result>());
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
