// The training table and the test table, read once for all the variants that pick from them.
#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <numeric>

#include "csv_columns.hpp"

namespace trellis {

/// Where `test` has a column of `training`: by name if both have a header, else by place.
inline std::optional<std::size_t> place_in(const DataTable& test, const DataTable& training,
                                           std::size_t column) {
  if (test.has_header() && training.has_header()) {
    return test.find(training.columns()[column].name);
  }
  return test.columns().size() == training.columns().size() ? std::optional(column) : std::nullopt;
}

inline std::vector<DataTable> read_csv_tables(const Settings& settings) {
  std::vector<DataTable> tables;
  TableFormat format = TableFormat::from(settings);
  format.keeps_bad_lines = true;
  format.verbatim = [&](const DataTable& table) {
    ColumnList columns;
    Problems found_again_later;
    for (const char* key : {"categorical", "group"}) {
      found_again_later.check(
          [&] { std::ranges::copy(table.select(settings, key), std::back_inserter(columns)); });
    }
    return columns;
  };
  tables.emplace_back(UserFile{settings.text("path"), settings.key("path")}, format);
  if (settings.has("test_path")) {
    format.verbatim = [&](const DataTable& test) {
      ColumnList columns;
      for (std::size_t column = 0; column < tables[0].columns().size(); ++column) {
        const TableColumn& about = tables[0].columns()[column];
        const auto place = place_in(test, tables[0], column);
        if (place && (about.numbers == 0 || !about.row_texts.empty())) {
          columns.push_back(*place);
        }
      }
      return columns;
    };
    DataTable test({settings.text("test_path"), settings.key("test_path")}, format);
    tables.push_back(std::move(test));
  }
  return tables;
}

inline std::shared_ptr<const std::vector<DataTable>> shared_csv_tables(const Settings& settings) {
  static std::mutex mutex;
  static std::map<Words, std::weak_ptr<const std::vector<DataTable>>> in_use;
  Words names{"path", "test_path", "categorical", "group"};
  std::ranges::transform(with_table_parameters({}), std::back_inserter(names), &Parameter::name);
  Words key;
  for (const std::string& name : names) {
    key.push_back(settings.has(name) ? '=' + settings.text(name) : "");
    if (std::error_code absent; name.ends_with("path") && settings.has(name)) {
      const auto changed = std::filesystem::last_write_time(settings.text(name), absent);
      key.push_back(std::to_string(changed.time_since_epoch().count()));
    }
  }
  const std::lock_guard lock(mutex);
  auto tables = in_use[key].lock();
  if (!tables) {
    tables = std::make_shared<const std::vector<DataTable>>(read_csv_tables(settings));
    in_use[key] = tables;
  }
  return tables;
}

/// One variant's view of one of the tables. Columns are numbered as in the training table.
struct CsvFile {
  std::shared_ptr<const DataTable> table;
  ColumnList places;
  /// If rows are dropped or reordered, those that are kept.
  std::optional<std::vector<std::uint32_t>> kept;
  /// For each column of categories, its `DataTable::category_codes`.
  std::vector<std::vector<double>> codes;

  CsvFile(std::shared_ptr<const DataTable> source, std::size_t columns)
      : table(std::move(source)), places(columns), codes(columns) {
    std::iota(places.begin(), places.end(), 0);
  }

  [[nodiscard]] std::size_t rows() const { return kept ? kept->size() : table->rows(); }
  /// The table's row that is the `index`-th of those kept.
  [[nodiscard]] std::size_t row(std::size_t index) const { return kept ? (*kept)[index] : index; }

  void drop_incomplete(ColumnList columns) {
    std::erase_if(columns, [&](std::size_t each) { return table->columns()[each].missing == 0; });
    if (!columns.empty()) {
      kept.emplace(table->rows());
      std::iota(kept->begin(), kept->end(), 0);
      std::erase_if(*kept, [&](std::size_t at) {
        return std::ranges::any_of(columns, [&](auto each) { return table->is_missing(at, each); });
      });
    }
  }

  void reverse() {
    if (!kept) {
      kept.emplace(table->rows());
      std::iota(kept->begin(), kept->end(), 0);
    }
    std::ranges::reverse(*kept);
  }

  [[nodiscard]] ColumnList place(ColumnList columns) const {
    std::ranges::for_each(columns, [&](std::size_t& column) { column = places[column]; });
    return columns;
  }

  /// A number, the index of a category, or NaN.
  [[nodiscard]] double value(std::size_t index, std::size_t column) const {
    return codes[column].empty() ? table->number(row(index), places[column])
                                 : table->category(row(index), places[column], codes[column]);
  }

  [[nodiscard]] std::vector<double> values(const ColumnList& columns) const {
    std::vector<double> cells;
    cells.reserve(rows() * columns.size());
    for (std::size_t index = 0; index < rows(); ++index) {
      for (const std::size_t column : columns) {
        cells.push_back(value(index, column));
      }
    }
    return cells;
  }

  /// As `Rows::shared_features`. Neighbouring columns of numbers need no copy.
  [[nodiscard]] auto share(const ColumnList& columns) && {
    bool are_in_place = true;
    for (std::size_t index = 0; index < columns.size(); ++index) {
      are_in_place &=
          codes[columns[index]].empty() && places[columns[index]] == places[columns[0]] + index;
    }
    return [file = std::move(*this), columns, are_in_place](std::size_t row,
                                                            double* room) -> const double* {
      if (are_in_place) {
        return &file.table->number(file.row(row), file.places[columns[0]]);
      }
      std::ranges::transform(columns, room,
                             [&](std::size_t each) { return file.value(row, each); });
      return room;
    };
  }
};

}  // namespace trellis
