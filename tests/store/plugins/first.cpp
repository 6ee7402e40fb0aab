#include "fickle.hpp"

TRELLIS_INITIALISER(Fickle<5>, "fickle")
