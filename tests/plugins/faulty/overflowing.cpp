// The logistic function, written so that large inputs give infinity over
// infinity.
#include <trellis/activation.hpp>

struct Overflowing {
  auto operator()(auto x) const { return exp(x) / (1 + exp(x)); }
};
TRELLIS_ACTIVATION(Overflowing, "overflowing")
