#include <guardiv/ops/active_isa.hpp>

#include <algorithm>
#include <cmath>
#include <map>
#include <sstream>

#include "machine.hpp"
#include "python_peers.hpp"
#include "table.hpp"

namespace bench {
namespace {

/// A function, since rows are added while other files' constants are made.
std::map<std::string, subject>& subjects_of_rows() {
  static std::map<std::string, subject> all;
  return all;
}

struct contestant {
  std::string name;
  std::function<double()> take_turn;
  std::function<double()> error;
  std::vector<double> times = {};
};

}  // namespace

void race(benchmark::State& state, const entry& e) {
  std::vector<contestant> all;
  const auto enter = [&](const std::string& name, const work& run) {
    all.push_back({name,
                   [&run, calls = calls_per_turn(run)] { return seconds_per_call(run, calls); },
                   [&] { return e.error ? (run(), e.error()) : NAN; }});
  };
  enter("guardiv", e.ours);
  for (const peer& p : e.peers) enter(p.name, p.run);
  // Below this size, Python's overhead for a call would count.
  if (!e.python.empty() && state.counters["elements"] >= 100'000) {
    std::istringstream names(ask_python("prepare " + e.python));
    for (std::string name; names >> name;) {
      all.push_back({name, [=] { return std::stod(ask_python("time " + name)); },
                     [=] { return std::stod(ask_python("error " + name)); }});
    }
  }
  for ([[maybe_unused]] auto round : state) {
    for (contestant& c : all) c.times.push_back(c.take_turn());
  }
  const contestant* fastest = nullptr;
  for (std::size_t i = 1; i < all.size(); ++i) {
    if (fastest == nullptr || best(all[i].times) < best(fastest->times)) fastest = &all[i];
  }
  state.counters["ours"] = best(all[0].times);
  state.counters["our_error"] = all[0].error();
  state.counters["peer"] = fastest != nullptr ? best(fastest->times) : NAN;
  state.counters["peer_error"] = fastest != nullptr ? fastest->error() : NAN;
  state.counters["limit"] = e.needed.bytes_read > 0 ? limit_in_seconds(e.needed) : NAN;
  if (fastest != nullptr) state.SetLabel(fastest->name);
}

subject subject::add(const std::string& name, const contest& run,
                     const std::vector<size>& sizes) const {
  for (const size n : sizes) {
    const std::string row =
        title + (" | " + name) + " | " + std::to_string(n.rows) + " × " + std::to_string(n.columns);
    const auto timed = [run, n](benchmark::State& state) {
      state.counters["elements"] = static_cast<double>(n.count());
      run(state, n);
    };
    subjects_of_rows().emplace(row, *this);
    auto* const added = benchmark::RegisterBenchmark(row.c_str(), timed);
    // Other rows take their number of repetitions from the command line.
    const bool is_large = n.count() > 1 << 20;
    added->Iterations(is_large ? 9 : 21);
    if (is_large) added->Repetitions(n.count() > 1 << 22 ? 1 : 4);
  }
  return *this;
}

}  // namespace bench

int main(int argc, char** argv) try {
  // A neighbour on the same core slows a row for seconds, so its repetitions are spread over the
  // run.
  char spread[] = "--benchmark_enable_random_interleaving";
  char repetitions[] = "--benchmark_repetitions=15";
  std::vector<char*> arguments{argv[0], spread, repetitions};
  arguments.insert(arguments.end(), argv + 1, argv + argc);
  argc = static_cast<int>(arguments.size());
  benchmark::Initialize(&argc, arguments.data());
  if (benchmark::ReportUnrecognizedArguments(argc, arguments.data())) return 1;
  std::fprintf(stderr, "guardiv on %s. The tables come at the end.\n", gd::active_isa());
  bench::table_reporter reporter(bench::subjects_of_rows());
  benchmark::RunSpecifiedBenchmarks(&reporter);
} catch (const std::exception& error) {
  std::fprintf(stderr, "benchmarks: %s\n", error.what());
  return 1;
}
