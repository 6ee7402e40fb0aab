// As torch.nn.LayerNorm (Ba et al. 2016): (x - mean) / √(variance + eps) · weight + bias.
#include <trellis/layer.hpp>

using namespace trellis;

struct LayerNorm {
  static constexpr auto help = "Standardises the last axis, then scales and shifts each channel";
  static inline const std::tuple parameters{Real{"eps", 1e-5, "Added to the variance", positive}};

  Tensor operator()(LayerBuilder& layer, Tensor x, Tensor eps) const {
    const Tensor weight = layer.weights("weight", {x.size(-1)}, Init::constant(1));
    const Tensor bias = layer.weights("bias", {x.size(-1)}, Init::constant(0));
    const Tensor centred = map([](auto value, auto centre) { return value - centre; }, x, mean(x));
    const Tensor scale = map([](auto variance, auto least) { return 1 / sqrt(variance + least); },
                             mean(map([](auto value) { return value * value; }, centred)), eps);
    return map([](auto value, auto by, auto gain, auto shift) { return value * by * gain + shift; },
               centred, scale, weight, bias);
  }
};
TRELLIS_LAYER(LayerNorm, "layer_norm")
