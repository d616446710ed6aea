// encoder_block [numbers.bin]
//
// One transformer encoder block, on Eigen's products and guardiv's layers, from seeded weights. Its
// sentences are padded to one length. With an argument it writes its weights, input and output
// there as floats, for tests/numpy/encoder_block.py.

#include <guardiv/interop/eigen.hpp>

#include <cstdio>
#include <cstring>
#include <fstream>
#include <random>

namespace {

using matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using row = Eigen::RowVectorXf;

constexpr int sentences = 3;
constexpr int tokens = 20;
constexpr int width = 48;
constexpr int heads = 4;
constexpr int head = width / heads;
constexpr int lengths[sentences] = {20, 7, 13};

matrix random(int rows, int columns, float size) {
  static std::mt19937 engine(1);
  matrix m(rows, columns);
  for (float& x : m.reshaped<Eigen::RowMajor>())
    x = size * (static_cast<float>(engine() >> 8) * 0x1p-23F - 1);
  return m;
}

struct weights {
  matrix attention_in = random(width, 3 * width, 0.3F);
  matrix attention_out = random(width, width, 0.2F);
  matrix widen = random(width, 2 * width, 0.2F);
  matrix narrow = random(2 * width, width, 0.2F);
  /// The gain and the bias of each layer norm.
  matrix affine = random(4, width, 1);
};

/// Runs `step(first, count)` on the batch, and again on each sentence alone. It gives a tensor
/// whose first axis is the sentences.
template <class Step>
gd::tensor<float> on_batch(const char* name, const Step& step) {
  gd::tensor<float> batch = step(0, sentences);
  for (int s = 0; s < sentences; ++s) {
    const gd::tensor<float> alone = step(s, 1);
    const auto bytes = static_cast<std::size_t>(alone.size()) * sizeof(float);
    if (std::memcmp(alone.data(), batch.data() + s * alone.size(), bytes) != 0)
      throw std::runtime_error(std::string(name) + " depends on the batch");
  }
  std::printf("%-10s gives each sentence the same bits alone and in the batch\n", name);
  return batch;
}

/// Some sentences of a matrix that has a row for each token.
gd::view<const float> part(const matrix& x, int first, int count) {
  return gd::view_of(x).reshape({sentences, tokens, width}).slice(0, first, first + count);
}

matrix add_and_normalize(const matrix& x, const matrix& change, const row& gain, const row& bias) {
  const auto y = on_batch("layer_norm", [&](int first, int count) {
    return gd::layer_norm(gd::lazy(part(x, first, count)) + part(change, first, count),
                          gd::axes{-1}, gd::affine(gain, bias));
  });
  return Eigen::Map<const matrix>(y.data(), x.rows(), width);
}

matrix attend(const matrix& projected, const gd::view<const std::int64_t>& mask) {
  // `which` is 0 for queries, 1 for keys and 2 for values.
  const auto of = [&](int s, int h, int which) {
    return projected.block(s * tokens, which * width + h * head, tokens, head);
  };
  gd::tensor<float> scores({sentences, heads, tokens, tokens});
  for (int s = 0; s < sentences; ++s) {
    for (int h = 0; h < heads; ++h)
      Eigen::Map<matrix>(&scores(s, h, 0, 0), tokens, tokens) =
          of(s, h, 0) * of(s, h, 1).transpose() / std::sqrt(float{head});
  }
  const auto shares = on_batch("softmax", [&](int first, int count) {
    const auto keys = mask.slice(0, first, first + count).reshape({count, 1, 1, tokens});
    return gd::softmax(scores.view().slice(0, first, first + count), gd::axes{-1}, gd::where(keys));
  });
  matrix mixed(sentences * tokens, width);
  for (int s = 0; s < sentences; ++s) {
    for (int h = 0; h < heads; ++h)
      mixed.block(s * tokens, h * head, tokens, head) =
          Eigen::Map<const matrix>(&shares(s, h, 0, 0), tokens, tokens) * of(s, h, 2);
  }
  return mixed;
}

}  // namespace

int main(int argc, char** argv) try {
  const weights w;
  const matrix input = random(sentences * tokens, width, 1);
  gd::tensor<std::int64_t> mask({sentences, tokens});
  for (int s = 0; s < sentences; ++s) gd::fill(gd::view(&mask(s, 0), {lengths[s]}), 1);

  const matrix attention = attend(input * w.attention_in, mask.view()) * w.attention_out;
  const matrix middle = add_and_normalize(input, attention, w.affine.row(0), w.affine.row(1));
  const matrix change = (middle * w.widen).cwiseMax(0) * w.narrow;
  const matrix output = add_and_normalize(middle, change, w.affine.row(2), w.affine.row(3));

  const auto embeddings = on_batch("pooling", [&](int first, int count) {
    const auto present = mask.view().slice(0, first, first + count).unsqueeze(2);
    return gd::normalize(gd::mean(part(output, first, count), gd::axes{1}, gd::where(present)),
                         gd::axes{1});
  });
  for (int s = 0; s < sentences; ++s)
    std::printf("sentence %d starts %.5f %.5f\n", s, embeddings(s, 0), embeddings(s, 1));

  if (argc < 2) return 0;
  std::ofstream file(argv[1], std::ios::binary);
  const matrix pooled = Eigen::Map<const matrix>(embeddings.data(), sentences, width);
  for (const matrix* m : {&w.attention_in, &w.attention_out, &w.widen, &w.narrow, &w.affine, &input,
                          &output, &pooled})
    file.write(reinterpret_cast<const char*>(m->data()), m->size() * 4);
  if (!file.flush()) throw std::runtime_error(std::string("cannot write ") + argv[1]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "encoder_block: %s\n", error.what());
  return 1;
}
