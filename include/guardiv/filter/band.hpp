#pragma once

#include <guardiv/filter/band_plan.hpp>
#include <guardiv/filter/separable_job.hpp>

// Where one band of a filter lies in its arrays, and what it reads past their borders.

namespace guardiv::detail::inline GUARDIV_ABI {

/// Some neighbouring positions of one axis.
struct stretch {
  std::int64_t first;
  std::int64_t count;
};

/// `count` positions from `first` on in some stretch, which are the inputs from `start` on, at a
/// pace of -1, 0 or 1.
struct border_run {
  std::int64_t first;
  std::int64_t count;
  std::int64_t start;
  std::int64_t pace;
};

class band_place {
 public:
  band_place(const separable_job& job, const band_plan& plan) : job_(job), plan_(plan) {}

  /// Finds the outputs of a band, and the inputs that they need.
  void move_to(std::int64_t band) {
    for (int axis = plan_.order.size() - 1; axis >= 0; band /= plan_.bands_along(axis--)) {
      const std::int64_t begin = band % plan_.bands_along(axis) * plan_.heights[axis];
      const std::int64_t end = lesser(begin + plan_.heights[axis], plan_.out.shape[axis]);
      reach_[axis] = inputs_[axis] = outputs_[axis] = {begin, end - begin};
      const axis_weights* weights = job_.weights[plan_.order[axis]];
      if (weights == nullptr) continue;
      reach_[axis] = inputs_[axis] = {0, weights->inputs};
      if (end - begin == weights->outputs && !weights->has_border()) continue;
      std::int64_t low = weights->inputs - 1;
      std::int64_t high = weights->has_border() ? limits<std::int32_t>::lowest() : 0;
      for (const window *w = weights->window_of(begin), *last = weights->window_of(end - 1);
           w <= last; ++w) {
        if (w->count == 0) continue;
        low = lesser(low, w->input + greater<std::int64_t>(begin - w->output, 0));
        high = greater(high, w->input + w->count + lesser(w->length, end - w->output) - 1);
      }
      reach_[axis] = {low, greater<std::int64_t>(high - low, 1)};
      if (reach_[axis].count <= weights->inputs) inputs_[axis] = reach_[axis];
    }
  }

  /// Its inputs where they lie, or if some are past a border, a copy in `room(elements)`.
  template <class Room>
  [[nodiscard]] strided inputs(const Room& room) const {
    const strided& x = *job_.in.array;
    bool inside = true;
    dims shape;
    for (int i = 0; i < plan_.in.shape.size(); ++i) {
      inside = inside && inputs_[i].first >= 0 &&
               inputs_[i].first + inputs_[i].count <= plan_.in.shape[i];
      if (i >= plan_.first_axis) shape.push_back(inputs_[i].count);
    }
    if (inside) return cut(x, plan_.in, inputs_);
    const strided band{row_major("filter", shape, x.element_size), room(element_count(shape)),
                       x.element_size};
    stretch parts[max_axes];
    for (int i = 0; i < plan_.in.shape.size(); ++i)
      parts[i] = {i < plan_.first_axis ? inputs_[i].first : 0, inputs_[i].count};
    strided to = band;
    strided from = cut(x, plan_.in, parts);
    extend(to, from, 0);
    return band;
  }

  [[nodiscard]] strided outputs() const { return cut(*job_.out.array, plan_.out, outputs_); }

  [[nodiscard]] stretch outputs_along(int axis) const { return outputs_[axis]; }
  [[nodiscard]] stretch reach_along(int axis) const { return reach_[axis]; }

  /// Cuts positions of an axis into runs in which the border walks the input at one pace.
  template <class Visit>
  void for_each_run(int axis, const stretch& positions, const Visit& visit) const {
    const axis_weights* const weights = job_.weights[plan_.order[axis]];
    const auto inside = [&](std::int64_t i) {
      i += positions.first;
      return weights == nullptr ? i : weights->border.inside(i, weights->inputs);
    };
    for (std::int64_t i = 0, n = 0, count = positions.count; i < count; i += n) {
      const std::int64_t start = inside(i);
      const std::int64_t pace =
          i + 1 < count && unsigned_abs(inside(i + 1) - start) <= 1 ? inside(i + 1) - start : 0;
      n = pace == 1 ? lesser(count - i, plan_.in.shape[axis] - start) : 1;
      while (i + n < count && inside(i + n) == start + n * pace) ++n;
      visit(border_run{i, n, start, pace});
    }
  }

 private:
  /// The band's part of an array, from the plan's first axis on.
  strided cut(const strided& x, const layout& whole, const stretch* parts) const {
    strided band{{}, x.data, x.element_size};
    for (int i = 0; i < whole.shape.size(); ++i) {
      band.data += parts[i].first * whole.strides[i] * x.element_size;
      if (i < plan_.first_axis) continue;
      band.shape.push_back(parts[i].count);
      band.strides.push_back(whole.strides[i]);
    }
    return band;
  }

  /// Copies the inputs of the band, from this axis in.
  void extend(strided& to, strided& from, int axis) const {
    if (axis == to.shape.size()) return copy_array(job_.in.how->copy(), to, from);
    const int own = plan_.first_axis + axis;
    std::byte* const target = to.data;
    std::byte* const origin = from.data;
    for_each_run(own, inputs_[own], [&](const border_run& run) {
      to.shape[axis] = from.shape[axis] = run.count;
      from.strides[axis] = run.pace * plan_.in.strides[own];
      to.data = target + run.first * to.strides[axis] * to.element_size;
      from.data = origin + run.start * plan_.in.strides[own] * from.element_size;
      extend(to, from, axis + 1);
    });
    to.data = target;
    from.data = origin;
  }

  const separable_job& job_;
  const band_plan& plan_;
  /// The positions that the windows of the band reach, and those that it holds. Where they reach
  /// more than the axis has, the band holds just the axis, and its pass adds the border.
  stretch reach_[max_axes] = {};
  stretch inputs_[max_axes] = {};
  stretch outputs_[max_axes] = {};
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
