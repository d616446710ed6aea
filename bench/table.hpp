#pragma once

#include <map>

#include "contest.hpp"

namespace bench {

/// Prints the rows as Markdown: a table and a mean for each subject, and then the headline.
class table_reporter : public benchmark::BenchmarkReporter {
 public:
  /// The subject of each row, by the name that it was registered under.
  explicit table_reporter(const std::map<std::string, subject>& subjects) : subjects_(subjects) {}

  bool ReportContext(const Context& context) override;
  void ReportRuns(const std::vector<Run>& runs) override;
  void Finalize() override;

  /// What a row measured, with each side's best time among its repetitions.
  struct result {
    std::string name;
    std::string peer;
    benchmark::UserCounters counters;

    [[nodiscard]] double operator[](const char* counter) const {
      return counters.at(counter).value;
    }
  };

 private:
  const std::map<std::string, subject>& subjects_;
  std::map<std::int64_t, result> rows_;
};

}  // namespace bench
