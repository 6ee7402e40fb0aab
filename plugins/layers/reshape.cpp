#include <trellis/layer.hpp>

using namespace trellis;

struct Reshape {
  static constexpr auto help = "Gives a sample another shape; channels come last";
  static inline const std::tuple parameters{
      Text{"shape", no_default, "The size of each axis", Parameter::Type::numbers}.required()};

  Tensor operator()(LayerBuilder& layer, Tensor x, const std::string& /*shape*/) const {
    Shape shape;
    for (const double size : layer.settings().numbers("shape")) {
      if (size < 1 || size > 1e9 || size != std::floor(size)) {
        throw InputError("sizes are whole numbers from 1");
      }
      shape.push_back(static_cast<std::int64_t>(size));
    }
    return reshape(x, shape);
  }
};
TRELLIS_LAYER(Reshape, "reshape")
