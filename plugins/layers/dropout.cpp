// As torch.nn.Dropout (Srivastava et al. 2014).
#include <trellis/layer.hpp>

using namespace trellis;

struct Dropout {
  static constexpr auto help =
      "In training, zeroes each number with probability p and scales up the rest";
  static inline const std::tuple parameters{
      Real{"p", 0.5, "The probability that an element is zeroed", zero_to_one}};

  Tensor operator()(LayerBuilder& layer, Tensor x, Tensor p) const {
    if (!layer.is_training()) {
      return x;
    }
    const Tensor gain = map([](auto share) { return select(share < 1, 1 / (1 - share), 0); }, p);
    return map([](auto value, auto drawn, auto share,
                  auto by) { return value * select(drawn < share, 0, by); },
               x, layer.uniform(x.shape), p, gain);
  }
};
TRELLIS_LAYER(Dropout, "dropout")
