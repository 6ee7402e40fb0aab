#include "scaled_adam.hpp"

TRELLIS_RULE(ScaledAdam<1>, "adam_copy")
