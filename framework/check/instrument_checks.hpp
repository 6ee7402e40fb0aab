#pragma once

#include "check/trial.hpp"

// The checks of monitors and metrics.
namespace trellis::check {

inline bool is_instrument(Kind kind) { return kind == Kind::monitor || kind == Kind::metric; }

/// Those of the experiments in `checks/instruments` that accept the candidate; for a monitor, the
/// first. Throws an InputError if none does.
std::vector<TestBench> instrument_benches(const Candidate& candidate, const Registry& registry);

/// Its final values on the training rows are finite.
Finding check_values(const TestBench& bench);
/// Runs have the same bits with it as without.
Finding check_neutrality(const TestBench& bench);
/// A value does not depend on which other epochs are recorded.
Finding check_records(const TestBench& bench);
/// The time of runs that record every epoch, beside that with the rival.
Finding measure_record_cost(const TestBench& bench);

/// A metric finds right predictions better than wrong ones.
Finding check_direction(const TestBench& bench);
/// A metric does not depend on the order of the rows, even where their outputs tie.
Finding check_row_order(const TestBench& bench);
/// A metric of two classes follows `dataset.positive`.
Finding check_positive_class(const TestBench& bench);
/// On one row, or on rows that are all alike, a metric is finite or undefined.
Finding check_degenerate_rows(const TestBench& bench);

}  // namespace trellis::check
