#include <guardiv/ops/active_isa.hpp>

#include <algorithm>
#include <cmath>
#include <map>
#include <sstream>

#include "machine.hpp"
#include "python_peers.hpp"

namespace bench {
namespace {

std::string format(const char* pattern, double value) {
  char text[32];
  std::snprintf(text, sizeof text, pattern, value);
  return std::isnan(value) ? "" : text;
}

std::string format_time(double seconds) {
  const int scale = seconds < 0.9995e-6 ? 0 : seconds < 0.9995e-3 ? 1 : seconds < 0.9995 ? 2 : 3;
  const char* const patterns[] = {"%.3g ns", "%.3g µs", "%.3g ms", "%.3g s"};
  return format(patterns[scale], seconds * std::pow(1e3, 3 - scale));
}

/// What a row measured, with each side's best time among its repetitions.
struct result {
  std::string name;
  std::string peer;
  benchmark::UserCounters counters;

  [[nodiscard]] double operator[](const char* counter) const { return counters.at(counter).value; }
  [[nodiscard]] double ratio() const {
    return std::round(100 * (*this)["peer"] / (*this)["ours"]) / 100;
  }

  void print() const {
    const result& r = *this;
    const std::size_t split = name.rfind(" @ ");
    const std::string cells[] = {name.substr(0, split),
                                 name.substr(split + 3),
                                 format_time(r["ours"]),
                                 std::isnan(ratio()) ? "" : peer + ", " + format_time(r["peer"]),
                                 format(ratio() < r["goal"] ? "**%.2f**" : "%.2f", ratio()),
                                 format("%g", r["goal"]),
                                 format("%.0f%%", 100 * r["limit"] / r["ours"]),
                                 format("%.3g", std::round(10 * r["our_error"]) / 10),
                                 format("%.3g", std::round(10 * r["peer_error"]) / 10)};
    for (const std::string& cell : cells)
      std::printf("| %s%s ", cell[0] == '*' && &cell == cells ? "\\" : "", cell.c_str());
    std::puts("|");
  }
};

/// Prints a Markdown table.
class table_reporter : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override {
    std::printf("guardiv on %s. The table comes in some minutes.\n\n", gd::active_isa());
    return std::fflush(stdout) == 0;
  }

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (run.run_type == Run::RT_Aggregate) continue;
      const result next{run.run_name.function_name, run.report_label, run.counters};
      result& row = rows_.try_emplace(run.family_index, next).first->second;
      if (next["peer"] < row["peer"]) {
        row.peer = next.peer;
        row.counters["peer_error"] = next["peer_error"];
      }
      for (const char* time : {"ours", "peer", "limit"})
        row.counters[time] = std::min(row[time], next[time]);
    }
  }

  void Finalize() override {
    std::puts(
        "| Case | Size | guardiv | Fastest peer | Ratio | Goal | Of limit | Our ulp | Its ulp |");
    std::puts("| --- | --- | --- | --- | --- | --- | --- | --- | --- |");
    double logs = 0;
    std::vector<double> ratios;
    for (const auto& [index, row] : rows_) {
      row.print();
      if (row.name[0] == '*' || row.name[0] == '+' || std::isnan(row.ratio())) continue;
      logs += std::log(row.ratio());
      ratios.push_back(row.ratio());
    }
    if (ratios.empty()) return;
    std::sort(ratios.begin(), ratios.end());
    const auto under = [&](double limit) {
      return std::lower_bound(ratios.begin(), ratios.end(), limit) - ratios.begin();
    };
    std::printf(
        "\nOf the %zu ratios without a mark, the geometric mean is %.2f and the median %.2f; %td "
        "are under 1, and %td under 0.95.\n",
        ratios.size(), std::exp(logs / static_cast<double>(ratios.size())),
        (ratios[(ratios.size() - 1) / 2] + ratios[ratios.size() / 2]) / 2, under(1), under(0.95));
  }

 private:
  std::map<std::int64_t, result> rows_;
};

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

bool add(const std::string& name, const contest& run, const std::vector<goal>& goals) {
  for (const goal& g : goals) {
    const std::string title =
        name + " @ " + std::to_string(g.at.rows) + " × " + std::to_string(g.at.columns);
    const auto row = [run, g](benchmark::State& state) {
      state.counters["goal"] = g.ratio;
      state.counters["elements"] = static_cast<double>(g.at.count());
      run(state, g.at);
    };
    const bool is_large = g.at.count() > 1 << 20;
    benchmark::RegisterBenchmark(title.c_str(), row)
        ->Iterations(is_large ? 9 : 21)
        ->Repetitions(is_large ? 1 : 15);
  }
  return true;
}

}  // namespace bench

int main(int argc, char** argv) try {
  // A neighbour on the same core slows a row for seconds, so its repetitions are spread over the
  // run.
  char spread[] = "--benchmark_enable_random_interleaving";
  std::vector<char*> arguments(argv, argv + argc++);
  arguments.push_back(spread);
  benchmark::Initialize(&argc, arguments.data());
  if (benchmark::ReportUnrecognizedArguments(argc, arguments.data())) return 1;
  bench::table_reporter reporter;
  benchmark::RunSpecifiedBenchmarks(&reporter);
} catch (const std::exception& error) {
  std::fprintf(stderr, "benchmarks: %s\n", error.what());
  return 1;
}
