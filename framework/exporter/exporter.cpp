#include "exporter/exporter.hpp"

#include "exporter/description.hpp"
#include "exporter/prediction_model.hpp"

namespace trellis::exporter {

extern "C"
    [[gnu::visibility("default")]] const Exporter trellis_exporter{write_onnx, write_description};

}  // namespace trellis::exporter
