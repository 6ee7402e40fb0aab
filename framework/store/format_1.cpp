#include "store/format_1.hpp"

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

}  // namespace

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
