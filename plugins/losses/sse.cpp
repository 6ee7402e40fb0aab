#include "squared_error.hpp"

struct Sse : SquaredError<1, 2> {
  static constexpr auto help =
      "Half the sum of squared errors over the batch's samples and outputs";
  static constexpr auto reduction = trellis::Reduction::sum;
};
TRELLIS_LOSS(Sse, "sse")
