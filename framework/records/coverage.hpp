#pragma once

#include <memory>

#include "records/record.hpp"

namespace trellis {

/// The output that holds the weights at each recorded epoch.
inline constexpr std::string_view weight_history = "weight_history";

/// Whether a record of layout `stored` holds all that `wanted` asks for, whatever its `sources`.
bool covers(const RecordLayout& stored, const RecordLayout& wanted);

/// Leaves in `record` only what `wanted`, which its layout covers, asks for.
void narrow(Record& record, const std::shared_ptr<const RecordLayout>& wanted);

/// Leaves the outputs that a file can hold, named as there: the first of each name that has values.
void keep_storable(std::vector<Output>& outputs);

/// The last value of a metric that the record's layout has.
double final_value(const Record& record, std::string_view metric);
/// The epoch or the step at which a run ended that did not fail.
inline std::int64_t last_tick(const Record& record) {
  return static_cast<std::int64_t>(final_value(record, record.layout->unit));
}

}  // namespace trellis
