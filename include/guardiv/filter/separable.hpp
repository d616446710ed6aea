#pragma once

#include <guardiv/cpu/elementwise.hpp>
#include <guardiv/filter/band_plan.hpp>
#include <guardiv/filter/separable_job.hpp>
#include <guardiv/filter/weigh.hpp>

// Applies a weight table to each of some axes. The output is made a band of rows at a time: the
// band's inputs go through one pass for each axis, from the outermost in, between buffers that stay
// in the cache. Nothing here depends on the types of the arrays.

namespace guardiv::detail::inline GUARDIV_ABI {

/// One thread's buffers, and the passes between them.
class band_worker {
 public:
  band_worker(const separable_job& job, const band_plan& plan, const signed_weights& signs,
              scratch room)
      : job_(job),
        plan_(plan),
        signs_(signs),
        room_(room),
        size_(job.in.how->held),
        left_(3 * plan.elements * size_ & -64),
        pool_(left_) {}

  void run(std::int64_t band) {
    locate(band);
    const strided in_band = input_band();
    const strided out_band = cut(*job_.out.array, plan_.out, outputs_);
    source in = job_.in;
    source out = job_.out;
    in.array = &in_band;
    out.array = &out_band;
    if (job_.divide == nullptr) {
      if (job_.readings[0] != nullptr) in.how = job_.readings[0];
      const bool direct = out.how->convert == nullptr && is_row_major(out_band, 0);
      std::byte* made = weigh_all(job_.weights, in, direct ? out_band.data : nullptr);
      if (!direct) map(job_.pass_on, nullptr, out, own(packed(made, out_band.shape)));
      return;
    }
    const std::int64_t n = element_count(out_band.shape);
    const auto weighed = [&](slot to, const axis_weights* const* weights, reading what) {
      in.how = job_.readings[static_cast<int>(what)];
      return weigh_all(weights, in, room(to, n));
    };
    std::byte* terms = weighed(term_sums, job_.weights, reading::values);
    std::byte* weights = weighed(weight_sums, job_.weights, reading::present);
    if (signs_.needed) {
      weighed(unsigned_term_sums, signs_.magnitudes, reading::values);
      weighed(unsigned_weight_sums, signs_.magnitudes, reading::present);
      weighed(hole_sums, signs_.magnitudes, reading::holes);
      size_ == 4 ? tame<float>(n) : tame<double>(n);
    }
    map(job_.divide, job_.divide_parameters, out, own(packed(terms, out_band.shape)),
        own(packed(weights, out_band.shape)));
  }

 private:
  enum slot {
    even,
    odd,
    turned,
    turned_result,
    term_sums,
    weight_sums,
    unsigned_term_sums,
    unsigned_weight_sums,
    hole_sums,
    extended,
    extended_rows,
    slots
  };

  /// Some neighbouring positions of one axis.
  struct stretch {
    std::int64_t first;
    std::int64_t count;
  };

  [[nodiscard]] strided packed(std::byte* data, const dims& shape) const {
    return {row_major("filter", shape, size_), data, size_};
  }

  /// For an array of the compute type.
  [[nodiscard]] source own(const strided& x) const { return source_of(x, *job_.own); }

  template <class... Inputs>
  void map(kernel work, const void* parameters, const source& out, const Inputs&... inputs) const {
    source arrays[] = {out, inputs...};
    walk({{work, nullptr, parameters, sizeof...(inputs)}, arrays}, out.array->shape, room_);
  }

  template <class C>
  void tame(std::int64_t n) {
    const auto sums = [&](slot which) { return reinterpret_cast<C*>(places_[which]); };
    lobes<C>{sums(term_sums),          sums(weight_sums),
             sums(unsigned_term_sums), sums(unsigned_weight_sums),
             sums(hole_sums),          signs_.noise}
        .tame(n);
  }

  static bool is_row_major(const layout& l, int from) {
    std::int64_t stride = 1;
    for (int i = l.shape.size() - 1; i >= from; stride *= l.shape[i--]) {
      if (l.shape[i] != 1 && l.strides[i] != stride) return false;
    }
    return true;
  }

  std::byte* room(int which, std::int64_t elements) {
    if (elements <= capacity_[which]) return places_[which];
    const std::int64_t bytes = ((capacity_[which] = elements) * size_ + 63) & -64;
    return places_[which] = bytes <= left_ ? pool_.get() + (left_ -= bytes)
                                           : (buffers_[which] = buffer(bytes)).get();
  }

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

  /// The inputs of the band where they lie, or a copy if some of them are past a border.
  strided input_band() {
    const strided& x = *job_.in.array;
    bool inside = true;
    dims shape;
    for (int i = 0; i < plan_.in.shape.size(); ++i) {
      inside = inside && inputs_[i].first >= 0 &&
               inputs_[i].first + inputs_[i].count <= plan_.in.shape[i];
      if (i >= plan_.first_axis) shape.push_back(inputs_[i].count);
    }
    if (inside) return cut(x, plan_.in, inputs_);
    const strided band{row_major("filter", shape, x.element_size),
                       room(extended, element_count(shape)), x.element_size};
    stretch parts[max_axes];
    for (int i = 0; i < plan_.in.shape.size(); ++i)
      parts[i] = {i < plan_.first_axis ? inputs_[i].first : 0, inputs_[i].count};
    strided to = band;
    strided from = cut(x, plan_.in, parts);
    extend(to, from, 0);
    return band;
  }

  /// `count` positions from `first` on in some stretch, which are the inputs from `start` on, at a
  /// pace of -1, 0 or 1.
  struct border_run {
    std::int64_t first;
    std::int64_t count;
    std::int64_t start;
    std::int64_t pace;
  };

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

  /// Finds the outputs of a band, and the inputs that they need.
  void locate(std::int64_t band) {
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

  /// Runs every pass, and returns the band as row-major numbers, which are in `destination` if
  /// given.
  std::byte* weigh_all(const axis_weights* const* weights, const source& in,
                       std::byte* destination) {
    dims shape = in.array->shape;
    const axis_weights* tables[max_axes] = {};
    int left = 0;
    for (int i = 0; i < shape.size(); ++i) {
      tables[i] = weights[plan_.order[plan_.first_axis + i]];
      left += tables[i] != nullptr ? 1 : 0;
    }
    const auto next_room = [&](std::int64_t elements) {
      return left == 0 && destination != nullptr ? destination : room(left % 2, elements);
    };
    // The input is weighed where it lies if it can be, and else made row-major first.
    const std::int64_t slice = element_count(shape) / shape[0];
    const bool as_it_lies = job_.readings[0] == nullptr && tables[0] != nullptr && slice >= 16 &&
                            is_row_major(*in.array, 1);
    std::byte* current = in.array->data;
    if (!as_it_lies && (left == 0 || in.how->convert != nullptr || !is_row_major(*in.array, 0))) {
      current = next_room(element_count(shape));
      map(job_.pass_on, nullptr, own(packed(current, shape)), in);
    }
    std::int64_t before = 1;
    for (int i = 0; i < shape.size(); before *= shape[i++]) {
      if (tables[i] == nullptr) continue;
      --left;
      const std::int64_t inputs = shape[i];
      const std::int64_t after = element_count(shape) / before / inputs;
      const int axis = plan_.first_axis + i;
      const stretch made = outputs_[axis];
      shape[i] = made.count;
      std::byte* to = next_room(element_count(shape));
      const void* numbers = tables[i]->doubles.data();
      if (size_ == 4) numbers = tables[i]->floats.data();
      const weighing part{tables[i]->window_of(made.first), numbers, made.first, reach_[axis].first,
                          tables[i]->has_zeros};
      border_.clear();
      if (reach_[axis].count > inputs)
        for_each_run(axis, reach_[axis], [&](const border_run& run) { border_.push_back(run); });
      if (i == 0 && as_it_lies) {
        const std::int64_t size = in.array->element_size;
        weigh(job_.weigh_input, job_.in.how->copy(), part, made.count, after,
              dense(to, after, size_), {current, in.array->strides[0] * size, size});
      } else {
        const bool turn = after < 16 && before >= 4 && tables[i]->varies(after);
        weigh_rows(part, dense(to, shape[i] * after, size_), dense(current, inputs * after, size_),
                   before, after, turn);
      }
      current = to;
    }
    return current;
  }

  /// Makes rows of `to` from those of `from`. If the pass has a border of its own, they are
  /// extended first, in pieces that stay in the cache.
  void weigh(kernel work, kernel copy, const weighing& part, std::int64_t rows, std::int64_t width,
             const plane& to, const plane& from) {
    if (border_.size() == 0) return run_kernel(work, &part, rows, width, to, from);
    const border_run& last = border_[border_.size() - 1];
    const std::int64_t reach = last.first + last.count;
    const std::int64_t piece = greater(band_plan::band_size / reach & -32, band_plan::group);
    for (std::int64_t c = 0, n = 0; c < width; c += n) {
      n = lesser(piece, width - c);
      const plane whole = dense(room(extended_rows, reach * n), n, from.column);
      for (std::int64_t k = 0; k < border_.size(); ++k) {
        const border_run& run = border_[k];
        const plane from_rows{from.at(run.start, c), run.pace * from.row, from.column};
        const bool flat = from_rows.row == whole.row;
        run_kernel(copy, nullptr, flat ? 1 : run.count, flat ? run.count * n : n,
                   whole.from(run.first, 0), from_rows);
      }
      run_kernel(work, &part, rows, n, to.from(0, c), whole);
    }
  }

  /// Weighs along each of `count` rows, whose positions have `after` numbers each. If `turn`,
  /// groups of rows are transposed first, so that the lanes run across them.
  void weigh_rows(const weighing& part, const plane& to, const plane& from, std::int64_t count,
                  std::int64_t after, bool turn) {
    const std::int64_t inputs = from.row / size_;
    const std::int64_t outputs = to.row / size_;
    const auto along = [&](std::byte* target, std::byte* origin, std::int64_t width) {
      weigh(job_.weigh, job_.own->copy(), part, outputs / after, width, dense(target, width, size_),
            dense(origin, width, size_));
    };
    for (std::int64_t r = 0; !turn && r < count; ++r) along(to.at(r), from.at(r), after);
    for (std::int64_t r = 0; turn && r < count; r += band_plan::group) {
      const std::int64_t n = lesser(band_plan::group, count - r);
      const plane from_rows = dense(room(turned, inputs * n), n, size_);
      const plane target = dense(room(turned_result, outputs * n), n, size_);
      // Pieces of this length keep the scattered side of a transposition in the first cache.
      constexpr std::int64_t piece = 64;
      for (std::int64_t c = 0; c < inputs; c += piece) {
        run_kernel(job_.own->copy(), nullptr, lesser(piece, inputs - c), n, from_rows.from(c, 0),
                   {from.at(r, c), size_, from.row});
      }
      along(target.data, from_rows.data, after * n);
      for (std::int64_t c = 0; c < outputs; c += piece) {
        run_kernel(job_.own->copy(), nullptr, n, lesser(piece, outputs - c), to.from(r, c),
                   {target.at(c), size_, target.row});
      }
    }
  }

  const separable_job& job_;
  const band_plan& plan_;
  const signed_weights& signs_;
  scratch room_;
  std::int64_t size_;
  /// The slots share one block as far as it goes. An allocator keeps that for the next call, but
  /// gives several back to the system, which must then map their pages again.
  std::int64_t left_;
  buffer pool_;
  buffer buffers_[slots];
  std::byte* places_[slots] = {};
  std::int64_t capacity_[slots] = {};
  /// The positions that the windows of the band reach, and those that it holds. Where they reach
  /// more than the axis has, the band holds just the axis, and its pass adds the border.
  stretch reach_[max_axes] = {};
  stretch inputs_[max_axes] = {};
  stretch outputs_[max_axes] = {};
  sequence<border_run> border_;
};

/// For arrays of rank 1 or more that are not empty and do not overlap.
GUARDIV_NOINLINE inline void run_separable(const separable_job& job, const workers& threads) {
  const band_plan plan(*job.in.array, *job.out.array, job.weights);
  const signed_weights signs(job);
  const std::int64_t work = element_count(plan.in.shape) + element_count(plan.out.shape);
  const auto run_bands = [&](std::int64_t begin, std::int64_t end, scratch room) {
    band_worker worker(job, plan, signs, room);
    for (std::int64_t band = begin; band < end; ++band) worker.run(band);
  };
  // A filter has its bands on the heap anyway, and its own frames are large.
  scratch_link heap;
  threads.share(threads.pieces_for(4 * work * job.in.how->held, plan.bands), plan.bands,
                scratch(heap), run_bands);
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
