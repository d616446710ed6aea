#pragma once

#include <guardiv/cpu/elementwise.hpp>
#include <guardiv/filter/band.hpp>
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
        band_(job, plan),
        room_(room),
        size_(job.in.how->held),
        left_(3 * plan.elements * size_ & -64),
        pool_(left_) {}

  void run(std::int64_t band) {
    band_.move_to(band);
    const strided in_band =
        band_.inputs([&](std::int64_t elements) { return room(extended, elements); });
    const strided out_band = band_.outputs();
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
      const stretch made = band_.outputs_along(axis), reach = band_.reach_along(axis);
      shape[i] = made.count;
      std::byte* to = next_room(element_count(shape));
      const void* numbers = tables[i]->doubles.data();
      if (size_ == 4) numbers = tables[i]->floats.data();
      const weighing part{tables[i]->window_of(made.first), numbers, made.first, reach.first,
                          tables[i]->has_zeros};
      border_.clear();
      if (reach.count > inputs)
        band_.for_each_run(axis, reach, [&](const border_run& run) { border_.push_back(run); });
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
  band_place band_;
  scratch room_;
  std::int64_t size_;
  /// The slots share one block as far as it goes. An allocator keeps that for the next call, but
  /// gives several back to the system, which must then map their pages again.
  std::int64_t left_;
  buffer pool_;
  buffer buffers_[slots];
  std::byte* places_[slots] = {};
  std::int64_t capacity_[slots] = {};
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
