#include <trellis/layer.hpp>

using namespace trellis;

struct Residual {
  static constexpr auto help = "x + f(x), where f is the layers inside it";
  static inline const std::tuple parameters{
      Calls{"layers", {Kind::layer, Kind::activation}, no_default, "The layers of f"}.required()};

  Tensor operator()(LayerBuilder& layer, Tensor x, Layers inner) const {
    const Tensor change = layer.apply(inner, x);
    if (change.shape != x.shape) {
      throw InputError("its layers turn " + shape_text(x.shape) + " into " +
                       shape_text(change.shape) +
                       ", and must keep the shape; end them with `dense(" +
                       std::to_string(x.size(-1)) + ")`, and pad convolutions");
    }
    return map([](auto kept, auto added) { return kept + added; }, x, change);
  }
};
TRELLIS_LAYER(Residual, "residual")
