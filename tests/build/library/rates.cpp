#include <guardiv/interop/eigen.hpp>

float mean_of_ramp(int length) {
  const Eigen::ArrayXf ramp = Eigen::ArrayXf::LinSpaced(length, 0, static_cast<float>(length - 1));
  return gd::mean(ramp, gd::parallel{2});
}
