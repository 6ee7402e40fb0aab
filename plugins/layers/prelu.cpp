// As torch.nn.PReLU (He et al. 2015).
#include <trellis/layer.hpp>

using namespace trellis;

struct Prelu {
  static constexpr auto help = "x above 0, else a x, with a learned slope a";
  static inline const std::tuple parameters{
      Flag{"each", false, "Whether each channel has its own slope"}};

  Tensor operator()(LayerBuilder& layer, Tensor x, bool each) const {
    return map([](auto value, auto slope) { return select(value > 0, value, slope * value); }, x,
               layer.weights("weight", {each ? x.size(-1) : 1}, Init::constant(0.25)));
  }
};
TRELLIS_LAYER(Prelu, "prelu")
