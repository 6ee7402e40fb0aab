#pragma once

#include <trellis/tensor.hpp>

#include "exporter/exporter.hpp"

namespace trellis::exporter {

/// All that it takes to build the runs again from another library's layers, as JSON.
void write_description(const Ensemble& runs, std::ostream& file);

/// A name for each number of a row: `COLUMN`, or `COLUMN.CATEGORY` as `predict` has it.
Words encoded_names(std::span<const Column> columns);
/// Of one sample, with its categories one-hot: [step, input] for a history.
Shape input_shape(const StoredNetwork& network);
Shape output_shape(const Schema& schema);
std::string json_text(const Words& list);
std::string json_text(const std::map<std::string, std::string>& object);

}  // namespace trellis::exporter
