// A unit is one channel of a layer's outputs. It is dead if it gives 0 for every training row, at
// every position (Dohare et al. 2024).
#include "layer_choice.hpp"

using namespace trellis;

struct DeadUnits {
  static constexpr auto help = "The share of hidden units that give 0 for every training row";
  static inline const std::tuple parameters{
      Integer{"layer", -1, "The position of one layer; -1 takes all hidden activations", {-1}},
      Real{"threshold", 0, "Outputs up to this size count as 0", non_negative}};

  void plan(MonitorPlan& plan, const ModelPlan& model, std::int64_t layer,
            double /*threshold*/) const {
    plan.needs_layers = true;
    if (layers_of(model, layer).empty()) {
      throw InputError("the model has no activation before its last layer; name a `layer`");
    }
  }

  double operator()(MonitoredRun& run, std::int64_t layer, double threshold) const {
    double dead = 0;
    double units = 0;
    for (const std::size_t place : layers_of(run.model(), layer)) {
      std::vector<char> lives(channels_of(run.model().summary[place]));
      run.for_each_output(place, [&](ValueSpan outputs) {
        dead =
            std::ranges::any_of(outputs, [](double x) { return std::isnan(x); }) ? undefined : dead;
        for (; !outputs.empty(); outputs = outputs.subspan(lives.size())) {
          for (std::size_t unit = 0; unit < lives.size(); ++unit) {
            lives[unit] |= std::abs(outputs[unit]) <= threshold ? 0 : 1;
          }
        }
      });
      dead += std::ranges::count(lives, 0);
      units += lives.size();
    }
    return dead / units;
  }

  static std::vector<std::size_t> layers_of(const ModelPlan& model, std::int64_t layer) {
    if (layer >= 0) {
      return {layer_at(model, layer)};
    }
    std::vector<std::size_t> places;
    for (std::size_t place = 0, end = output_layer(model); place < end; ++place) {
      if (model.summary[place].is_activation) {
        places.push_back(place);
      }
    }
    return places;
  }
};
TRELLIS_MONITOR(DeadUnits, "dead_units")
