#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <trellis/initialiser.hpp>
#include <trellis/interface/loss.hpp>
#include <trellis/interface/offers.hpp>
#include <trellis/objective.hpp>
#include <trellis/supervision.hpp>

namespace trellis {
namespace {

void check_loss_suits_data(const Problem& problem) {
  const Schema& schema = *problem.schema;
  if (schema.task != Task::regression && schema.task != Task::classification) {
    throw InputError(
        "model.type",
        fmt::format("the model {} learns targets from inputs, which the dataset {} does not hold",
                    problem.settings.text("model.type"), problem.settings.text("dataset.type")));
  }
  if (schema.inputs == 0) {
    throw InputError("dataset.type", "the dataset has no features to learn from");
  }
  if (problem.chosen<LossPlugin>("train.loss").task != Task::classification ||
      schema.task == Task::classification) {
    return;
  }
  const bool is_scaled =
      problem.settings.has("dataset.scale") && !problem.settings.is("dataset.scale", "none");
  if (schema.two_values != std::vector<double>{0, 1} || is_scaled) {
    throw InputError("train.loss", fmt::format("{} needs classes, or one unscaled target of 0 and "
                                               "1, but these targets are other numbers",
                                               problem.settings.text("train.loss")));
  }
}

void check_class_weights(const Settings& settings, const Schema& schema) {
  const auto refusal = [](const std::string& why) { return InputError("train.class_weight", why); };
  Words classes;
  if (schema.task == Task::classification) {
    classes = schema.targets[0].categories;
  } else if (schema.two_values.empty()) {
    throw refusal("the targets are numbers, so there are no classes to weigh");
  } else {
    std::ranges::transform(schema.two_values, std::back_inserter(classes), number_text);
  }
  if (settings.is("train.class_weight", "balanced")) {
    return;
  }
  const std::vector<double> weights = settings.numbers("train.class_weight");
  if (weights.size() != classes.size()) {
    throw refusal(
        fmt::format("give `balanced`, or {} numbers separated by spaces, for the classes "
                    "in this order: {}",
                    classes.size(), abridged(fmt::to_string(fmt::join(classes, ", ")))));
  }
  if (std::ranges::min(weights) < 0 || std::ranges::max(weights) == 0) {
    throw refusal("no weight may be negative, and at least one must be above 0");
  }
}

}  // namespace

Parameters supervised_parameters() {
  return {
      PluginName{
          "train.loss", Kind::loss, no_default,
          "The loss function; by default `cross_entropy` for classification, otherwise `mse`"}
          .as(Role::loss),
      Text{"train.class_weight", no_default,
           "The weight of each class in the training loss; `balanced` gives every class the same "
           "total. Measured losses have no weights",
           Parameter::Type::numbers}
          .or_words({"none", "balanced"})
          .in_id_if_changed(),
      Real{"train.target_loss", no_default, "End as `converged` once `train_loss` is this low"},
      Integer{"train.patience", no_default,
              "Early stopping: end as `stopped` after this many epochs without a better value of "
              "`watch`. The best weights are restored however the run ends",
              at_least_one},
  };
}

ModelPlan supervised_plan(const Problem& problem) {
  check_loss_suits_data(problem);
  if (has_class_weights(problem.settings)) {
    check_class_weights(problem.settings, *problem.schema);
  }
  ModelPlan plan{.is_supervised = true};
  for (const Split split : splits) {
    if (problem.sizes[split] > 0) {
      const auto name = fmt::format("{}_loss", split_names[static_cast<std::size_t>(split)]);
      plan.metrics.push_back({name, Better::lower, true, "loss", split, Metric::Role::loss});
    }
  }
  plan.ranking = problem.sizes[Split::validation] > 0 ? "validation_loss" : "train_loss";
  plan.offers = {{std::string(Losses<double>::offer_name)}};
  return plan;
}

std::string obstacle_to_least_squares(const Problem& problem) {
  const auto& loss = problem.chosen<LossPlugin>("train.loss");
  return loss.square_factor(problem.settings.under("train.loss")) > 0
             ? ""
             : fmt::format("the loss {}, as it is set, is not a plain sum of squares",
                           problem.settings.text("train.loss"));
}

void check_initialiser(const Problem& problem, std::size_t weights) {
  if (problem.stored_weights == 0) {
    problem.chosen<InitialiserPlugin>("init").check(problem.settings.under("init"), weights);
  }
}

std::vector<WeightTensor> tensors_of(std::span<const Layer> layers, std::size_t count) {
  std::vector<WeightTensor> tensors;
  std::size_t offset = 0;
  std::size_t position = 0;
  const auto add_until = [&](std::size_t end, const char* name, std::vector<std::size_t> shape) {
    if (end > offset) {
      tensors.push_back(
          {fmt::format("{}.{}", position, name), std::move(shape), offset, end - offset});
    }
    offset = end;
  };
  for (const Layer& layer : layers) {
    add_until(layer.offset, "other.values", {layer.offset - offset});
    add_until(layer.bias_offset(), "dense.weight", {layer.outputs, layer.inputs});
    add_until(layer.end(), "dense.bias", {layer.outputs});
    ++position;
  }
  add_until(count, "other.values", {count - offset});
  return tensors;
}

std::vector<double> initial_weights(const Catalog& catalog, const Settings& model,
                                    std::uint64_t seed, std::span<const Layer> layers,
                                    std::size_t count) {
  std::vector<double> stored(count);
  Random random(seed, Stream::weights);
  const Settings settings = model.under("init");
  std::vector<LayerStart> starts;
  for (const Layer& layer : layers) {
    const std::span own = std::span(stored).subspan(layer.offset, layer.end() - layer.offset);
    const std::size_t size = layer.inputs * layer.outputs;
    starts.push_back({settings, random, own.first(size), own.subspan(size), layer.inputs,
                      layer.outputs, &layer == &layers.back()});
  }
  catalog.get<InitialiserPlugin>(model.text("init")).fill(settings, starts, stored);
  std::vector<double> packed(count);
  for_each_stored_weight(layers, count,
                         [&](std::size_t from, std::size_t to) { packed[to] = stored[from]; });
  return packed;
}

}  // namespace trellis
