#include "scaled_adam.hpp"

TRELLIS_RULE(ScaledAdam<100>, "adam_in_hundredths")
