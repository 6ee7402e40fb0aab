#include <algorithm>

#include <trellis/dataset.hpp>
#include <trellis/table.hpp>

#include "written_rows.hpp"

using namespace trellis;

struct Pairs {
  static constexpr auto help = "Pairs of vectors, written out or in a table, taken as they are";
  static inline const Parameters parameters = with_table_parameters({
      Text{"inputs", no_default, "The input vectors, as `1 1 | -1 1`"},
      Text{"targets", no_default, "The target vector of each of those inputs"},
      Text{"test_inputs", no_default, "Input vectors for the test set"},
      Text{"test_targets", no_default, "The target vector of each of those inputs"},
      Path{"path", "Instead of `inputs` and `targets`: a table with one pair per row"},
      Text{"target", no_default, "The table's target columns; by default the last",
           Parameter::Type::names},
  });

  static void read_written(Rows& rows, const Settings& settings, const char* inputs_key,
                           const char* targets_key) {
    const NumberRows inputs = written_rows(settings, inputs_key);
    const NumberRows targets = written_rows(settings, targets_key);
    if (inputs.size() != targets.size()) {
      throw settings.error(targets_key, fmt::format("it has {} for {}; separate them with `|`",
                                                    counted(targets.size(), "target"),
                                                    counted(inputs.size(), "input")));
    }
    for (std::size_t row = 0; row < inputs.size(); ++row) {
      rows.add(inputs[row], targets[row]);
    }
  }

  static void read_table(Dataset& data, const Settings& settings) {
    const DataTable table(settings, "path", true);
    ColumnList features = table.data_columns();
    ColumnList targets = table.select(settings, "target");
    if (targets.empty() && !features.empty()) {
      targets = {features.back()};
    }
    for (const std::size_t target : targets) {
      std::erase(features, target);
      data.schema.targets.push_back({table.columns()[target].name});
    }
    if (features.empty()) {
      throw table.file().error("no column is left for the inputs");
    }
    for (const std::size_t feature : features) {
      data.schema.features.push_back({table.columns()[feature].name});
    }
    ColumnList used = features;
    used.insert(used.end(), targets.begin(), targets.end());
    table.require_complete_numbers(used);
    data.rows = {table.rows(), table.copy(features), table.copy(targets)};
    data.notes = table.notes();
  }

  static void read(Dataset& data, const Settings& settings) {
    if (settings.has("path") == (settings.has("inputs") || settings.has("targets"))) {
      throw settings.error("type", "give either `inputs` and `targets`, or `path`");
    }
    if (settings.has("path")) {
      read_table(data, settings);
    } else {
      read_written(data.rows, settings, "inputs", "targets");
    }
    if (settings.has("test_inputs") || settings.has("test_targets")) {
      read_written(data.test, settings, "test_inputs", "test_targets");
      const auto widths = [](const Rows& rows) {
        return std::pair(rows.features.size() / rows.count, rows.targets.size() / rows.count);
      };
      if (widths(data.test) != widths(data.rows)) {
        throw settings.error("test_inputs", "test vectors must be as long as the training vectors");
      }
    }
  }
};

TRELLIS_DATASET(Pairs, "pairs")
