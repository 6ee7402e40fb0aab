// exp(-Σ p ln p), where p = σ / Σ σ are the singular values of a layer's outputs (Roy and Vetterli
// 2007). The matrix has a column for each channel, and a row for each training row and position.
#include "bidiagonalisation.hpp"
#include "layer_choice.hpp"
#include "singular_values.hpp"

using namespace trellis;

struct EffectiveRank {
  static constexpr auto help = "The effective rank of a layer's outputs over the training rows";
  static inline const std::tuple parameters{
      Integer{"layer", -1, "The layer's position; -1 takes what the output layer is given", {-1}}};
  static constexpr std::size_t most_channels = 4096;

  void plan(MonitorPlan& plan, const ModelPlan& model, std::int64_t layer) const {
    plan.needs_layers = true;
    plan.better = Better::higher;
    if (channels_of(model.summary[place_of(model, layer)]) > most_channels) {
      throw InputError("the layer has over " + counted(most_channels, "channel"));
    }
  }

  Values operator()(MonitoredRun& run, std::int64_t layer) const {
    const std::size_t place = place_of(run.model(), layer);
    const std::size_t channels = channels_of(run.model().summary[place]);
    Bidiagonalisation matrix(channels);
    run.for_each_output(place, [&](ValueSpan outputs) {
      for (; !outputs.empty(); outputs = outputs.subspan(channels)) {
        matrix.add_row(outputs);
      }
    });
    return std::move(matrix).finish();
  }

  void finish_together(std::span<Values> runs) const {
    std::vector<SingularValues> matrices(runs.begin(), runs.end());
    for (std::size_t run = 0; run < runs.size(); ++run) {
      if (run % 2 == 0 && run + 1 < runs.size()) {
        SingularValues::step_together(matrices[run], matrices[run + 1]);
      }
      runs[run] = {rank_of(std::move(matrices[run]).finish())};
    }
  }

  static double rank_of(const Values& values) {
    const double sum = std::accumulate(values.begin(), values.end(), 0.0);
    double entropy = 0;
    for (const double value : values) {
      entropy -= value > 0 ? value / sum * portable::log(value / sum) : 0;
    }
    return sum > 0 ? portable::exp(entropy) : sum;
  }

  static std::size_t place_of(const ModelPlan& model, std::int64_t layer) {
    if (layer >= 0) {
      return layer_at(model, layer);
    }
    const std::size_t output = output_layer(model);
    if (output == 0) {
      throw InputError("the model has no hidden layer; name a `layer`");
    }
    // A layer that holds others is listed before them, but ends after them.
    std::size_t place = output - 1;
    while (model.summary[place].depth > model.summary[output].depth) {
      --place;
    }
    return place;
  }
};
TRELLIS_MONITOR(EffectiveRank, "effective_rank")
