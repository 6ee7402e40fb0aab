// As torch.nn.BatchNorm1d and BatchNorm2d (Ioffe and Szegedy 2015). A training step uses its
// batch's mean and variance; measuring and predicting use their running averages.
#include <trellis/layer.hpp>

using namespace trellis;

struct BatchNorm {
  static constexpr auto help =
      "Standardises each channel over the batch, then scales and shifts it";
  static inline const std::tuple parameters{
      Real{"eps", 1e-5, "Added to the variance", positive},
      Real{"momentum", 0.1, "The weight of each new batch in the running statistics", zero_to_one}};

  Tensor operator()(LayerBuilder& layer, Tensor x, Tensor eps, Tensor momentum) const {
    const Shape channels{x.size(-1)};
    const Tensor weight = layer.weights("weight", channels, Init::constant(1));
    const Tensor bias = layer.weights("bias", channels, Init::constant(0));
    const Tensor running_mean = layer.state("running_mean", channels, Init::constant(0));
    const Tensor running_var = layer.state("running_var", channels, Init::constant(1));
    Tensor centre = running_mean;
    Tensor variance = running_var;
    if (layer.is_training()) {
      const Tensor count =
          batch_sum(layer.constant({1}, {1.0 * elements(x.shape) / x.size(-1)}), {});
      const auto average = [&](const Tensor& values) {
        return map([](auto total, auto n) { return total / n; },
                   batch_sum(values, x.leading_axes()), count);
      };
      const auto blend = [&](const Tensor& running, const Tensor& now) {
        layer.update(running, map([](auto old, auto next,
                                     auto share) { return (1 - share) * old + share * next; },
                                  running, now, momentum));
      };
      centre = average(x);
      variance = average(map([](auto value, auto mid) { return square(value - mid); }, x, centre));
      blend(running_mean, centre);
      blend(running_var,
            map([](auto biased, auto n) { return biased * n / (n - 1); }, variance, count));
    }
    const Tensor scale =
        map([](auto spread, auto least, auto gain) { return gain / sqrt(spread + least); },
            variance, eps, weight);
    return map([](auto value, auto mid, auto by, auto shift) { return (value - mid) * by + shift; },
               x, centre, scale, bias);
  }
};
TRELLIS_LAYER(BatchNorm, "batch_norm")
