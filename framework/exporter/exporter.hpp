#pragma once

#include <deque>
#include <iosfwd>
#include <string>

#include <fmt/format.h>

#include <trellis/interface/pack.hpp>

#include "records/stored_network.hpp"

// The exporter is a library of its own, which only an export loads: ONNX and Protocol Buffers
// would delay the start of every command.
namespace trellis::exporter {

struct StoredRun {
  std::string id;
  StoredNetwork network;
  /// Refers to `network`.
  Problem problem;
  /// Its scaling, with no rows.
  Data<double> data;
};

/// Runs of one setting, whose answers are averaged.
using Ensemble = std::deque<StoredRun>;

/// Protocol Buffers, and so ONNX files, end at 2 GiB.
inline void check_onnx_size(double bytes) {
  if (bytes >= 0x1p31) {
    throw InputError(
        fmt::format("the model takes {:.1f} GiB, and an ONNX file holds less than 2; "
                    "export one run with --run ID, or use --precision float32",
                    bytes / 0x1p30));
  }
}

/// What the library exports, as `trellis_exporter`. Both throw an InputError that names what cannot
/// be exported, before they write anything.
struct Exporter {
  /// The model computes with numbers of `real_bytes`.
  void (*write_onnx)(const Ensemble& runs, std::size_t real_bytes, std::ostream& file);
  /// The layers, their arguments and their weights, as JSON.
  void (*write_description)(const Ensemble& runs, std::ostream& file);
};

}  // namespace trellis::exporter
