// A gated norm, with the slip that `slip` names.
#include <trellis/layer.hpp>

using namespace trellis;

struct FaultyLayer {
  static inline const std::tuple parameters{
      Integer{"units", no_default, "Outputs", at_least_one}.required(),
      Real{"share", 0, "The share of the mean that is taken off"},
      Choice{
          "slip",
          {"none", "input", "weight", "share", "training", "picture", "eps", "precision", "static"},
          "What goes wrong"}};

  Tensor operator()(LayerBuilder& layer, Tensor x, std::int64_t units, Tensor share,
                    const std::string& slip) const {
    const auto detached_if = [](bool slips, const Tensor& y) { return slips ? detach(y) : y; };
    const bool hides_input = slip == "input" || (slip == "picture" && x.rank() == 3) ||
                             (slip == "training" && layer.is_training());
    x = detached_if(hides_input, x);
    x = map([](auto value, auto mid, auto by) { return value - by * mid; }, x,
            detached_if(slip == "share", mean(x)), share);
    const Tensor size = mean(map([](auto value) { return square(value); }, x));
    const Tensor gain =
        detached_if(slip == "weight", layer.weights("gain", {1}, Init::constant(1)));
    static int calls = 0;
    const double shift = slip == "static" ? 1e-3 * ++calls : 0;
    const double eps = slip == "eps" ? 0 : 0.1;
    const double huge = slip == "precision" ? 1e8 : 0;
    const auto norm = [=](auto value, auto squares, auto by) {
      return by * value / sqrt(squares + eps) + shift + huge - huge;
    };
    return layer.linear("", map(norm, x, size, gain), units);
  }
};
TRELLIS_LAYER(FaultyLayer, "faulty_layer")
