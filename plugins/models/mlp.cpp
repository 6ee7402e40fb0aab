// The multilayer perceptron: h ← f(W h + b), layer by layer.
#include <trellis/network.hpp>

using namespace trellis;

struct Mlp {
  static constexpr auto help = "A multilayer perceptron of any depth";
  static inline const Parameters parameters{
      Text{"hidden", "16", "Units of each hidden layer: `16`, `32x32` or `none`",
           Parameter::Type::layers},
      PluginName{"activation", Kind::activation, "tanh", "The activation of the hidden layers"},
      PluginName{"output_activation", Kind::activation, "identity",
                 "The activation of the output layer"},
      Flag{"bias", true,
           "Whether the hidden units have biases (or the outputs, if there is no hidden layer)"},
      Flag{"output_bias", true, "Whether the outputs have biases"},
      PluginName{"init", Kind::initialiser, "fan_in", "The weight initialiser"}};

  Tensor operator()(LayerBuilder& network, Tensor x) const {
    const Settings& settings = network.settings();
    const std::vector<std::size_t> hidden = settings.layers("hidden");
    for (const std::size_t units : hidden) {
      x = network.activate("activation",
                           network.next("dense").linear("", x, units, settings.flag("bias")));
    }
    const bool has_bias =
        settings.flag("output_bias") && (!hidden.empty() || settings.flag("bias"));
    return network.activate("output_activation",
                            network.next("dense").linear("", x, network.outputs(), has_bias));
  }
};
TRELLIS_NETWORK(Mlp, "mlp")
