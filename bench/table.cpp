#include "table.hpp"

#include <algorithm>
#include <cmath>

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

double ratio_of(const table_reporter::result& row) {
  return std::round(100 * row["peer"] / row["ours"]) / 100;
}

void print_row(const table_reporter::result& row) {
  const std::size_t name = row.name.find(" | ") + 3;
  const std::string cells[] = {
      row.name.substr(name),
      format_time(row["ours"]),
      std::isnan(ratio_of(row)) ? "" : row.peer + ", " + format_time(row["peer"]),
      format("%.2f", ratio_of(row)),
      format("%.0f%%", 100 * row["limit"] / row["ours"]),
      format("%.3g", std::round(10 * row["our_error"]) / 10),
      format("%.3g", std::round(10 * row["peer_error"]) / 10)};
  for (const std::string& cell : cells) std::printf("| %s ", cell.c_str());
  std::puts("|");
}

void print_summary(std::vector<double> ratios) {
  // A row has no ratio if none of its peers is installed.
  std::erase_if(ratios, [](double ratio) { return std::isnan(ratio); });
  if (ratios.empty()) return;
  std::sort(ratios.begin(), ratios.end());
  double logs = 0;
  for (const double ratio : ratios) logs += std::log(ratio);
  const auto under = [&](double limit) {
    return std::lower_bound(ratios.begin(), ratios.end(), limit) - ratios.begin();
  };
  const std::size_t n = ratios.size();
  std::printf("%zu rows: geometric mean %.2f, median %.2f; %td under 1, and %td under 0.7.\n\n", n,
              std::exp(logs / static_cast<double>(n)), (ratios[(n - 1) / 2] + ratios[n / 2]) / 2,
              under(1), under(0.7));
}

}  // namespace

bool table_reporter::ReportContext(const Context& /*context*/) { return true; }

void table_reporter::ReportRuns(const std::vector<Run>& runs) {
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

void table_reporter::Finalize() {
  struct group {
    subject about;
    std::vector<result> rows;
  };
  std::vector<group> groups;
  for (const auto& [index, row] : rows_) {
    const subject& about = subjects_.at(row.name);
    auto found = std::find_if(groups.begin(), groups.end(), [&](const group& g) {
      return std::string(g.about.title) == about.title;
    });
    if (found == groups.end()) found = groups.insert(found, {about, {}});
    found->rows.push_back(row);
  }
  for (const comparison which : {comparison::like_with_like, comparison::unlike}) {
    std::vector<double> all;
    for (const group& g : groups) {
      if (g.about.compares != which) continue;
      std::vector<double> ratios;
      for (const result& row : g.rows) ratios.push_back(ratio_of(row));
      all.insert(all.end(), ratios.begin(), ratios.end());
      std::printf("### %s\n\n", g.about.title);
      print_summary(ratios);
      std::puts("| Case | Size | guardiv | Fastest peer | Ratio | Of limit | Our ulp | Its ulp |");
      std::puts("| --- | --- | --- | --- | --- | --- | --- | --- |");
      for (const result& row : g.rows) print_row(row);
      std::puts("");
    }
    if (which == comparison::unlike || groups.size() == 1 || all.empty()) continue;
    std::puts("### All of the above\n");
    print_summary(all);
  }
}

}  // namespace bench
