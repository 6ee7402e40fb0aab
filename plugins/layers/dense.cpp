// y = x Wᵀ + b on the last axis, as torch.nn.Linear.
#include <trellis/layer.hpp>

using namespace trellis;

struct DenseLayer {
  static constexpr auto help = "A fully connected layer, on the last axis";
  static inline const std::tuple parameters{
      Integer{"units", no_default, "The number of outputs; by default as many as the dataset has",
              at_least_one},
      Flag{"bias", true, "Whether it adds a bias"},
      Integer{"tie", no_default,
              "Weight tying: use the transposed matrix of this `dense` or `embedding` layer, "
              "counted from 1",
              at_least_one}};

  Tensor operator()(LayerBuilder& layer, Tensor x, std::int64_t units, bool has_bias,
                    std::int64_t tie) const {
    const Init start = Init::fan_in(x.size(-1));
    const Tensor weight =
        tie != 0
            ? transpose(layer.shared(tie))
            : layer.matrix("weight", {units != 0 ? units : layer.outputs(), x.size(-1)}, start);
    if (units != 0 && units != weight.size(0)) {
      throw InputError("the tied matrix gives " + counted(weight.size(0), "unit") +
                       "; leave `units` out");
    }
    layer.share(weight);
    return has_bias ? linear(x, weight, layer.bias("bias", weight.size(0), start))
                    : linear(x, weight);
  }
};
TRELLIS_LAYER(DenseLayer, "dense")
