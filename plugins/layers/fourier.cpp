// Gaussian Fourier features (Tancik et al. 2020). B is sigma times N(0, 1), drawn once and not
// trained.
#include <trellis/layer.hpp>

using namespace trellis;

struct Fourier {
  static constexpr auto help = "Random Fourier features: cos(2π B x), then sin(2π B x)";
  static inline const std::tuple parameters{
      Integer{"units", no_default, "The number of frequencies; there are twice as many outputs",
              at_least_one}
          .required(),
      Real{"sigma", 1, "The standard deviation of the frequencies", positive}};

  Tensor operator()(LayerBuilder& layer, Tensor x, std::int64_t units, Tensor sigma) const {
    const Tensor frequencies = layer.state("frequencies", {units, x.size(-1)}, Init::normal(1));
    const Tensor angle = map([](auto turns, auto by) { return 2 * std::numbers::pi * by * turns; },
                             linear(x, frequencies), sigma);
    return join(
        {map([](auto at) { return cos(at); }, angle), map([](auto at) { return sin(at); }, angle)},
        -1);
  }
};
TRELLIS_LAYER(Fourier, "fourier")
