#include "engine/instruments.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <trellis/calls.hpp>

#include "sdk/class_names.hpp"

namespace trellis {
namespace {

/// Every supervised run has those that apply, and they enter its digest.
constexpr std::array standard_metrics{"accuracy", "rmse"};

std::vector<InstrumentCall> instrument_calls(Kind kind, const std::string& text,
                                             const std::string& key, const Catalog& catalog) {
  const CallList list = read_calls(Settings(Settings::Values{{key, text}}),
                                   Calls{key, {kind}, no_default, ""}, catalog);
  std::vector<InstrumentCall> calls;
  calls.reserve(list.calls.size());
  for (const Call& call : list.calls) {
    calls.push_back({kind, call.name, call.text, key, call.plugin,
                     list.settings.under(fmt::format("{}.{}", key, call.position))});
  }
  return calls;
}

std::string split_metric_name(Split split, std::string_view quantity) {
  return fmt::format("{}_{}", split_names[static_cast<std::size_t>(split)], quantity);
}

std::string series_name(const PlannedMonitor& monitor, const std::string& own) {
  return own.empty() ? monitor.name : fmt::format("{}.{}", monitor.name, own);
}

/// Empty if it applies. Nearly every run leaves one out, which is too often for an exception.
std::string obstacle_to_metric(const MetricPlugin& metric, const Problem& problem,
                               const ModelPlan& model) {
  const Schema& schema = *problem.schema;
  if (!model.is_supervised) {
    return "it judges predictions of targets, which this model does not make";
  }
  if (metric.judges == Judges::numbers) {
    if (schema.task != Task::regression) {
      return "it is for regression, but the dataset's targets are classes";
    }
  } else if (schema.task != Task::classification && schema.two_values.empty()) {
    return "it needs classes, but the dataset is a regression";
  } else if (metric.judges == Judges::probabilities &&
             problem.chosen<LossPlugin>("train.loss").task != Task::classification) {
    return fmt::format("it needs probabilities, which the loss {} does not give",
                       problem.settings.text("train.loss"));
  }
  return "";
}

void check_monitor_applies(const MonitorPlan& monitor, const ModelPlan& model,
                           const OptimizerPlan& optimizer) {
  for (const auto& [is_needed, name] :
       {std::pair{monitor.needs_gradient, Gradients<double>::offer_name},
        {monitor.needs_layers, LayerOutputs<double>::offer_name}}) {
    if (is_needed && !offers(model, name)) {
      const auto offer = std::ranges::find(model.offers, name, &Offer::name);
      throw InputError(fmt::format(
          "it needs the model's {}, {}", name,
          offer == model.offers.end() ? "which this model lacks" : "but " + offer->obstacle));
    }
  }
  if (monitor.batch_losses > 0 && !optimizer.is_of_rule) {
    throw InputError("it needs the batches of a gradient rule, but this optimizer is a solver");
  }
}

std::size_t named_class(const Settings& settings, const Words& classes) {
  const std::string& written = settings.text("dataset.positive");
  if (classes.size() != 2) {
    throw InputError("dataset.positive",
                     classes.empty() ? "it names one of two classes, but the dataset has none"
                                     : fmt::format("it names one of two classes, but the dataset "
                                                   "has {}, over which metrics are averaged",
                                                   classes.size()));
  }
  auto found = std::ranges::find(classes, written);
  if (const auto number = parse_number(written); number && found == classes.end()) {
    found = std::ranges::find(classes, number, parse_number);
  }
  if (found == classes.end()) {
    throw InputError("dataset.positive",
                     fmt::format("there is no class {}; the two are {} and {}", shown(written),
                                 shown(classes[0]), shown(classes[1])));
  }
  return found - classes.begin();
}

template <class Each>
void add_missing(std::vector<Each>& calls, const std::vector<Each>& others) {
  for (const Each& other : others) {
    if (std::ranges::count(calls, other.text, &InstrumentCall::text) == 0) {
      calls.push_back(other);
    }
  }
}

}  // namespace

InputError InstrumentCall::refusal(std::string_view reason) const {
  return {key, fmt::format("the {} {} cannot be measured: {}", kind_name(kind), text, reason)};
}

Instruments::Instruments(const Problem& problem, std::size_t rarer_class)
    : measure_rows(static_cast<std::size_t>(problem.settings.real_or("train.measure_rows", 0))) {
  const Settings& settings = problem.settings;
  for (const char* name : standard_metrics) {
    asked_for_.push_back(
        {Kind::metric, name, name, "", &problem.catalog->find(Kind::metric, name), {}, true});
  }
  for (const auto& [kind, key] :
       {std::pair{Kind::metric, "train.metrics"}, {Kind::monitor, "train.record"}}) {
    if (settings.has(key)) {
      for (auto& call : instrument_calls(kind, settings.text(key), key, *problem.catalog)) {
        ask_for(std::move(call));
      }
    }
  }
  const Words classes = class_names(*problem.schema);
  if (settings.has("dataset.positive")) {
    positive = named_class(settings, classes);
  } else if (classes.size() == 2) {
    positive = rarer_class;
  }
  positive_name = positive ? classes[*positive] : "";
}

void Instruments::ask_for(InstrumentCall call) {
  const auto known = std::ranges::find_if(asked_for_, [&](const InstrumentCall& other) {
    return other.kind == call.kind && other.text == call.text;
  });
  if (known == asked_for_.end()) {
    asked_for_.push_back(std::move(call));
  } else {
    known->key = call.key;
  }
}

/// A watched metric or monitor need not be listed too.
void Instruments::ask_for_watched(const Problem& problem, const ModelPlan& model,
                                  const OptimizerPlan& optimizer) {
  const std::string& watched = problem.settings.text("train.watch");
  if (std::ranges::count(model.metrics, watched, &Metric::name) > 0 ||
      std::ranges::count(optimizer.metrics, watched, &Metric::name) > 0) {
    return;
  }
  Kind kind = Kind::monitor;
  std::string name = watched.substr(0, watched.find('.'));
  for (const Split split : splits) {
    if (const std::string prefix = split_metric_name(split, "");
        name.starts_with(prefix) && !problem.catalog->contains(kind, name)) {
      kind = Kind::metric;
      name.erase(0, prefix.size());
      break;
    }
  }
  const auto is_it = [&](const auto& call) { return call.kind == kind && call.name == name; };
  if (problem.catalog->contains(kind, name) && std::ranges::none_of(asked_for_, is_it)) {
    ask_for(instrument_calls(kind, name, "train.watch", *problem.catalog).at(0));
  }
}

void Instruments::plan(const Problem& problem, const ModelPlan& model,
                       const OptimizerPlan& optimizer) {
  if (problem.settings.has("train.watch")) {
    ask_for_watched(problem, model, optimizer);
  }
  metrics.clear();
  monitors.clear();
  left_out.clear();
  for (const InstrumentCall& call : asked_for_) {
    try {
      if (call.kind == Kind::metric) {
        if (std::string obstacle = obstacle_to_metric(call.metric(), problem, model);
            obstacle.empty()) {
          metrics.push_back(call);
        } else {
          left_out.emplace_back(call, std::move(obstacle));
        }
        continue;
      }
      MonitorPlan plan = call.monitor().plan(model, call.arguments);
      check_monitor_applies(plan, model, optimizer);
      if (plan.is_weight_history) {
        plan.names.clear();
      }
      if (plan.is_weight_history || !plan.names.empty()) {
        monitors.push_back({call, std::move(plan)});
      }
    } catch (const InputError& error) {
      left_out.emplace_back(call, error.what());
    }
  }
}

void Instruments::merge(const Instruments& other) {
  for (const auto& [key, agree] :
       {std::pair{"train.measure_rows", measure_rows == other.measure_rows},
        {"dataset.positive", positive == other.positive}}) {
    if (!agree) {
      throw InputError(key,
                       "it changes what is measured and not the runs, so the same runs cannot have "
                       "two values of it");
    }
  }
  std::ranges::for_each(other.asked_for_, [&](const InstrumentCall& call) { ask_for(call); });
  add_missing(metrics, other.metrics);
  add_missing(monitors, other.monitors);
}

std::vector<Metric> Instruments::measured(const SplitSizes& sizes) const {
  std::vector<Metric> all;
  for (const Split split : splits) {
    for (const InstrumentCall& call :
         std::span(metrics).first(sizes[split] > 0 ? metrics.size() : 0)) {
      all.push_back({split_metric_name(split, call.name), call.metric().better, true, call.name,
                     split, call.is_standard ? Metric::Role::score : Metric::Role::monitor});
    }
  }
  for (const PlannedMonitor& monitor : monitors) {
    for (const std::string& own : monitor.plan.names) {
      all.push_back({.name = series_name(monitor, own),
                     .better = monitor.plan.better,
                     .quantity = monitor.name,
                     .role = Metric::Role::monitor});
    }
  }
  return all;
}

const InstrumentCall* Instruments::source_of(std::string_view name) const {
  const auto is_metric = [&](const InstrumentCall& call) {
    return call.kind == Kind::metric && std::ranges::any_of(splits, [&](Split split) {
             return split_metric_name(split, call.name) == name;
           });
  };
  if (const auto found = std::ranges::find_if(metrics, is_metric); found != metrics.end()) {
    return &*found;
  }
  for (const PlannedMonitor& monitor : monitors) {
    if (std::ranges::any_of(monitor.plan.names,
                            [&](const auto& own) { return series_name(monitor, own) == name; })) {
      return &monitor;
    }
  }
  for (const auto& [call, reason] : left_out) {
    if (is_metric(call) || (call.kind == Kind::monitor && call.name == name)) {
      return &call;
    }
  }
  return nullptr;
}

std::string Instruments::meaning_of(const InstrumentCall& call) const {
  return fmt::format("{}/{}{}", kind_name(call.kind), call.text,
                     call.takes_positive() && positive ? " of " + positive_name : "");
}

std::string Instruments::signature() const {
  std::string text = fmt::format("{} {}", measure_rows, positive.value_or(2));
  for (const InstrumentCall& call : asked_for_) {
    text.append(1, '\0').append(meaning_of(call));
  }
  return text;
}

bool Instruments::any_monitor(bool MonitorPlan::*flag) const {
  return std::ranges::any_of(monitors, [&](const auto& monitor) { return monitor.plan.*flag; });
}

std::size_t Instruments::batch_losses() const {
  std::size_t most = 0;
  for (const PlannedMonitor& monitor : monitors) {
    most = std::max(most, monitor.plan.batch_losses);
  }
  return most;
}

}  // namespace trellis
