#include <algorithm>

#include <fmt/format.h>

#include <trellis/interface/offers.hpp>
#include <trellis/interface/optimizer.hpp>
#include <trellis/objective.hpp>

namespace trellis {

bool offers(const ModelPlan& model, std::string_view name) {
  const auto offer = std::ranges::find(model.offers, name, &Offer::name);
  return offer != model.offers.end() && offer->obstacle.empty();
}

void require(const Problem& problem, const ModelPlan& model, std::string_view name) {
  if (offers(model, name)) {
    if (shapes_loss(problem) && name != Gradients<double>::offer_name &&
        name != Losses<double>::offer_name) {
      throw InputError(
          has_class_weights(problem.settings) ? "train.class_weight" : "train.loss.label_smoothing",
          fmt::format("it changes the loss's gradient, but the optimizer {} works with the model's "
                      "{} instead; use lbfgs or a gradient rule such as adam",
                      problem.settings.text("optimizer.type"), name));
    }
    return;
  }
  const auto offer = std::ranges::find(model.offers, name, &Offer::name);
  throw InputError(
      "optimizer.type",
      fmt::format(
          "the optimizer {} does not fit the model {}: it needs the model's {}, {}",
          problem.settings.text("optimizer.type"), problem.settings.text("model.type"), name,
          offer == model.offers.end() ? "which this model lacks" : "but " + offer->obstacle));
}

void check_suits_solver(const Problem& problem, const ModelPlan& model) {
  const std::string& name = problem.settings.text("optimizer.type");
  if (is_streamed(problem)) {
    throw InputError("dataset.stream",
                     fmt::format("the optimizer {} is a solver, which needs all its rows at once; "
                                 "use a gradient rule such as adam",
                                 name));
  }
  if (!model.has_training_mode && model.groups.empty()) {
    return;
  }
  throw InputError(
      "optimizer.type",
      fmt::format("the optimizer {} is a solver, which {}; take them out, or use a gradient rule "
                  "such as adam",
                  name,
                  model.has_training_mode
                      ? "needs one fixed loss, but the model has dropout or batch statistics"
                      : "treats all weights alike, but layers have `lr_scale` or `decay_scale`"));
}

Parameter epochs_parameter(std::optional<double> fallback) {
  const Integer epochs{"train.epochs", fallback, "The maximum number of epochs",
                       Range{.low = 0, .high = 1e12}};
  return fallback ? Parameter(epochs) : epochs.required();
}

Parameters length_parameters(std::optional<double> fallback) {
  return {Integer{"train.steps", no_default,
                  "Instead of `epochs`: the maximum number of steps. Schedules, records and "
                  "`patience` then count steps",
                  Range{.low = 0, .high = 1e12}},
          epochs_parameter(fallback).when("train.steps", {Parameter::unset})};
}

}  // namespace trellis
