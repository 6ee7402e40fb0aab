// The same plugin after an edit that changes its numbers.
#include "fickle.hpp"

TRELLIS_INITIALISER(Fickle<6>, "fickle")
