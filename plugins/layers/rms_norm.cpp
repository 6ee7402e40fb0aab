// As torch.nn.RMSNorm (Zhang and Sennrich 2019): x / √(mean(x²) + eps) · weight.
#include <trellis/layer.hpp>

using namespace trellis;

struct RmsNorm {
  static constexpr auto help =
      "Divides the last axis by its root mean square, then scales each channel";
  static inline const std::tuple parameters{
      Real{"eps", no_default,
           "Added to the mean square; by default the machine epsilon of the precision", positive}};

  Tensor operator()(LayerBuilder& layer, Tensor x, Tensor eps) const {
    const Tensor weight = layer.weights("weight", {x.size(-1)}, Init::constant(1));
    const double epsilon =
        layer.settings().is("experiment.precision", "float32") ? 0x1p-23 : 0x1p-52;
    const Tensor scale =
        map([=](auto power,
                auto least) { return 1 / sqrt(power + select(is_nan(least), epsilon, least)); },
            mean(map([](auto value) { return value * value; }, x)), eps);
    return map([](auto value, auto by, auto gain) { return value * by * gain; }, x, scale, weight);
  }
};
TRELLIS_LAYER(RmsNorm, "rms_norm")
