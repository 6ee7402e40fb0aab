#include "grid/cell_table.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include <boost/container_hash/hash.hpp>
#include <fmt/format.h>

#include "grid/threads.hpp"

namespace trellis::grid {
namespace {

void read_operands(const std::vector<const KeyColumn*>& columns, std::size_t row,
                   std::vector<std::string_view>& operands) {
  operands.clear();
  for (const KeyColumn* column : columns) {
    operands.emplace_back((*column)[row]);
  }
}

}  // namespace

CellTable::CellTable(const Sweep& sweep, const KeyCheck& keys, std::size_t rows)
    : sweep_(&sweep), keys_(&keys), is_dropped_(rows) {}

ColumnBuilder& CellTable::column(const std::string& key) {
  return columns_.try_emplace(key, key, is_dropped_.size()).first->second;
}

std::vector<const KeyColumn*> CellTable::operand_columns(const Words& keys) {
  std::vector<const KeyColumn*> operands;
  for (const std::string& key : keys) {
    operands.push_back(&column(key));
  }
  return operands;
}

std::uint32_t CellTable::fault_of(const KeyAxis& axis, const Value& value) {
  if (value.problem.empty()) {
    return 0;
  }
  const InputError error = sweep_->origins().error(
      *axis.entry, value.text.empty() ? axis.entry->text : value.text, value.problem);
  if (sweep_->exclude_entry() == nullptr) {
    throw InputError(error);
  }
  faults_.emplace_back(error.what());
  return static_cast<std::uint32_t>(faults_.size() - 1);
}

const CellTable::Encoded& CellTable::encoded(const KeyAxis& axis) {
  const auto [known, is_new] = encoded_.try_emplace(&axis);
  Encoded& result = known->second;
  if (!is_new) {
    return result;
  }
  const Axis& values = axis.values;
  ColumnBuilder& target = column(axis.entry->key);
  const bool is_alone = axis.dimension == axis.entry->key;
  may_repeat_ = may_repeat_ || !is_alone;
  result.codes.resize(values.size());
  result.faults.resize(values.size());
  // Per code, 1 + the term that gave it.
  std::vector<std::size_t> givers(target.values.size() + values.size());
  for (std::size_t position = 0; position < values.size(); ++position) {
    if (const ComputedValue* formula = values.computed(position)) {
      keys_->check_names(*axis.entry, formula->keys());
      result.formulas.push_back(formula);
      may_repeat_ = may_repeat_ || values.size() > 1;
      continue;
    }
    Value value = values.at(position);
    result.faults[position] = fault_of(axis, value);
    if (value.calls != CallHashes{}) {
      result.calls.resize(values.size());
      result.calls[position] = value.calls;
    }
    const std::uint32_t code = result.codes[position] = target.code_of(std::move(value.text));
    const std::size_t term = values.term_of(position) + 1;
    if (const std::size_t earlier = std::exchange(givers[code], term); earlier == term) {
      may_repeat_ = true;  // rounding made neighbours of one sequence equal
    } else if (earlier != 0 && is_alone) {
      throw sweep_->origins().error(*axis.entry, values.repeat_problem(target.values[code]));
    }
  }
  return result;
}

void CellTable::add_calls(const std::string& key, CallHashes hashes, std::size_t first,
                          std::size_t count) {
  if (hashes != CallHashes{}) {
    boost::hash_combine(hashes.plugins, key);
    boost::hash_combine(hashes.pattern, key);
    boost::hash_combine(hashes.shape, key);
    call_hashes_.resize(is_dropped_.size());
    for (CallHashes& sum : std::span(call_hashes_).subspan(start_ + first, count)) {
      sum = {sum.plugins + hashes.plugins, sum.pattern + hashes.pattern, sum.shape + hashes.shape,
             sum.may_round_away || hashes.may_round_away};
    }
  }
}

// The key that was written last varies fastest.
void CellTable::lay_out(const Branch& branch) {
  layouts_.clear();
  std::map<std::size_t, Layout*, std::greater<>> free;
  for (const auto& [name, dimension] : branch.dimensions) {
    Layout& layout = layouts_[name];
    layout.first = dimension.position.value_or(0);
    if (!dimension.position && dimension.size > 1) {
      layout.size = dimension.size;
      free.emplace(dimension.axis->entry->index, &layout);
    }
  }
  start_ += std::exchange(cells_, 1);
  for (const auto& [index, layout] : free) {
    layout->stride = cells_;
    cells_ *= layout->size;
  }
  cell_faults_.assign(cells_, 0);
  computed_.clear();
}

void CellTable::fill(const KeyAxis& axis) {
  const Encoded& source = encoded(axis);
  const Layout& layout = layouts_.at(axis.dimension);
  std::uint32_t* const codes = column(axis.entry->key).codes.data() + start_;
  for (std::size_t cell = 0; cell < cells_;) {
    for (std::size_t position = layout.first; position < layout.first + layout.size; ++position) {
      std::fill_n(codes + cell, layout.stride, source.codes[position]);
      if (const std::uint32_t fault = source.faults[position]; fault != 0) {
        std::fill_n(&cell_faults_[cell], layout.stride, fault);
      }
      if (!source.calls.empty()) {
        add_calls(axis.entry->key, source.calls[position], cell, layout.stride);
      }
      cell += layout.stride;
    }
  }
}

void CellTable::compute(const Branch& branch, const std::string& key, std::size_t depth) {
  const auto slot = branch.slots.find(key);
  if (slot == branch.slots.end() || slot->second.axis == nullptr || computed_.contains(key)) {
    return;
  }
  const KeyAxis& axis = *slot->second.axis;
  if (depth > branch.slots.size()) {
    throw sweep_->origins().error(*axis.entry, "the formula depends on its own value");
  }
  for (const ComputedValue* formula : encoded(axis).formulas) {
    for (const std::string& operand : formula->keys()) {
      compute(branch, operand, depth + 1);
    }
    fill(axis, *formula);
  }
  computed_.insert(key);
}

// A block of cells at a time, whose values are read in parallel.
void CellTable::fill(const KeyAxis& axis, const ComputedValue& formula) {
  constexpr std::size_t block_size = 4096;
  struct Result {
    std::uint32_t code = 0;
    std::uint32_t fault = 0;
    CallHashes calls;
  };
  const Layout& layout = layouts_.at(axis.dimension);
  const ValueReader& reader = axis.values.reader();
  ColumnBuilder& target = column(axis.entry->key);
  const auto sources = operand_columns(formula.keys());
  // Where operands recur, each combination has a result, at this place plus one.
  double combinations = 1;
  for (const KeyColumn* source : sources) {
    combinations *= static_cast<double>(source->values.size());
  }
  const bool recurs = combinations < static_cast<double>(cells_);
  std::vector<std::uint32_t> places(recurs ? static_cast<std::size_t>(combinations) : 1);
  std::vector<Result> results;
  std::vector<std::string_view> operands;
  std::vector<std::pair<std::size_t, std::uint32_t>> block;
  std::vector<FilledValue> texts;
  std::vector<Value> values;
  for (std::size_t next = 0; next < cells_; block.clear(), texts.clear()) {
    results.resize(recurs ? results.size() : 0);
    for (; next < cells_ && block.size() < block_size; ++next) {
      if (axis.values.size() > 1 && axis.values.computed(layout.at(next)) != &formula) {
        continue;
      }
      std::size_t combination = 0;
      for (const KeyColumn* source : sources) {
        combination = combination * source->values.size() + source->codes[start_ + next];
      }
      std::uint32_t& place = places[recurs ? combination : 0];
      if (!recurs || place == 0) {
        read_operands(sources, start_ + next, operands);
        texts.push_back(formula.filled(operands, reader));
        place = results.size() + texts.size();
      }
      block.emplace_back(next, place - 1);
    }
    values.resize(texts.size());
    share_small_tasks(texts.size(), reader.threads,
                      [&](std::size_t index) { values[index] = texts[index].read(reader); });
    for (Value& value : values) {
      const std::uint32_t fault = fault_of(axis, value);
      results.push_back({target.code_of(std::move(value.text)), fault, value.calls});
    }
    for (const auto& [cell, place] : block) {
      const Result& result = results[place];
      target.codes[start_ + cell] = result.code;
      add_calls(axis.entry->key, result.calls, cell, 1);
      cell_faults_[cell] = cell_faults_[cell] != 0 ? cell_faults_[cell] : result.fault;
    }
  }
}

void CellTable::exclude_and_check(const Branch& branch) {
  if (const Entry* entry = sweep_->exclude_entry()) {
    const auto sources = operand_columns(sweep_->exclude().names());
    std::vector<std::string_view> operands;
    try {
      for (std::size_t row = start_; row < start_ + cells_; ++row) {
        read_operands(sources, row, operands);
        is_dropped_[row] = sweep_->exclude().holds(operands);
      }
    } catch (const InputError& error) {
      throw sweep_->origins().error(*entry, error.what());
    }
  }
  for (std::size_t cell = 0; cell < cells_; ++cell) {
    if (is_dropped_[start_ + cell]) {
      continue;
    }
    if (cell_faults_[cell] != 0) {
      throw InputError(faults_[cell_faults_[cell]]);
    }
    if (branch.fault) {
      if (branch.may_be_misspelt) {
        keys_->check_keys(false);
      }
      throw InputError(*branch.fault);
    }
  }
}

void CellTable::check_rounding(const Branch& branch, const std::string& key, const Range& range) {
  const KeyColumn& values = column(key);
  const KeyColumn& precisions = column("experiment.precision");
  std::pair<std::uint32_t, std::uint32_t> last;
  for (std::size_t row = start_; row < start_ + cells_; ++row) {
    const std::pair codes{values.codes[row], precisions.codes[row]};
    if (is_dropped_[row] || std::exchange(last, codes) == codes) {
      continue;
    }
    if (const std::string problem = rounding_problem(range, values[row], precisions[row]);
        !problem.empty()) {
      const InputError error(key, problem);
      throw sweep_->origins().locate(error, branch.variants,
                                     Settings(Settings::Values{{key, values[row]}}));
    }
  }
}

void CellTable::add(const Branch& branch) {
  lay_out(branch);
  for (const auto& [key, slot] : branch.slots) {
    if (slot.axis == nullptr && slot.constant.empty()) {
      continue;
    }
    ColumnBuilder& target = column(key);
    target.is_numeric =
        target.is_numeric && slot.parameter != nullptr && slot.parameter->is_numeric();
    // Where plugins disagree the first of their roles holds, so that no tunable key is pooled.
    target.role = std::min(target.role, slot.role);
    target.is_choice = slot.is_choice;
    if (slot.axis != nullptr) {
      fill(*slot.axis);
    } else {
      std::fill_n(&target.codes[start_], cells_, target.code_of(slot.constant));
      if (slot.parameter != nullptr && slot.parameter->type == Parameter::Type::calls) {
        const ValueReader reader{slot.parameter, &sweep_->registry()};
        add_calls(key, reader.read(slot.constant).calls, 0, cells_);
      }
    }
  }
  for (const auto& slot : branch.slots) {
    compute(branch, slot.first, 0);
  }
  exclude_and_check(branch);
  for (const auto& [key, slot] : branch.slots) {
    const Range range = slot.parameter == nullptr ? Range{} : slot.parameter->range;
    // Data is made in float64 whatever the run's precision.
    if ((range.excludes_low || range.excludes_high) && !is_of_data(slot.role)) {
      check_rounding(branch, key, range);
    }
  }
}

void CellTable::finish(Grid& grid) && {
  std::vector<KeyColumn>& columns = grid.columns;
  columns.reserve(columns_.size());
  for (auto& [key, growing] : columns_) {
    columns.push_back(std::move(static_cast<KeyColumn&>(growing)));
  }
  std::vector<std::size_t> rows(is_dropped_.size());
  std::iota(rows.begin(), rows.end(), 0);
  if (may_repeat_) {
    Partition equal_cells(rows.size());
    for (const KeyColumn& each : columns) {
      equal_cells.refine(each);
    }
    rows = equal_cells.firsts();
  }
  std::erase_if(rows, [&](std::size_t row) { return is_dropped_[row]; });
  if (rows.empty()) {
    throw sweep_->origins().error(*sweep_->exclude_entry(), "this excludes every cell");
  }
  for (KeyColumn& each : columns) {
    keep_rows(each, rows);
    if (each.role == Role::label && !each.is_choice) {
      each.is_numeric = std::ranges::all_of(each.values, [](const std::string& value) {
        return value.empty() || parse_number(value);
      });
    }
  }
  std::erase_if(columns, [](const KeyColumn& each) { return each.values == Words{""}; });
  grid.cells = rows.size();
  if (!call_hashes_.empty()) {
    grid.call_hashes.resize(rows.size());
    std::ranges::transform(rows, grid.call_hashes.begin(),
                           [&](std::size_t row) { return call_hashes_[row]; });
  }
}

}  // namespace trellis::grid
