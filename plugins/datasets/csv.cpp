#include <cmath>
#include <set>
#include <utility>

#include <trellis/dataset.hpp>

#include "csv_files.hpp"

using namespace trellis;

namespace {

class CsvReader {
 public:
  CsvReader(Dataset& data, const Settings& settings)
      : data_(data), settings_(settings), files_(open()), roles_(first(), settings, problems_) {
    used_ = roles_.features;
    remove_columns(used_, roles_.targets);
    used_.insert(used_.end(), roles_.targets.begin(), roles_.targets.end());
  }

  void read() {
    if (roles_.targets_are_inputs) {
      make_autoencoder(data_, settings_);
    }
    note_layout();
    if (files_.size() > 1) {
      match_test_columns();
    }
    settle_missing();
    put_oldest_first();
    number_groups();
    for (const std::size_t column : roles_.features) {
      problems_.check([&] { data_.schema.features.push_back(encode(column)); });
    }
    for (const std::size_t column : roles_.targets) {
      problems_.check([&] { data_.schema.targets.push_back(encode_target(column)); });
    }
    problems_.refuse();

    for (CsvFile& file : files_) {
      Rows& rows = &file == files_.data() ? data_.rows : data_.test;
      rows.count = file.rows();
      rows.file_rows = file.kept.value_or(std::vector<std::uint32_t>{});
      rows.targets = file.values(roles_.targets);
      rows.shared_features = std::move(file).share(roles_.features);
    }
    if (has_numbered_classes_) {
      number_classes(data_, std::exchange(data_.schema.targets, {})[0].name);
    }
  }

 private:
  std::vector<CsvFile> open() {
    const auto tables = shared_csv_tables(settings_);
    std::vector<CsvFile> files;
    for (const DataTable& table : *tables) {
      table.report(problems_);
      files.emplace_back(std::shared_ptr<const DataTable>(tables, &table),
                         tables->front().columns().size());
    }
    return files;
  }

  [[nodiscard]] const DataTable& first() const { return *files_[0].table; }
  const std::string& name(std::size_t column) { return first().columns()[column].name; }

  [[nodiscard]] std::size_t all_rows() const {
    return files_[0].rows() + (files_.size() > 1 ? files_[1].rows() : 0);
  }

  void note_layout() {
    data_.notes = first().notes();
    if (!first().has_header()) {
      data_.notes.emplace_back("no header");
    } else if (!lists(first().data_columns(), 0) && !lists(used_, 0)) {
      data_.notes.emplace_back("the unnamed first column left out");
    }
    if (!settings_.has("features")) {
      for (const std::size_t column : roles_.ids) {
        data_.notes.push_back(fmt::format("the id column {} left out", shown(name(column))));
      }
      for (const std::size_t column : roles_.dates) {
        data_.notes.push_back(fmt::format("the time column {} left out", shown(name(column))));
      }
      const std::size_t lead = roles_.features[0];
      if (roles_.features.size() > 1 && first().rows() > few_values && first().counts_rows(lead)) {
        data_.notes.push_back(
            fmt::format("the feature {} only counts the rows", shown(name(lead))));
      }
    }
    for (const std::string& note : files_.size() > 1 ? files_[1].table->notes() : Words{}) {
      data_.notes.push_back("in the test file " + note);
    }
  }

  /// A test file that does not match is looked at no further.
  void match_test_columns() {
    const DataTable& test = *files_[1].table;
    Words absent;
    for (const std::size_t column : used_) {
      if (const auto place = place_in(test, first(), column)) {
        files_[1].places[column] = *place;
      } else {
        absent.push_back(shown(name(column)));
      }
    }
    if (!absent.empty()) {
      problems_.add(test.file().error(
          first().has_header() && test.has_header()
              ? abridged(fmt::format("there is no column {}", fmt::join(absent, ", ")), 1000)
              : fmt::format("it has {}, and the training file has {}",
                            counted(test.columns().size(), "column"), first().columns().size())));
      files_.pop_back();
    }
  }

  [[nodiscard]] bool has_values(std::size_t column) const {
    return first().columns()[column].numbers + first().columns()[column].words > 0;
  }

  void settle_missing() {
    data_.fills_missing = settings_.is("missing", "mean");
    std::size_t dropped = 0;
    for (CsvFile& file : files_) {
      // A target or a group is never made up, and an empty column is a problem of its own.
      ColumnList needed = data_.fills_missing ? roles_.targets : used_;
      std::erase_if(needed, [&](std::size_t column) { return !has_values(column); });
      needed = file.place(needed);
      if (&file == files_.data()) {
        remove_columns(needed, roles_.group);
        needed.insert(needed.end(), roles_.group.begin(), roles_.group.end());
      }
      if (settings_.is("missing", "error")) {
        problems_.check([&] {
          file.table->require_complete(needed,
                                       "; set `missing = drop` to leave such rows out, or "
                                       "`missing = mean` to fill in the training mean. If such a "
                                       "mark is a value, list the real ones under `missing_marks`");
        });
        continue;
      }
      // A series keeps every row in its place; the samples that have a gap are left out later.
      file.drop_incomplete(settings_.has("history") ? ColumnList{} : needed);
      dropped += file.table->rows() - file.rows();
      if (file.rows() == 0) {
        problems_.add(file.table->file().error("every row has a missing cell"));
        problems_.refuse();
      }
    }
    if (dropped > 0) {
      data_.notes.push_back(counted(dropped, "row") + " with missing cells dropped");
    }
    if (data_.fills_missing) {
      std::size_t gaps = 0;
      for (std::size_t row = 0; row < files_[0].rows(); ++row) {
        gaps += std::ranges::count_if(roles_.features, [&](std::size_t column) {
          return first().is_missing(files_[0].row(row), column);
        });
      }
      data_.notes.push_back(counted(gaps, "missing cell") + " filled");
    }
  }

  void put_oldest_first() {
    if (roles_.is_reversed) {
      files_[0].reverse();
      data_.notes.emplace_back("read from the last row up, as the newest comes first");
    }
    if (files_.size() > 1 && is_series(settings_)) {
      const DataTable& test = *files_[1].table;
      if (runs_backwards(test, time_columns(test), test.data_columns())) {
        files_[1].reverse();
      }
    }
  }

  void number_groups() {
    if (roles_.group.empty()) {
      return;
    }
    std::map<Words, std::uint32_t> numbers;
    for (std::size_t row = 0; row < files_[0].rows(); ++row) {
      Words label;
      for (const std::size_t column : roles_.group) {
        label.push_back(group_label(first().written(files_[0].row(row), column)));
      }
      data_.groups.push_back(numbers.try_emplace(std::move(label), numbers.size()).first->second);
    }
    data_.notes.push_back(counted(numbers.size(), "group"));
  }

  void require_numbers(std::size_t column) {
    for (const CsvFile& file : files_) {
      problems_.check([&] {
        file.table->require_numbers(file.places[column],
                                    ", though others in this column are; correct it, or list the "
                                    "column under `categorical` or `ignore`");
        const TableColumn& own = file.table->columns()[file.places[column]];
        if (own.has_percent != first().columns()[column].has_percent &&
            std::ranges::any_of(file.values({column}), [](double x) { return std::abs(x) > 0; })) {
          throw file.table->file().error(fmt::format(
              "column {} has percent signs in only one of the two files", shown(own.name)));
        }
      });
    }
  }

  Column encode(std::size_t column) {
    const auto refusal = [&](std::string_view why) {
      return first().file().error(fmt::format("column {} {}", shown(name(column)), why));
    };
    if (!has_values(column)) {
      throw refusal("has no values; leave it out with `ignore`");
    }
    const bool is_listed =
        lists(roles_.categorical, column) || first().columns()[column].holds_categories;
    if (!is_listed && first().columns()[column].numbers > 0) {
      require_numbers(column);
      return {name(column)};
    }
    Words categories;
    // A new category of the test file may change how its others are matched.
    while (std::ranges::any_of(files_,
                               [&](CsvFile& file) { return extend(categories, file, column); })) {
    }
    if (categories.empty()) {
      throw refusal("has no values");
    }
    if (const std::string doubt = is_listed ? "" : doubt_about(categories, all_rows());
        !doubt.empty()) {
      throw refusal(doubt + ", or list it under `categorical`");
    }
    note_rare_categories(column, categories);
    return {name(column), categories};
  }

  /// Gives `file` its codes for a column. True if it has added categories, which outdates them.
  static bool extend(Words& categories, CsvFile& file, std::size_t column) {
    const std::size_t place = file.places[column];
    const Words& texts = file.table->columns()[place].texts;
    std::vector<double> indices(texts.size());
    std::iota(indices.begin(), indices.end(), 0);
    std::vector<double> codes = file.codes[column] = file.table->category_codes(place, categories);
    const std::size_t before = categories.size();
    auto unknown = std::ranges::count(codes, -1);
    for (std::size_t kept = 0; unknown > 0 && kept < file.rows(); ++kept) {
      const std::size_t row = file.row(kept);
      if (file.table->category(row, place, codes) < 0) {
        const auto index = static_cast<std::size_t>(file.table->category(row, place, indices));
        categories.push_back(composed(texts[index]));
        codes[index] = 0;
        --unknown;
      }
    }
    sort_categories(categories);
    return categories.size() > before;
  }

  Column encode_target(std::size_t column) {
    Column target = encode(column);
    const bool is_text = !target.categories.empty();
    if (roles_.targets.size() > 1 && (is_text || settings_.is("task", "classification"))) {
      throw settings_.error("target",
                            "classes come from one column; several targets must be numbers");
    }
    if (is_text && settings_.is("task", "regression")) {
      throw settings_.error(
          "task", fmt::format("the target {} holds categories, not numbers", shown(target.name)));
    }
    if (settings_.is("task", "regression")) {
      return target;
    }
    std::vector<double> labels = files_[0].values({column});
    std::erase_if(labels, [](double label) { return std::isnan(label); });
    has_numbered_classes_ = !is_text && roles_.targets.size() == 1 &&
                            are_classes(labels, shown(target.name), data_, settings_);
    if (is_text || has_numbered_classes_) {
      check_classes(column, {labels.begin(), labels.end()});
    }
    return target;
  }

  void check_classes(std::size_t column, std::set<double> known) {
    if (known.size() < 2) {
      problems_.add(first().file().error(fmt::format(
          "column {} has only one class; choose another with `target`", shown(name(column)))));
    }
    if (has_numbered_classes_) {
      Words labels;
      std::ranges::transform(known, std::back_inserter(labels), number_text);
      if (const std::string doubt = labels.empty() ? "" : doubt_about(labels, all_rows());
          !doubt.empty()) {
        problems_.add(first().file().error(fmt::format(
            "column {} {}, or list it under `categorical`", shown(name(column)), doubt)));
      }
    }
    const CsvFile& test = files_.back();
    for (std::size_t index = 0; files_.size() > 1 && index < test.rows(); ++index) {
      const std::size_t row = test.row(index);
      if (const double label = test.value(index, column);
          !std::isnan(label) && known.insert(label).second) {
        problems_.add(
            test.table->error(row, test.places[column],
                              fmt::format("no training row has the class {}",
                                          shown(test.table->written(row, test.places[column])))));
      }
    }
  }

  /// A value that comes once among others that come often is likely a slip.
  void note_rare_categories(std::size_t column, const Words& categories) {
    constexpr std::size_t often = 10;
    std::vector<std::size_t> counts(categories.size());
    for (std::size_t row = 0; row < files_[0].rows(); ++row) {
      if (const double code = files_[0].value(row, column); !std::isnan(code)) {
        ++counts[static_cast<std::size_t>(code)];
      }
    }
    const auto lone = std::ranges::find(counts, 1);
    if (lone != counts.end() && files_[0].rows() >= often * counts.size()) {
      data_.notes.push_back(fmt::format("{} has {} only once", shown(name(column)),
                                        shown(categories[lone - counts.begin()])));
    }
  }

  Dataset& data_;
  const Settings& settings_;
  Problems problems_;
  std::vector<CsvFile> files_;
  ColumnRoles roles_;
  ColumnList used_;
  bool has_numbered_classes_ = false;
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
      column_list("target",
                  "Columns to predict, by name or number from 1, or `inputs`; by default the last"),
      column_list("features", "Columns to predict from; by default all others but ids"),
      column_list("ignore", "Columns to leave out"),
      column_list("categorical", "Columns whose cells are categories, as they are written"),
      column_list("group", "Rows that are equal in these columns stay in one split"),
      task_parameter(),
      Choice{"missing",
             {"error", "drop", "mean"},
             "Refuse missing cells, drop their rows, or fill features with the training mean"},
      scale_parameter("standard"),
  });

  static void read(Dataset& data, const Settings& settings) {
    data.holds_out = true;
    data.takes_categories_from_rows = true;
    CsvReader(data, settings).read();
  }

  static NewRows read_new_rows(const Settings& settings, const Schema& schema,
                               const NewFile& file) {
    return settings.has("history") ? read_series_rows(settings, schema, file)
                                   : read_table_rows(settings, schema, file);
  }
};

TRELLIS_DATASET(Csv, "csv")
