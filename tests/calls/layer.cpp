// The build names the layer, and makes a library of each.
#include "declarations.hpp"

TRELLIS_PLUGIN(trellis::testing_calls::LAYER, LAYER_NAME)
