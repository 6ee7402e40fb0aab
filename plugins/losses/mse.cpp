#include "squared_error.hpp"

struct Mse : SquaredError<1, 1> {
  static constexpr auto help = "The mean squared error over the batch's samples and outputs";
  static constexpr auto reduction = trellis::Reduction::mean_of_outputs;
};
TRELLIS_LOSS(Mse, "mse")
