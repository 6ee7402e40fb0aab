// A dataset plugin is a struct with one or both of
//
//   static void read(Dataset&, const Settings&);               once for the whole grid
//   static void generate(Dataset&, const Settings&, Random&);  on a copy of that, for each seed
//
// Seeds share one copy if `generate` draws nothing. Splitting, scaling and one-hot encoding are
// the framework's. Optional members: `help`, `parameters`, `split_keys` (those of
// `split_parameters` that apply; all by default), and DatasetPlugin's `read_new_rows` and
// `write_outputs` as static functions. In the place of `read_new_rows`, the numbers alone will do:
//
//   static std::vector<double> read_inputs(const Settings&, const Schema&, const std::string&
//   path);
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <trellis/data.hpp>
#include <trellis/dataset_contract.hpp>
#include <trellis/new_rows.hpp>
#include <trellis/plugin.hpp>
#include <trellis/portable_maths.hpp>
#include <trellis/random.hpp>

namespace trellis {

/// Samples in their original units, one number a column: a category is its index, a missing cell
/// NaN.
struct Rows {
  std::size_t count = 0;
  std::vector<double> features;  ///< [row][feature]
  std::vector<double> targets;   ///< [row][target]
  /// Instead of `features`: bytes, each standing for byte / 255.
  std::shared_ptr<const std::uint8_t> bytes;
  /// Instead of `features`, where datasets pick from one table: gives the features of a row, either
  /// where they lie or written to `room`. The schema must name them.
  std::function<const double*(std::size_t row, double* room)> shared_features;
  /// Empty, or each row's number in the user's file, from 0, if rows were dropped or reordered.
  std::vector<std::uint32_t> file_rows;

  /// The framework's: `add` calls it.
  std::function<void()> after_add;

  /// From `features` or `shared_features`. `room` has a place for each.
  [[nodiscard]] const double* features_of(std::size_t row, std::span<double> room) const {
    return shared_features ? shared_features(row, room.data())
                           : features.data() + row * room.size();
  }

  /// Reserves memory for the rows, so that a large dataset is not copied as it grows.
  void reserve(std::size_t rows, std::size_t row_features, std::size_t row_targets);
  void add(std::span<const double> row_features, std::span<const double> row_targets);
  void add(std::initializer_list<double> row_features, std::initializer_list<double> row_targets) {
    add(std::span(row_features), std::span(row_targets));
  }
};

/// Consecutive rows from `first`: the training rows, then the test rows.
struct Window {
  std::size_t first = 0;
  std::size_t train = 0;
  std::size_t test = 0;
};

/// Adds one fresh sample to `rows`. It may depend on nothing but what the function has captured by
/// value, the sample's `number` in the stream, from 0, and `random`, which is that sample's own.
/// Each thread calls a copy.
using SampleDrawer = std::function<void(Rows& rows, std::uint64_t number, Random& random)>;

/// A dataset before any split. Only `rows` must be filled; its shape may not depend on the seed.
struct Dataset {
  /// Columns left out are named x1, x2 ... and y1, y2 ...; a target with categories is classes.
  Schema schema;
  Rows rows;
  /// A test set of its own, if it has one.
  Rows test;
  /// For `dataset.stream`. A `generate` that draws each row and then `add`s it needs none.
  SampleDrawer draw;
  /// Empty, or per row a number below `rows.count`: rows with equal numbers stay in one split.
  std::vector<std::uint32_t> groups;
  /// If any, each is a run (`dataset.window`), and rows are never shuffled into splits.
  std::vector<Window> windows;
  /// Empty, or each row's time in days since 1970. A window's network then answers for no day
  /// before its first test row.
  std::vector<double> days;
  /// Whether these are a user's samples, of which some are held out by default.
  bool holds_out = false;
  /// If set, the rows are split in their order, and this many are left out between two splits
  /// because they overlap both.
  std::optional<std::size_t> overlapping_rows;
  /// For an autoencoder. The rows then have no targets of their own.
  bool targets_are_inputs = false;
  /// Whether a missing feature takes the training rows' mean.
  bool fills_missing = false;
  /// Whether a feature's categories are just those that its cells have. The framework then drops
  /// any that only test rows have, so `read_new_rows` must go by the schema that it is given.
  bool takes_categories_from_rows = false;
  /// Values for keys that the user left unset, by full key.
  Settings::Values defaults;
  /// What the user should know of how it was read: "11 rows with missing cells dropped".
  std::vector<std::string> notes;

  /// The task that the user's `train.loss` implies. Whoever relies on it sets `follows_loss`.
  std::optional<Task> task_of_loss;
  bool follows_loss = false;
};

/// `validation`, `test`, `folds`, `cv`, `split`, `history`, `scale`, `seed` and their like.
const Parameters& split_parameters();
/// For a plugin whose `scale` has another default than `none`.
Parameter scale_parameter(std::string fallback);

/// Refuses, pointing at the key `name`, a dataset too large to hold. Call it before allocating.
void check_dataset_size(const Settings& settings, std::string_view name, double rows,
                        double columns);

/// The `index`-th of `count` equidistant points from `low` to `high`, as NumPy's linspace has it.
double grid_point(double low, double high, std::size_t index, std::size_t count);

/// The cell of a test row whose category the network has no input for. All its inputs are 0.
inline constexpr double no_category = -1;

/// Writes a row's `cells`, one a column, as `inputs`, with each category one-hot.
void encode_row(std::span<const Column> columns, const double* cells, double* inputs);

/// Each method takes the view `settings.under("dataset")`.
class DatasetPlugin : public Plugin {
 public:
  static constexpr Kind kind = Kind::dataset;

  virtual void read(Dataset& /*data*/, const Settings& /*settings*/) const {}
  virtual void generate(Dataset& /*data*/, const Settings& /*settings*/, Random& /*random*/) const {
  }
  /// Whether `generate` does anything.
  bool generates = false;

  /// For `predict`: the user's file, read without the training file.
  [[nodiscard]] virtual NewRows read_new_rows(const Settings& settings, const Schema& schema,
                                              const NewFile& file) const {
    return read_table_rows(settings, schema, file);
  }

  /// For `predict`, if `writes_outputs`: stores [row][output] in the dataset's own format.
  virtual void write_outputs(const Settings& /*settings*/, const Schema& /*schema*/,
                             std::span<const double> /*outputs*/,
                             const std::string& /*path*/) const {}
  bool writes_outputs = false;
};

/// The first step of `complete`: the columns, their widths and the task, which need no cell read.
void complete_columns(Dataset& data, const Settings& settings);
/// Fills in what a plugin may leave out of its schema and defaults, and checks its rows.
void complete(Dataset& data, const Settings& settings, bool is_known_finite = false);

template <class Author>
class DatasetOf final : public DatasetPlugin {
 public:
  DatasetOf() {
    Parameters shared = split_parameters();  // NOLINT(performance-*): changed for some authors
    if constexpr (requires { Author::split_keys; }) {
      std::erase_if(shared, [](const Parameter& parameter) {
        Words keys = Author::split_keys;
        // Any dataset takes `stream`, so that one which cannot be streamed is refused with the
        // reason.
        return parameter.name != "stream" && std::erase(keys, parameter.name) == 0;
      });
    }
    declare<Author>(shared);
    generates = has_generate;
    writes_outputs = has_write;
  }

  void read(Dataset& data, const Settings& settings) const override {
    if constexpr (has_read) {
      Author::read(data, settings);
    }
  }
  void generate(Dataset& data, const Settings& settings, Random& random) const override {
    if constexpr (has_generate) {
      Author::generate(data, settings, random);
    }
  }
  [[nodiscard]] NewRows read_new_rows(const Settings& settings, const Schema& schema,
                                      const NewFile& file) const override {
    if constexpr (requires { &Author::read_new_rows; }) {
      return Author::read_new_rows(settings, schema, file);
    } else if constexpr (requires { &Author::read_inputs; }) {
      file.refuse_kept_columns();
      return {Author::read_inputs(settings, schema, file.path)};
    } else {
      return DatasetPlugin::read_new_rows(settings, schema, file);
    }
  }
  void write_outputs(const Settings& settings, const Schema& schema,
                     std::span<const double> outputs, const std::string& path) const override {
    if constexpr (has_write) {
      Author::write_outputs(settings, schema, outputs, path);
    }
  }

 private:
  static constexpr bool has_read = Reads<Author>;
  static constexpr bool has_generate = Generates<Author>;
  static constexpr bool has_write = requires { &Author::write_outputs; };
};

}  // namespace trellis

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names of types
#define TRELLIS_DATASET(Author, name) \
  TRELLIS_PLUGIN(::trellis::DatasetContract<Author>::Export<::trellis::DatasetOf<Author>>, name)
// NOLINTEND(bugprone-macro-parentheses)
