#include "records/checksum.hpp"

#include <array>
#include <cmath>
#include <span>

#include <trellis/text.hpp>

#include "records/encoding.hpp"
#include "records/hash.hpp"

namespace trellis {
namespace {

std::uint64_t chain(std::uint64_t hash, const auto& array) { return hash_array(array, hash); }

/// A file pads a run that ended early with NaN.
std::span<const double> without_padding(std::span<const double> values) {
  while (!values.empty() && std::isnan(values.back())) {
    values = values.first(values.size() - 1);
  }
  return values;
}

}  // namespace

Checksums::Checksums(const Layouts& layouts, const std::vector<StoredDataset>& datasets,
                     const TensorTable& tensors) {
  for (const WeightTensor& tensor : tensors) {
    tensor_sums_.push_back(tensor_sums_.back() +
                           chain(chain(tensor.offset, tensor.name), tensor.shape));
  }
  for (const auto& layout : layouts) {
    Encoder out;
    out(layout->trajectories, layout->ranking, layout->has_weight_history, layout->is_float32,
        layout->unit);
    for (const Metric& metric : layout->metrics) {
      out(metric.name, metric.better);
    }
    for (const std::string& source : layout->sources) {
      out(source);
    }
    layouts_.push_back(chain(chain(0, out.bytes), layout->epochs));
  }
  for (const StoredDataset& dataset : datasets) {
    const Schema& schema = dataset.schema;
    Encoder out;
    out(dataset.content_hash, schema.task_name, schema.features, schema.targets, schema.inputs,
        schema.outputs, schema.two_values, schema.picture_width, schema.positions,
        schema.vocabulary, dataset.sampling);
    datasets_.push_back(chain(0, out.bytes));
  }
}

void Checksums::add_parameter(const KeyColumn& column) {
  const std::uint64_t key = chain(0, column.key);
  std::vector<std::uint64_t> hashes;
  for (const std::string& value : column.values) {
    const auto number = column.is_numeric ? parse_number(value) : std::nullopt;
    hashes.push_back(number ? chain(key, std::array{*number}) : chain(key, value));
  }
  if (hashes.size() == 1) {
    constant_parameters_ += hashes[0];
    return;
  }
  varying_parameters_.resize(column.codes.size());
  for (std::size_t row = 0; row < column.codes.size(); ++row) {
    varying_parameters_[row] += hashes[column.codes[row]];
  }
}

std::uint64_t Checksums::of(const Record& record, const Run& run) const {
  std::uint64_t outputs = 0;
  for (const Output& output : record.outputs) {
    outputs += chain(chain(0, output.name), output.values);
  }
  const std::uint64_t parameters =
      constant_parameters_ +
      (varying_parameters_.empty() ? 0 : varying_parameters_[run.parameters]);
  const TensorRows& tensors = run.cell.tensors;
  const std::array<std::uint64_t, 12> words{
      record.id.high,
      record.id.low,
      record.code,
      static_cast<std::uint64_t>(record.status),
      run.place,
      run.seed,
      parameters,
      layouts_.at(run.cell.layout),
      datasets_.at(run.cell.dataset),
      tensor_sums_.at(tensors.end()) - tensor_sums_.at(tensors.first),
      tensors.weights,
      outputs};
  const std::uint64_t hash = chain(chain(chain(0, words), record.message), record.metrics);
  return chain(chain(hash, without_padding(record.trajectories)), record.weights);
}

}  // namespace trellis
