#include <cmath>
#include <numeric>

#include <trellis/dataset.hpp>

#include "csv_columns.hpp"

using namespace trellis;

namespace {

/// The training file, or the test file with its own place for each of the training file's columns.
struct CsvFile {
  Table table;
  ColumnList places;

  [[nodiscard]] ColumnList place(ColumnList columns) const {
    std::ranges::for_each(columns, [&](std::size_t& column) { column = places[column]; });
    return columns;
  }
};

class CsvReader {
 public:
  CsvReader(Dataset& data, const Settings& settings)
      : data_(data), settings_(settings), files_(open(settings)), roles_(first(), settings) {
    used_ = roles_.features;
    used_.insert(used_.end(), roles_.targets.begin(), roles_.targets.end());
  }

  void read() {
    note_layout();
    if (files_.size() > 1) {
      match_test_columns();
    }
    std::vector<bool> is_text(first().columns().size());
    for (const std::size_t column : used_) {
      is_text[column] = holds_categories(column);
    }
    settle_missing();
    number_groups();
    for (const std::size_t column : roles_.features) {
      data_.schema.features.push_back(encode(column, is_text[column]));
    }
    for (const std::size_t column : roles_.targets) {
      data_.schema.targets.push_back(encode(column, holds_classes(column, is_text[column])));
    }
    for (CsvFile& file : files_) {
      Rows& rows = &file == files_.data() ? data_.rows : data_.test;
      rows.count = file.table.rows();
      rows.targets = file.table.copy(file.place(roles_.targets));
      rows.features = file.table.release(file.place(roles_.features));
    }
    if (data_.fills_missing) {
      const auto gaps =
          std::ranges::count_if(data_.rows.features, [](double cell) { return std::isnan(cell); });
      data_.notes.push_back(counted(gaps, "missing cell") + " filled");
    }
  }

 private:
  static std::vector<CsvFile> open(const Settings& settings) {
    std::vector<CsvFile> files;
    for (const char* key : {"path", "test_path"}) {
      if (settings.has(key)) {
        files.push_back({Table(settings, key)});
        files.back().places.resize(files[0].table.columns().size());
        std::iota(files.back().places.begin(), files.back().places.end(), 0);
      }
    }
    return files;
  }

  Table& first() { return files_[0].table; }
  const std::string& name(std::size_t column) { return first().columns()[column].name; }

  void note_layout() {
    data_.notes = first().notes();
    if (!first().has_header()) {
      data_.notes.emplace_back("no header");
    } else if (!lists(first().data_columns(), 0) && !lists(used_, 0)) {
      data_.notes.emplace_back("the unnamed first column left out");
    }
    // In a table sorted by its target, the row's number gives the answer away.
    const std::size_t lead = roles_.features[0];
    if (!settings_.has("features") && roles_.features.size() > 1 && first().rows() > few_values &&
        first().counts_rows(lead)) {
      data_.notes.push_back(fmt::format("the feature {} only counts the rows", shown(name(lead))));
    }
  }

  void match_test_columns() {
    auto& [test, places] = files_[1];
    if (!first().has_header() || !test.has_header()) {
      if (test.columns().size() != places.size()) {
        throw test.file().error(fmt::format("it has {} columns, and the training file has {}",
                                            test.columns().size(), places.size()));
      }
      return;
    }
    for (const std::size_t column : used_) {
      const auto found = test.find(name(column));
      if (!found) {
        throw test.file().error(fmt::format("there is no column {}", shown(name(column))));
      }
      places[column] = *found;
    }
  }

  bool holds_categories(std::size_t column) {
    const TableColumn& about = first().columns()[column];
    if (about.numbers + about.words == 0) {
      throw first().file().error(
          fmt::format("column {} has no values; leave it out with `ignore`", shown(about.name)));
    }
    if (lists(roles_.categorical, column)) {
      return true;
    }
    if (about.numbers > 0) {
      for (const CsvFile& file : files_) {
        file.table.require_numbers(file.places[column],
                                   ", though others in this column are; correct it, or list the "
                                   "column under `categorical` or `ignore`");
      }
    }
    return about.numbers == 0;
  }

  void settle_missing() {
    data_.fills_missing = settings_.is("missing", "mean");
    std::size_t dropped = 0;
    for (CsvFile& file : files_) {
      // A target or a group is never made up.
      ColumnList needed = file.place(data_.fills_missing ? roles_.targets : used_);
      if (&file == files_.data()) {
        needed.insert(needed.end(), roles_.group.begin(), roles_.group.end());
      }
      if (settings_.is("missing", "error")) {
        file.table.require_complete(needed,
                                    "; set `missing = drop` to leave such rows out, or "
                                    "`missing = mean` to fill in the training mean");
      } else {
        dropped += file.table.drop_incomplete(needed);
      }
      if (file.table.rows() == 0) {
        throw file.table.file().error("every row has a missing cell");
      }
    }
    if (dropped > 0) {
      data_.notes.push_back(counted(dropped, "row") + " with missing cells dropped");
    }
  }

  void number_groups() {
    std::map<std::vector<std::string>, std::uint32_t> numbers;
    for (std::size_t row = 0; !roles_.group.empty() && row < first().rows(); ++row) {
      std::vector<std::string> label;
      for (const std::size_t column : roles_.group) {
        label.push_back(folded(first().text(row, column)));
      }
      data_.groups.push_back(numbers.try_emplace(std::move(label), numbers.size()).first->second);
    }
    if (!numbers.empty()) {
      data_.notes.push_back(counted(numbers.size(), "group"));
    }
  }

  bool holds_classes(std::size_t column, bool is_text) {
    const bool wants_classes = settings_.is("task", "classification");
    if (roles_.targets.size() > 1 && (is_text || wants_classes)) {
      throw settings_.error("target",
                            "classes come from one column; several targets must be numbers");
    }
    if (is_text && settings_.is("task", "regression")) {
      throw settings_.error(
          "task", fmt::format("the target {} holds categories, not numbers", shown(name(column))));
    }
    return is_text || (roles_.targets.size() == 1 &&
                       are_classes(first().copy({column}), shown(name(column)), data_, settings_));
  }

  Column encode(std::size_t column, bool is_categorical) {
    Column encoded{name(column)};
    if (!is_categorical) {
      return encoded;
    }
    std::vector<std::string>& categories = encoded.categories;
    std::size_t rows = 0;
    for (const CsvFile& file : files_) {
      const std::vector<std::string> values = file.table.distinct(file.places[column]);
      categories.insert(categories.end(), values.begin(), values.end());
      rows += file.table.rows();
    }
    sort_categories(categories);
    if (categories.size() < (lists(roles_.targets, column) ? 2U : 1U)) {
      throw first().file().error(fmt::format("column {} has {}", shown(encoded.name),
                                             categories.empty() ? "no values" : "only one class"));
    }
    if (!lists(roles_.categorical, column)) {
      if (const std::string doubt = doubt_about(categories, rows); !doubt.empty()) {
        throw first().file().error(fmt::format("column {} {}, or list it under `categorical`",
                                               shown(encoded.name), doubt));
      }
    }
    for (CsvFile& file : files_) {
      file.table.encode(file.places[column], categories);
    }
    note_lone_category(column, categories);
    return encoded;
  }

  /// A value that comes once among others that come often is likely a slip.
  void note_lone_category(std::size_t column, const std::vector<std::string>& categories) {
    constexpr std::size_t often = 10;
    std::vector<std::size_t> counts(categories.size());
    for (std::size_t row = 0; row < first().rows(); ++row) {
      if (!first().is_missing(row, column)) {
        ++counts[static_cast<std::size_t>(first().number(row, column))];
      }
    }
    const auto lone = std::ranges::find(counts, 1);
    if (lone != counts.end() && first().rows() >= often * counts.size()) {
      data_.notes.push_back(fmt::format("{} has {} only once", shown(name(column)),
                                        shown(categories[lone - counts.begin()])));
    }
  }

  Dataset& data_;
  const Settings& settings_;
  std::vector<CsvFile> files_;
  ColumnRoles roles_;
  ColumnList used_;
};

Parameter column_list(std::string key, std::string about) {
  return Text{std::move(key), no_default, std::move(about), Parameter::Type::names};
}

}  // namespace

struct Csv {
  static constexpr auto help = "A table from a text file, with or without a header";
  static inline const Parameters parameters = with_table_parameters({
      Path{"path", "The table, plain or gzipped"}.required(),
      Path{"test_path", "A second table with the same columns, which is the test set"},
      column_list("target", "Columns to predict, by name or number from 1; by default the last"),
      column_list("features", "Columns to predict from; by default all the others"),
      column_list("ignore", "Columns to leave out"),
      column_list("categorical", "Columns whose values are categories, whatever they look like"),
      column_list("group", "Rows that are equal in these columns stay in one split"),
      task_parameter(),
      Choice{"missing",
             {"error", "drop", "mean"},
             "Refuse missing cells, drop their rows, or fill features with the training mean"},
      scale_parameter("standard"),
  });

  static void read(Dataset& data, const Settings& settings) {
    data.holds_out = true;
    CsvReader(data, settings).read();
  }
};

TRELLIS_DATASET(Csv, "csv")
