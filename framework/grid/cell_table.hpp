#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "grid/branch.hpp"
#include "grid/key_check.hpp"
#include "records/column.hpp"

namespace trellis::grid {

/// Writes the cells of one branch after another into columns, then computes, excludes and checks.
class CellTable {
 public:
  /// `rows` is the number of cells of all branches together.
  CellTable(const Sweep& sweep, const KeyCheck& keys, std::size_t rows);

  void add(const Branch& branch);
  /// Gives `grid` the cells that remain.
  void finish(Grid& grid) &&;

 private:
  /// An axis as codes of its column, and as indices into `faults_`.
  struct Encoded {
    std::vector<std::uint32_t> codes;
    std::vector<std::uint32_t> faults;
    /// Empty unless it is an axis of calls.
    std::vector<CallHashes> calls;
    std::vector<const ComputedValue*> formulas;
  };
  /// The position that each cell of the branch at hand has on one axis.
  struct Layout {
    std::size_t first = 0;
    std::size_t size = 1;
    std::size_t stride = 1;

    [[nodiscard]] std::size_t at(std::size_t cell) const { return first + cell / stride % size; }
  };

  ColumnBuilder& column(const std::string& key);
  std::vector<const KeyColumn*> operand_columns(const Words& keys);
  const Encoded& encoded(const KeyAxis& axis);
  std::uint32_t fault_of(const KeyAxis& axis, const Value& value);

  void add_calls(const std::string& key, CallHashes hashes, std::size_t first, std::size_t count);
  void lay_out(const Branch& branch);
  void fill(const KeyAxis& axis);
  void compute(const Branch& branch, const std::string& key, std::size_t depth);
  void fill(const KeyAxis& axis, const ComputedValue& formula);
  void exclude_and_check(const Branch& branch);
  void check_rounding(const Branch& branch, const std::string& key, const Range& range);

  const Sweep* sweep_;
  const KeyCheck* keys_;
  std::map<std::string, ColumnBuilder> columns_;
  std::map<const KeyAxis*, Encoded> encoded_;
  std::vector<bool> is_dropped_;
  std::vector<CallHashes> call_hashes_;
  bool may_repeat_ = false;
  /// Why values are bad; index 0 stands for a good one.
  std::vector<std::string> faults_{""};

  // The branch at hand.
  std::size_t start_ = 0;
  std::size_t cells_ = 0;
  std::map<std::string_view, Layout> layouts_;
  std::set<std::string> computed_;
  std::vector<std::uint32_t> cell_faults_;
};

}  // namespace trellis::grid
