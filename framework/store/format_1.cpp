#include "store/format_1.hpp"

#include <set>

#include <fmt/format.h>

#include "records/digest.hpp"

namespace trellis::store::format_1 {
namespace {

/// The digest leaves out the scaling, without which a run would predict nonsense.
std::string lost_scaling(const Record& record, const Schema& schema) {
  const auto& two = schema.two_values;
  const bool has_labels = two == std::vector{0.0, 1.0} || two == std::vector{-1.0, 1.0};
  const std::size_t targets = schema.task == Task::regression && !has_labels ? schema.outputs : 0;
  for (const auto& [name, size] : {std::pair{"input_offset", schema.inputs},
                                   {"input_scale", schema.inputs},
                                   {"target_offset", targets},
                                   {"target_scale", targets}}) {
    const auto output = std::ranges::find(record.outputs, name, &Output::name);
    if ((output == record.outputs.end() ? 0 : output->values.size()) != size) {
      return fmt::format("the file has lost outputs/{}", name);
    }
  }
  return "";
}

Sampling sampling_of(const Settings& keys) {
  const auto is_any = [&](const Words& types) {
    return std::ranges::count(types, keys.text("type")) > 0;
  };
  if (keys.is("type", "prices")) {
    const std::size_t train = keys.count("train_days");
    const std::size_t test = keys.count("test_days");
    return {.window_stride = keys.has("stride") ? keys.count("stride") : train + test,
            .window_train = train,
            .window_test = test};
  }
  if (is_any({"function", "spirals", "patterns", "bitmaps"})) {
    const bool is_random = keys.real_or("noise", 0) > 0 || keys.real_or("noise_inputs", 0) > 0 ||
                           keys.is("nodes", "random");
    return {is_random, is_random && is_any({"patterns", "bitmaps"})};
  }
  const bool is_random =
      is_any({"random_labels", "random_pairs", "random_patterns", "teacher_student"});
  return {is_random, is_random};
}

const char* role_of(const std::string& key) {
  if (key == "dataset.fold" || key == "dataset.window") {
    return "data_replicate";
  }
  for (const auto& [start, role] : {std::pair{"seed", "replicate"},
                                    {"dataset.", "data"},
                                    {"variables.", "label"},
                                    {"train.loss.", "loss"},
                                    {"train.record", "recording"}}) {
    if ((key + '.').starts_with(start)) {
      return role;
    }
  }
  return key.ends_with(".label") ? "label" : "tunable";
}

}  // namespace

Metric with_roles(const Metric& metric) {
  Metric declared = with_default_roles(metric);
  if (metric.name == "epochs") {
    declared.role = Metric::Role::cost;
  } else if (metric.name == "seconds") {
    declared.role = Metric::Role::time;
  } else if (metric.name == "gradient_norm" || metric.name == "weight_norm") {
    declared.role = Metric::Role::monitor;
  }
  return declared;
}

void add_roles(const Words& keys, KeyLists& lists) {
  for (const std::string& key : keys) {
    lists[role_of(key)].push_back(key);
    if (key.ends_with(".label") || key.ends_with(".type")) {
      lists["choice"].push_back(key);
    }
  }
}

void add_sampling(const Results& file, std::vector<StoredDataset>& datasets) {
  std::set<std::size_t> seen;
  for (std::size_t row = 0; row < file.rows() && seen.size() < datasets.size(); ++row) {
    if (const std::size_t dataset = file.cell(row).dataset; seen.insert(dataset).second) {
      datasets[dataset].sampling = sampling_of(file.settings(row).under("dataset"));
    }
  }
}

bool is_format_of(const Attributes& attributes) { return attributes.at("format_version") == "1"; }

std::string damage(const Results& file) {
  const bool may_be_scaled = std::ranges::count(file.parameter_keys(), "dataset.scale") > 0;
  const KeyColumn scale = may_be_scaled ? file.parameter("dataset.scale") : KeyColumn{};
  Digest digest;
  Record record;
  for (std::size_t row = 0; row < file.rows(); ++row) {
    file.read_unchecked(row, record);
    digest.add(record);
    if (may_be_scaled && (scale[row] == "standard" || scale[row] == "minmax") &&
        record.status != Status::failed) {
      const Schema& schema = file.datasets().at(file.cell(row).dataset).schema;
      if (std::string loss = lost_scaling(record, schema); !loss.empty()) {
        return loss;
      }
    }
  }
  return digest.text() == file.attributes().at("digest")
             ? ""
             : "the file's runs do not give its digest, and format 1 cannot tell which changed";
}

}  // namespace trellis::store::format_1
