// A model with two lists of layers, which must be refused.
#include <trellis/network.hpp>

struct TwoLists {
  static inline const std::tuple parameters{
      trellis::Calls{"body", {trellis::Kind::layer}, "dense(2)", "The first layers"},
      trellis::Calls{"head", {trellis::Kind::layer}, "dense", "The last layers"}};

  trellis::Tensor operator()(trellis::LayerBuilder& model, const trellis::Tensor& x,
                             trellis::Layers body, trellis::Layers head) const {
    return model.apply(head, model.apply(body, x));
  }
};
TRELLIS_NETWORK(TwoLists, "two_lists")
