#include <trellis/activation.hpp>

struct LeakyRelu {
  static constexpr auto help = "x above 0, else negative_slope x";
  static inline const std::tuple parameters{
      trellis::Real{"negative_slope", 0.01, "The slope at and below 0"}};

  auto operator()(auto x, auto slope) const { return x * derivative(x, x, slope); }
  auto derivative(auto x, auto /*y*/, auto slope) const { return select(x > 0, 1, slope); }
};
TRELLIS_ACTIVATION(LeakyRelu, "leaky_relu")
