// SwiGLU (Shazeer 2020).
#include <trellis/layer.hpp>

using namespace trellis;

struct Swiglu {
  static constexpr auto help = "A gated linear unit: silu(W x + b) (V x + c)";
  static inline const std::tuple parameters{
      Integer{"units", no_default, "The number of outputs", at_least_one}.required(),
      Flag{"bias", true, "Whether it has the biases b and c"}};

  Tensor operator()(LayerBuilder& layer, Tensor x, std::int64_t units, bool has_bias) const {
    const Tensor gates = layer.linear("gate", x, units, has_bias);
    const Tensor values = layer.linear("value", x, units, has_bias);
    return map([](auto gate, auto value) { return gate * sigmoid(gate) * value; }, gates, values);
  }
};
TRELLIS_LAYER(Swiglu, "swiglu")
