// Every rank makes the same data, and brings its own uneven share of it.

#include <guardiv/interop/mpi.hpp>

#include <cmath>
#include <random>
#include <vector>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  // Huge values and their negatives, which leave the whole numbers 1 to 1000 as the sum.
  std::mt19937 random(1);
  std::vector<double> all;
  for (int i = 1; i <= 1000; ++i) all.push_back(i);
  for (int i = 0; i < 10000; ++i) {
    all.push_back(
        std::ldexp(static_cast<double>(random()), static_cast<int>(random() % 1900) - 950));
    all.push_back(-all.back());
  }
  std::shuffle(all.begin(), all.end(), random);
  const auto start = [&](int r) {
    return std::ssize(all) * r * (r - 1) / std::max(ranks * (ranks - 1), 1);
  };
  const auto share =
      gd::view_of(all).slice(0, start(rank), rank + 1 == ranks ? std::ssize(all) : start(rank + 1));
  const auto sum = gd::mpi_sum(share, MPI_COMM_WORLD);
  bool right = sum.value() == 500500 && sum.value() == gd::sum(all, gd::exact) &&
               sum.mean() == 500500.0 / 21000 && sum.mean() == gd::mean(all, gd::exact);

  const gd::mpi_exact_sum<float> handles;
  gd::exact_sum<float> two[2];
  two[0].add(0x1p100F * static_cast<float>(2 * rank + 1 - ranks));
  two[0].add(1);
  two[1].add(rank == 0 ? INFINITY : 1);
  MPI_Allreduce(MPI_IN_PLACE, two, 2, handles.datatype(), handles.op(), MPI_COMM_WORLD);
  right = right && two[0].value() == static_cast<float>(ranks) && two[1].value() == INFINITY;

  if (ranks > 1) {
    MPI_Comm group = MPI_COMM_NULL;
    MPI_Comm between = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &group);
    MPI_Intercomm_create(group, 0, MPI_COMM_WORLD, 1 - rank % 2, 0, &between);
    try {
      (void)gd::mpi_sum(share, between);
      right = false;
    } catch (const std::invalid_argument& error) {
      right = right && std::string(error.what()).find("intercommunicator") != std::string::npos;
    }
  }

  MPI_Finalize();
  return right ? 0 : 1;
}
