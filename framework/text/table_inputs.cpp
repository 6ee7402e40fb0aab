// A table of new rows, read as the inputs of a trained network.
#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include <trellis/dataset.hpp>
#include <trellis/table.hpp>

namespace trellis {
namespace {

/// Whether the name is ours, as x2 and column2 are, and not from the user's header.
bool has_invented_name(const Column& column) {
  const std::string stem = column.name.substr(0, column.name.find_last_not_of("0123456789") + 1);
  return stem == "x" || stem == "column";
}

ColumnList match_features(const DataTable& table, const Settings& settings, const Schema& schema) {
  ColumnList named;
  const Column* absent = nullptr;
  for (const Column& feature : schema.features) {
    if (const auto found = table.find(feature.name)) {
      named.push_back(*found);
    } else if (absent == nullptr) {
      absent = &feature;
    }
  }
  ColumnList columns = table.data_columns();
  if (!table.has_header()) {
    columns.resize(table.columns().size());
    std::iota(columns.begin(), columns.end(), 0);
  }
  const std::size_t features = schema.features.size();
  // Without a header, a table of just the features has them in order, wherever they once stood.
  if (absent == nullptr && (table.has_header() || columns.size() > features)) {
    return named;
  }
  if (table.has_header() &&
      (!named.empty() || !std::ranges::all_of(schema.features, has_invented_name))) {
    throw table.file().error(fmt::format("there is no column {}", shown(absent->name)));
  }
  // The column too many may as well be one that training left out, such as an id.
  const bool may_start_with_id =
      table.rows() > 1 && table.counts_rows(0) && table.columns().back().words == 0;
  const bool ends_with_targets = columns.size() == features + schema.targets.size() &&
                                 !settings.has("target") && !settings.has("features") &&
                                 !settings.has("ignore") && !may_start_with_id;
  if (columns.size() != features && !ends_with_targets) {
    throw table.file().error(
        fmt::format("it has {} and the network has {}; give just those, in "
                    "order, or name them in a header",
                    counted(columns.size(), "column"), counted(features, "feature")));
  }
  columns.resize(features);
  return columns;
}

/// The columns that are kept or may hold categories. Which are features is known only later,
/// unless the header names them.
ColumnList verbatim_columns(const DataTable& header, const Schema& schema, const NewFile& file) {
  ColumnList columns = file.kept_columns(header);
  for (const Column& feature : schema.features) {
    if (feature.categories.empty()) {
      continue;
    }
    const auto found = header.has_header() ? header.find(feature.name) : std::nullopt;
    if (!found) {
      columns.resize(header.columns().size());
      std::iota(columns.begin(), columns.end(), 0);
      break;
    }
    columns.push_back(*found);
  }
  return columns;
}

/// One feature's column in a table of new rows.
class FeatureCells {
 public:
  FeatureCells(const DataTable& table, std::size_t column, const Column& feature,
               const Settings& settings)
      : table_(&table),
        column_(column),
        categories_(feature.categories),
        fills_missing_(settings.is("missing", "mean")),
        has_usual_marks_(!settings.has("missing_marks")) {
    if (!categories_.empty()) {
      codes_ = table.category_codes(column, categories_);
    } else if (const TableColumn& about = table.columns()[column]; !about.doubt.empty()) {
      throw table.file().error(fmt::format("in column {}, {}", shown(about.name), about.doubt));
    }
  }

  /// A number or the index of a category; NaN if the cell is neither.
  [[nodiscard]] double value(std::size_t row) const {
    if (categories_.empty()) {
      return table_->number(row, column_);
    }
    const double code = table_->category(row, column_, codes_);
    return code >= 0 ? code : std::nan("");
  }

  /// Why a cell without a value leaves its row unanswered, unless training would have filled it.
  [[nodiscard]] std::optional<std::string> fault(std::size_t row) {
    const std::string text = table_->written(row, column_);
    const bool is_missing =
        table_->is_missing(row, column_) || (has_usual_marks_ && text == "None");
    if (is_missing && fills_missing_) {
      return std::nullopt;
    }
    std::string& reason = reasons_[text];
    if (reason.empty()) {
      reason = is_missing ? "this cell is missing; only a network trained with `missing = mean` "
                            "fills it"
               : categories_.empty()
                   ? fmt::format("{} is not a number", shown(text))
                   : fmt::format("{} is not {} seen in training{}", shown(text),
                                 categories_.size() == 1
                                     ? "the one category"
                                     : fmt::format("one of the {} categories", categories_.size()),
                                 did_you_mean(text, categories_));
    }
    return table_->error(row, column_, reason).what();
  }

 private:
  const DataTable* table_;
  std::size_t column_;
  std::span<const std::string> categories_;
  bool fills_missing_;
  bool has_usual_marks_;
  std::vector<double> codes_;
  /// By a cell's text, as finding the nearest category is slow.
  std::map<std::string, std::string> reasons_;
};

}  // namespace

ColumnList NewFile::kept_columns(const DataTable& table) const {
  const std::string key = "dataset.keep";
  return kept.empty() ? ColumnList{}
                      : table.select(Settings(Settings::Values{{key, join_items(kept)}}), key);
}

void NewFile::refuse_kept_columns() const {
  if (!kept.empty()) {
    throw UserFile{path}.error(
        "--keep copies columns of a table, and this file is not read as one");
  }
}

TextColumn text_column(const DataTable& table, std::size_t column,
                       std::span<const std::size_t> rows) {
  TextColumn copy{table.columns()[column].name};
  copy.cells.reserve(rows.size());
  for (const std::size_t row : rows) {
    copy.cells.push_back(table.written(row, column));
  }
  return copy;
}

NewRows read_table_rows(const Settings& settings, const Schema& schema, const NewFile& file) {
  TableFormat format = TableFormat::for_new_file(settings);
  format.keeps_empty_rows = true;
  format.verbatim = [&](const DataTable& header) { return verbatim_columns(header, schema, file); };
  const DataTable table({file.path}, format);
  std::vector<FeatureCells> features;
  for (const std::size_t column : match_features(table, settings, schema)) {
    features.emplace_back(table, column, schema.features[features.size()], settings);
  }

  NewRows read{.inputs = std::vector<double>(table.rows() * schema.inputs), .notes = table.notes()};
  std::vector<double> cells(features.size());
  for (std::size_t row = 0; row < table.rows(); ++row) {
    for (std::size_t index = 0; index < features.size(); ++index) {
      cells[index] = features[index].value(row);
      if (const auto fault = std::isnan(cells[index]) ? features[index].fault(row) : std::nullopt) {
        read.unanswered.emplace(row, *fault);
      }
    }
    encode_row(schema.features, cells.data(), &read.inputs[row * schema.inputs]);
    read.lines.push_back(table.line(row));
  }
  for (const std::size_t column : file.kept_columns(table)) {
    std::vector<std::size_t> rows(table.rows());
    std::iota(rows.begin(), rows.end(), 0);
    read.kept.push_back(text_column(table, column, rows));
  }
  return read;
}

std::vector<double> read_table_inputs(const Settings& settings, const Schema& schema,
                                      const std::string& path) {
  NewRows read = read_table_rows(settings, schema, {path});
  if (!read.unanswered.empty()) {
    throw InputError(read.unanswered.begin()->second);
  }
  return std::move(read.inputs);
}

}  // namespace trellis
