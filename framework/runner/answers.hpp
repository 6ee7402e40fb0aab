#pragma once

#include <span>
#include <string>
#include <vector>

#include <trellis/data.hpp>

#include "analysis/table.hpp"

namespace trellis::runner {

/// What some networks answer for some rows: the mean of their outputs, and if asked, the spread.
class Answers {
 public:
  Answers() = default;
  /// It refers to `schema`.
  Answers(const Schema& schema, std::size_t rows, bool has_spread);

  /// Takes in one network's outputs for a row.
  void add(std::size_t row, const double* outputs);
  /// Forgets a row's outputs.
  void withdraw(std::size_t row) { counts_[row] = 0; }
  /// Follows the last `add`. A row that no network answered is NaN.
  void finish();

  /// [row][output]
  [[nodiscard]] const std::vector<double>& means() const { return means_; }
  [[nodiscard]] std::size_t networks(std::size_t row) const { return counts_[row]; }
  /// In the targets' own names, labels and units, a row a position. The table refers to this
  /// object.
  void add_columns(analysis::OutputTable& table) const;

 private:
  const Schema* schema_ = nullptr;
  std::vector<std::uint32_t> counts_;
  /// Until `finish`, these are the sums, and the sums of squared deviations.
  std::vector<double> means_;
  std::vector<double> spreads_;
};

/// `name`, with `suffix` until no column of the table has it.
std::string unused_name(std::string name, std::string_view suffix,
                        const analysis::OutputTable& table);

/// The rows to predict at a time, so that their scaled copy stays in the cache.
std::size_t rows_per_block(const Schema& schema);

}  // namespace trellis::runner
