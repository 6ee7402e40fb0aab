#include <trellis/network.hpp>

using namespace trellis;

struct LayeredNetwork {
  static constexpr auto help = "A network of the layers that you list";
  static inline const std::tuple parameters{
      Calls{"layers",
            {Kind::layer, Kind::activation},
            no_default,
            "Layers and activations, such as `dense(32) relu dense`"}
          .with_arguments(layer_arguments())
          .required()};

  Tensor operator()(LayerBuilder& network, Tensor x, Layers layers) const {
    return network.apply(layers, x);
  }
};
TRELLIS_NETWORK(LayeredNetwork, "network")
