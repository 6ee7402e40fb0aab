#include <algorithm>

#include <trellis/interface/descent.hpp>
#include <trellis/interface/offers.hpp>
#include <trellis/interface/schedule.hpp>
#include <trellis/interface/transform.hpp>
#include <trellis/objective.hpp>

namespace trellis {
namespace {

/// Those of `parts`, which are in order, that start in `group`, with offsets counted from there.
template <class Part>
std::vector<Part> parts_within(const std::vector<Part>& parts, const WeightGroup& group) {
  const auto from = [&](std::size_t offset) {
    return std::ranges::lower_bound(parts, offset, {}, &Part::offset);
  };
  std::vector<Part> found(from(group.offset), from(group.offset + group.count));
  for (Part& part : found) {
    part.offset -= group.offset;
  }
  return found;
}

std::vector<Layer> covering_layers(const ModelPlan& model, const WeightGroup& group) {
  std::vector<Layer> layers;
  const auto cover_until = [&](std::size_t end) {
    if (const std::size_t first = layers.empty() ? 0 : layers.back().end(); first < end) {
      layers.push_back({.offset = first, .outputs = end - first, .has_bias = true});
    }
  };
  for (Layer layer : parts_within(model.layers, group)) {
    cover_until(layer.offset);
    layer.has_bias &= layer.end() <= group.count;  // else it is the bias of a tied layer
    layers.push_back(layer);
  }
  cover_until(group.count);
  return layers;
}

void check_has_rate(const Settings& settings, const ModelPlan& model) {
  if (settings.has("lr")) {
    return;
  }
  if (!settings.is("schedule", "none")) {
    throw settings.error("schedule", "this optimizer has no `lr` for a schedule to change");
  }
  for (const WeightGroup& group : model.groups) {
    if (group.lr_scale != 0 && group.lr_scale != 1) {
      throw InputError("optimizer.type",
                       "this optimizer has no `lr` for a layer's `lr_scale` to multiply; only "
                       "lr_scale=0, which freezes the layer, works with it");
    }
  }
}

void check_schedule(const Problem& problem, const ModelPlan& model) {
  if (!problem.settings.is("schedule", "none")) {
    problem.chosen<SchedulePlugin>("schedule").check(problem.settings.under("schedule"));
  }
  if (schedule_state_size(problem) > 0) {
    require<Losses>(problem, model);
  }
}

void check_stream(const Settings& settings, const ModelPlan& model) {
  if (!model.is_supervised) {
    throw InputError("dataset.stream", "this model reads its own rows, so it cannot take a stream");
  }
  if (!settings.has("train.steps")) {
    throw InputError("dataset.stream",
                     "a stream never ends, so it has no epochs; set train.steps instead");
  }
  if (settings.is("train.batch", "full")) {
    throw InputError("dataset.stream",
                     "a stream has no full batch; set train.batch to the samples of a step");
  }
}

std::vector<GroupTensor> tensors_with_state(const Settings& settings, const ParameterGroup& group,
                                            const RuleTraits& rule) {
  return group_tensors(group.layers, group.tensors, rule.tensor_state, settings);
}

/// Adds what a rule's linear algebra needs: a few products with each matrix at every step.
void plan_matrices(std::span<const GroupTensor> tensors, const RuleTraits& rule,
                   OptimizerPlan& plan) {
  constexpr double nanoseconds_per_multiply_add = 0.1;
  /// With a vector of lanes, a larger matrix would not stay in the second cache.
  constexpr std::size_t most_in_lanes = 96 * 96;
  plan.scratch += rule.temporaries * largest_matrix(tensors);
  for (const GroupTensor& tensor : tensors) {
    for (const StateMatrix& matrix : tensor.state) {
      plan.epoch_cost += nanoseconds_per_multiply_add * plan.steps_per_epoch * tensor.size *
                         std::min(matrix.rows, matrix.columns);
      plan.lanes = matrix.rows * matrix.columns > most_in_lanes ? 1 : plan.lanes;
    }
  }
}

/// Adds the state, the work and the trajectories of the transforms to the plan of the rule.
void plan_transforms(const Problem& problem, const ModelPlan& model, const TransformPlan& chain,
                     double gradient_cost, OptimizerPlan& plan) {
  constexpr std::size_t arrays_between_stages = 4;
  constexpr double nanoseconds_per_weight = 0.3;
  plan.state = chain.state_end;
  plan.scratch += chain.transforms.empty() ? 0 : arrays_between_stages * model.weights;
  plan.epoch_cost += gradient_cost * chain.count(Stage::probe);
  for (const PlannedTransform& each : chain.transforms) {
    const RuleTraits& traits = each.plugin->traits;
    plan.epoch_cost += nanoseconds_per_weight * plan.steps_per_epoch * model.weights;
    plan_matrices(tensors_with_state(each.settings, each.parameters, traits), traits, plan);
    for (const std::string name : traits.trajectories) {
      if (std::ranges::count(plan.metrics, name, &Metric::name) > 0) {
        throw problem.settings.error(
            each.scope, "the rule or an earlier transform already records `" + name + "`");
      }
      plan.metrics.push_back({name});
    }
  }
}

}  // namespace

Parameters descent_parameters() {
  return combine(
      {
          PluginName{"schedule", Kind::schedule, no_default,
                     "The learning rate schedule, applied after each epoch (or each step, with "
                     "`train.steps`)"}
              .or_words({"none"}),
          Real{"clip_norm", no_default, "Clip the norm of the whole gradient to this value",
               positive},
          Real{"weight_decay", 0, "Add this multiple of the weights to the gradient", non_negative},
          decay_parameter(),
          transforms_parameter(),
          Integer{"train.batch", no_default, "The batch size; 1 is online training", at_least_one}
              .or_words({"full"}),
          Flag{"train.shuffle", true, "Shuffle the training rows in each epoch"},
      },
      length_parameters());
}

Parameter decay_parameter() {
  return Choice{"decay",
                {"all", "matrices"},
                "The weights that `weight_decay` applies to; `matrices` exempts biases, norms and "
                "the parameters of activations"}
      .in_id_if_changed();
}

bool RuleTraits::declares(std::string_view name) const {
  return parameters != nullptr && std::ranges::count(parameters(), name, &Parameter::name) > 0;
}

std::vector<DecayStretch> decay_stretches(const Settings& settings, const RuleTraits& rule,
                                          std::span<const WeightTensor> tensors,
                                          std::size_t count) {
  if (!settings.is("decay", "matrices") || rule.declares("decay")) {
    return {{{0, count}}};
  }
  std::vector<DecayStretch> stretches;
  for (const WeightTensor& tensor : tensors) {
    const bool is_exempt = !is_decayed(tensor, "matrices");
    if (stretches.empty() || stretches.back().is_exempt != is_exempt) {
      stretches.push_back({{tensor.offset, 0}, is_exempt});
    }
    stretches.back().count += tensor.size;
  }
  return stretches;
}

ParameterGroup parameter_group(const Settings& settings, const ModelPlan& model,
                               const WeightGroup& group, const RuleTraits& rule,
                               std::size_t state_offset) {
  ParameterGroup made{group, covering_layers(model, group), parts_within(model.tensors, group),
                      state_offset, rule.weight_state * padded(group.count) + rule.run_state};
  if (rule.tensor_state != nullptr) {
    made.state_size =
        padded(made.state_size) + tensor_state_size(tensors_with_state(settings, made, rule));
  }
  return made;
}

std::vector<ParameterGroup> parameter_groups(const Problem& problem, const ModelPlan& model,
                                             const RuleTraits& rule) {
  const Settings& settings = problem.settings;
  std::vector<ParameterGroup> groups;
  std::size_t state_offset = 0;
  const auto add = [&](const WeightGroup& group, bool is_exempt) {
    ParameterGroup added = parameter_group(settings, model, group, rule, state_offset);
    added.index = groups.size();
    added.is_exempt = is_exempt;
    state_offset += padded(added.state_size);
    groups.push_back(std::move(added));
  };
  const bool divides = settings.is("decay", "matrices") && rule.declares("weight_decay");
  const std::vector<WeightGroup> whole{{.count = model.weights}};
  for (const WeightGroup& group : model.groups.empty() ? whole : model.groups) {
    if (!divides) {
      add(group, false);
      continue;
    }
    for (const DecayStretch& stretch :
         decay_stretches(settings, rule, parts_within(model.tensors, group), group.count)) {
      add({group.offset + stretch.first, stretch.count, group.scope, group.lr_scale},
          stretch.is_exempt);
    }
  }
  return groups;
}

std::size_t batch_rows(const Problem& problem) {
  const auto rows = static_cast<double>(problem.train_rows());
  const double batch = problem.settings.real_or("train.batch", rows);
  return static_cast<std::size_t>(is_streamed(problem) ? batch : std::min(rows, batch));
}

std::size_t schedule_state_size(const Problem& problem) {
  return problem.settings.is("schedule", "none") ? 0
                                                 : problem.chosen<SchedulePlugin>("schedule").state;
}

OptimizerPlan descent_plan(const Problem& problem, const ModelPlan& model, const RuleTraits& rule,
                           std::size_t (*scratch)(const std::vector<Layer>&)) {
  require<Gradients>(problem, model);
  check_has_rate(problem.settings, model);
  check_schedule(problem, model);
  if (is_streamed(problem)) {
    check_stream(problem.settings, model);
  }
  const std::vector<ParameterGroup> groups = parameter_groups(problem, model, rule);
  // The gradient; with groups, also a copy of frozen weights and the point where it is taken.
  const std::size_t rows = std::max(problem.train_rows(), batch_rows(problem));
  std::size_t work = (model.groups.empty() ? 1 : 3) * model.weights + rows;
  for (const ParameterGroup& group : groups) {
    work += scratch(group.layers);
  }
  constexpr double nanoseconds_per_number = 0.1;
  const std::size_t numbers_updated = model.weights * (1 + rule.weight_state);
  const std::size_t steps = divide_up(problem.train_rows(), batch_rows(problem));
  std::vector<Metric> metrics{evaluations_metric};
  for (const char* name : rule.trajectories) {
    metrics.push_back({name});
  }
  const double gradient_cost = model.pass_cost * rows / problem.train_rows();
  OptimizerPlan plan{.epochs = problem.settings.integer(problem.length_key()),
                     .scalars = groups.size() * schedule_state_size(problem),
                     .scratch = work,
                     .metrics = metrics,
                     .epoch_cost = gradient_cost + nanoseconds_per_number * steps * numbers_updated,
                     .steps_per_epoch = static_cast<std::int64_t>(steps),
                     .is_of_rule = true};
  if (rule.tensor_state != nullptr || rule.temporaries > 0) {
    for (const ParameterGroup& group : groups) {
      plan_matrices(tensors_with_state(problem.settings, group, rule), rule, plan);
    }
  }
  plan_transforms(problem, model, {problem, model, rule, groups}, gradient_cost, plan);
  return plan;
}

}  // namespace trellis
