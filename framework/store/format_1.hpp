#pragma once

#include <string>

#include "store/results.hpp"

/// What stands in for all that a file of format 1 lacks. Format 2 keeps every path of format 1, so
/// nothing else needs to know of it.
namespace trellis::store::format_1 {

bool is_format_of(const Attributes& attributes);

/// In the place of the runs' checksums: what is wrong with the file as a whole, or nothing.
std::string damage(const Results& file);

/// The roles that the first release gave to these names.
Metric with_roles(const Metric& metric);
void add_roles(const Words& keys, KeyLists& lists);

/// From the keys of the first release's datasets. Any other dataset is taken to be one fixed table,
/// which is the cautious reading.
void add_sampling(const Results& file, std::vector<StoredDataset>& datasets);

}  // namespace trellis::store::format_1
