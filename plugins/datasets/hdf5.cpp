#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>
#include <hdf5.h>

#include <trellis/dataset.hpp>
#include <trellis/text_file.hpp>

#include "classes.hpp"

using namespace trellis;

namespace {

/// An HDF5 identifier, which is negative after a failure.
class Hdf5Handle {
 public:
  explicit Hdf5Handle(hid_t id) : id_(id) {}
  Hdf5Handle(const Hdf5Handle&) = delete;
  Hdf5Handle& operator=(const Hdf5Handle&) = delete;
  ~Hdf5Handle() { H5Idec_ref(id_); }

  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

struct Hdf5Array {
  std::vector<hsize_t> shape;
  std::vector<double> values;

  [[nodiscard]] std::size_t rows() const { return shape[0]; }
  [[nodiscard]] std::size_t columns() const { return values.size() / rows(); }
};

/// The array that the key `name` names.
Hdf5Array read_array(hid_t file, const Settings& settings, std::string_view name) {
  if (!settings.has(name)) {
    throw settings.error(name, "give both test_inputs and test_targets, or neither");
  }
  const std::string& path = settings.text(name);
  const Hdf5Handle array(H5Dopen2(file, path.c_str(), H5P_DEFAULT));
  if (array < 0) {
    throw settings.error(name,
                         fmt::format("the file has no array '{}'; `h5ls -r` lists them", path));
  }
  const Hdf5Handle space(H5Dget_space(array));
  Hdf5Array read{std::vector<hsize_t>(std::max(H5Sget_simple_extent_ndims(space), 0))};
  H5Sget_simple_extent_dims(space, read.shape.data(), nullptr);
  const double size =
      std::accumulate(read.shape.begin(), read.shape.end(), 1.0, std::multiplies<>());
  if (read.shape.empty() || size == 0) {
    throw settings.error(name, fmt::format("the array '{}' has no rows of numbers", path));
  }
  check_dataset_size(settings, name, read.rows(), size / read.rows());
  read.values.resize(static_cast<std::size_t>(size));
  if (H5Dread(array, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, read.values.data()) < 0) {
    throw settings.error(name, fmt::format("the array '{}' cannot be read as numbers", path));
  }
  const auto gap =
      std::ranges::find_if_not(read.values, [](double value) { return std::isfinite(value); });
  if (gap != read.values.end()) {
    throw settings.error(name,
                         fmt::format("row {} of '{}' holds {}",
                                     (gap - read.values.begin()) / read.columns() + 1, path, *gap));
  }
  return read;
}

}  // namespace

struct Hdf5 {
  static constexpr auto help = "Arrays in an HDF5 file, with a sample along the first axis";
  static inline const Parameters parameters{
      Path{"path", "The file"}.required(),
      Text{"inputs", "x", "The array of inputs; its further axes are flattened"},
      Text{"targets", "y", "The array of targets: classes as numbers, or one or more amounts"},
      Text{"test_inputs", no_default, "The array of inputs for the test set"},
      Text{"test_targets", no_default, "The array of their targets"},
      task_parameter(),
      scale_parameter("standard")};

  /// Returns the columns of the inputs and of the targets.
  static std::pair<std::size_t, std::size_t> read_rows(Rows& rows, hid_t file,
                                                       const Settings& settings,
                                                       const std::string& prefix) {
    Hdf5Array inputs = read_array(file, settings, prefix + "inputs");
    Hdf5Array targets = read_array(file, settings, prefix + "targets");
    if (inputs.rows() != targets.rows()) {
      throw settings.error(prefix + "targets",
                           fmt::format("there are {} rows of targets for {} of inputs; samples "
                                       "must lie along the first axis",
                                       targets.rows(), inputs.rows()));
    }
    const std::pair columns{inputs.columns(), targets.columns()};
    rows = {inputs.rows(), std::move(inputs.values), std::move(targets.values)};
    return columns;
  }

  static void find_classes(Dataset& data, const Settings& settings) {
    std::vector<double> targets = data.rows.targets;
    targets.insert(targets.end(), data.test.targets.begin(), data.test.targets.end());
    if (are_classes(targets, shown(settings.text("targets")), data, settings)) {
      number_classes(data, "y1");
      if (data.schema.targets[0].width() < 2) {
        throw settings.error("targets", "there is only one class");
      }
    }
  }

  static void read(Dataset& data, const Settings& settings) {
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
    const Hdf5Handle access(H5Pcreate(H5P_FILE_ACCESS));
    H5Pset_file_locking(access, false, true);  // a notebook may still have it open
    const Hdf5Handle file(H5Fopen(settings.text("path").c_str(), H5F_ACC_RDONLY, access));
    if (file < 0) {
      throw settings.error("path", "it is missing, damaged or no HDF5 file");
    }
    const auto columns = read_rows(data.rows, file, settings, "");
    if ((settings.has("test_inputs") || settings.has("test_targets")) &&
        read_rows(data.test, file, settings, "test_") != columns) {
      throw settings.error("test_inputs", "test rows must be as long as the training rows");
    }
    if (columns.second == 1) {
      find_classes(data, settings);
    } else if (settings.is("task", "classification")) {
      throw settings.error("targets", "classes must be one number a row, not one-hot");
    }
    data.holds_out = true;
  }
};

TRELLIS_DATASET(Hdf5, "hdf5")
