#pragma once

#if defined(GUARDIV_ONEDNN)
#include <omp.h>

#include <dnnl.hpp>
#endif

#include "contest.hpp"

namespace bench {

enum class layer { layer_norm, rms_norm, softmax };

/// oneDNN on rows of floats, with one thread and no more than AVX2; or nothing if it is not there.
#if defined(GUARDIV_ONEDNN)
inline std::vector<peer> onednn(layer which, size n, float* x, float* gain, float* bias,
                                float* out) {
  using namespace dnnl;
  static const engine cpu =
      (set_max_cpu_isa(cpu_isa::avx2), omp_set_num_threads(1), engine(engine::kind::cpu, 0));
  static const stream queue(cpu);
  const memory::desc rows({n.rows, n.columns}, memory::data_type::f32, memory::format_tag::ab);
  const memory::desc row({n.columns}, memory::data_type::f32, memory::format_tag::a);
  const std::unordered_map<int, memory> arguments{{DNNL_ARG_SRC, memory(rows, cpu, x)},
                                                  {DNNL_ARG_DST, memory(rows, cpu, out)},
                                                  {DNNL_ARG_SCALE, memory(row, cpu, gain)},
                                                  {DNNL_ARG_SHIFT, memory(row, cpu, bias)}};
  constexpr prop_kind inference = prop_kind::forward_inference;
  using flags = normalization_flags;
  const flags kind =
      flags::use_scale | (which == layer::rms_norm ? flags::rms_norm : flags::use_shift);
  const primitive step =
      which == layer::softmax
          ? primitive(softmax_forward({cpu, inference, algorithm::softmax_accurate, rows, rows, 1}))
          : layer_normalization_forward({cpu, inference, rows, rows, 1e-5F, kind});
  return {{"oneDNN", [=] { step.execute(queue, arguments); }}};
}
#else
inline std::vector<peer> onednn(layer, size, float*, float*, float*, float*) { return {}; }
#endif

}  // namespace bench
