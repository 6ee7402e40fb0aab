#include <filesystem>

#include <trellis/dataset.hpp>

#include "classes.hpp"
#include "hdf5_array.hpp"

using namespace trellis;

struct Hdf5 {
  static constexpr auto help = "Arrays in an HDF5 file, with a sample along the first axis";

  static Parameter missing_parameter() {
    Parameter missing = Choice{
        "missing",
        {"drop", "mean"},
        "Accepts missing values: leaves their rows out, or fills inputs with their training mean"};
    missing.fallback.reset();
    return missing;
  }
  static inline const Parameters parameters{
      Path{"path", "The file"}.required(),
      Text{"inputs", "x", "The array of inputs; its further axes are flattened"},
      Text{"targets", "y",
           "The array of targets: class numbers, or one or more regression targets"},
      Text{"test_inputs", no_default, "The array of inputs for the test set"},
      Text{"test_targets", no_default, "The array of targets for the test set"},
      autoencoder_parameter(),
      task_parameter(),
      missing_parameter(),
      scale_parameter("standard")};

  /// Returns the columns of the inputs and of the targets.
  static std::pair<std::size_t, std::size_t> read_rows(Dataset& data, const Hdf5File& file,
                                                       const Settings& settings,
                                                       const std::string& prefix) {
    Hdf5Array inputs(file, settings, prefix + "inputs");
    std::optional<Hdf5Array> targets;
    if (!data.targets_are_inputs) {
      targets.emplace(file, settings, prefix + "targets");
    }
    if (targets && inputs.rows != targets->rows) {
      throw settings.error(prefix + "targets",
                           fmt::format("it has {} of targets for {} of inputs; samples "
                                       "must lie along the first axis",
                                       counted(targets->rows, "row"), inputs.rows));
    }
    inputs.require_usable(settings.has("missing"));
    if (targets) {
      targets->require_usable(settings.has("missing"));
    }
    const std::pair columns{inputs.columns, targets ? targets->columns : 0};
    Rows& rows = prefix.empty() ? data.rows : data.test;
    // A series keeps every row in its place; the samples that have a gap are left out later.
    if (!settings.has("missing") || settings.has("history")) {
      rows = {inputs.rows, std::move(inputs.values),
              targets ? std::move(targets->values) : std::vector<double>{}};
      return columns;
    }
    rows.reserve(inputs.rows, columns.first, columns.second);
    for (std::size_t row = 0; row < inputs.rows; ++row) {
      if (!inputs.fault(row, data.fills_missing) && !(targets && targets->fault(row, false))) {
        rows.add(inputs.row(row), targets ? targets->row(row) : std::span<const double>{});
        rows.file_rows.push_back(row);
      }
    }
    if (rows.count == 0) {
      throw settings.error("missing", "every row has a missing value");
    }
    if (rows.count < inputs.rows) {
      data.notes.push_back(
          fmt::format("{} with missing values dropped",
                      counted(inputs.rows - rows.count, prefix.empty() ? "row" : "test row")));
    }
    if (const auto gaps =
            std::ranges::count_if(rows.features, [](double value) { return std::isnan(value); })) {
      data.notes.push_back(counted(gaps, prefix.empty() ? "missing value" : "missing test value") +
                           " filled");
    }
    return columns;
  }

  static void find_classes(Dataset& data, const Settings& settings) {
    std::vector<double> both;
    if (data.test.count > 0) {
      both = data.rows.targets;
      both.insert(both.end(), data.test.targets.begin(), data.test.targets.end());
    }
    if (are_classes(both.empty() ? data.rows.targets : both, shown(settings.text("targets")), data,
                    settings)) {
      number_classes(data, "y1");
      if (data.schema.targets[0].width() < 2) {
        throw settings.error("targets", "there is only one class");
      }
    }
  }

  static void read(Dataset& data, const Settings& settings) {
    const auto file = hdf5_reader().open(settings.text("path"));
    if (!file) {
      throw settings.error("path", "it is missing, damaged or no HDF5 file");
    }
    if (settings.has("target")) {
      make_autoencoder(data, settings);
    } else if (settings.has("test_inputs") != settings.has("test_targets")) {
      throw settings.error(settings.has("test_inputs") ? "test_targets" : "test_inputs",
                           "give both test_inputs and test_targets, or neither");
    }
    data.fills_missing = settings.is("missing", "mean");
    const auto columns = read_rows(data, *file, settings, "");
    if (settings.has("test_inputs") && read_rows(data, *file, settings, "test_") != columns) {
      throw settings.error("test_inputs", "test rows must be as long as the training rows");
    }
    if (columns.second == 1) {
      find_classes(data, settings);
    } else if (settings.is("task", "classification")) {
      throw settings.error("targets", "classes must be one number a row, not one-hot");
    }
    data.holds_out = true;
  }

  /// The array `inputs` of an HDF5 file, or else a table.
  static NewRows read_new_rows(const Settings& settings, const Schema& schema,
                               const NewFile& file) {
    if (!std::filesystem::is_regular_file(file.path) || !hdf5_reader().recognises(file.path)) {
      return read_table_rows(settings, schema, file);
    }
    file.refuse_kept_columns();
    const auto opened = hdf5_reader().open(file.path);
    if (!opened) {
      throw UserFile{file.path}.error("this HDF5 file is damaged");
    }
    Hdf5Array inputs(*opened, settings, "inputs");
    if (inputs.columns != schema.inputs) {
      throw UserFile{file.path}.error(fmt::format(
          "the rows of {} have {}, and the network has {}", shown(settings.text("inputs")),
          counted(inputs.columns, "value"), counted(schema.inputs, "input")));
    }
    NewRows read;
    const bool fills_missing = settings.is("missing", "mean");
    for (std::size_t row = 0; row < inputs.rows; ++row) {
      if (const auto fault = inputs.fault(row, fills_missing)) {
        read.unanswered.emplace(row, *fault);
      }
    }
    read.inputs = std::move(inputs.values);
    return read;
  }
};

TRELLIS_DATASET(Hdf5, "hdf5")
