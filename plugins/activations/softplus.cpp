// As torch.nn.Softplus.
#include <trellis/activation.hpp>

struct Softplus {
  static constexpr auto help = "ln(1 + exp(beta x)) / beta";
  static inline const std::tuple parameters{
      trellis::Real{"beta", 1, "Sharpness of the bend", trellis::positive},
      trellis::Real{"threshold", 20, "Where beta x is above this, the result is x"}};

  auto operator()(auto x, auto beta, auto threshold) const {
    return select(beta * x > threshold, x, softplus(beta * x) / beta);
  }
  /// The sigmoid, from the exponential that the value needs anyway.
  auto derivative(auto x, auto /*y*/, auto beta, auto threshold) const {
    const auto power = exp(-abs(beta * x));
    return select(beta * x > threshold, 1, select(x > 0, 1, power) / (1 + power));
  }
};
TRELLIS_ACTIVATION(Softplus, "softplus")
