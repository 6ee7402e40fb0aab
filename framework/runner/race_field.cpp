#include "runner/race_field.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <trellis/interface/descent.hpp>

#include "engine/method.hpp"
#include "engine/plan.hpp"
#include "grid/ini.hpp"
#include "runner/start_files.hpp"
#include "sdk/call_syntax.hpp"

namespace trellis::runner {
namespace {

/// A section of `rivals.ini`: where in a task a kind of plugin goes, and who is usually there.
struct RacePlace {
  /// The variable of a task that holds the call; empty for what an optimizer's keys choose.
  std::string variable;
  std::string rivals;
  /// Whether only a layer with a number of outputs fits.
  bool is_sized = false;
  /// Of an optimizer's place: the one that trains a task which names none.
  std::string fallback;
};

std::vector<RacePlace> places_of(Kind kind) {
  const auto file = installation_root() / "share/trellis/rivals.ini";
  std::vector<RacePlace> places;
  for (const auto& section : grid::parse_ini(read_experiment(file, {}).text, file.string())) {
    if (section.name.substr(0, section.name.find('.')) == kind_name(kind)) {
      WrittenKeys keys;
      for (const grid::IniKey& key : section.keys) {
        keys[key.name] = key.value;
      }
      places.push_back(
          {keys["variable"], keys["rivals"], keys["sized"] == "true", keys["default"]});
    }
  }
  return places;
}

/// Separated by spaces or commas.
std::vector<WrittenCall> calls_in(std::string_view text) {
  if (text.find_first_of("\r\n") != std::string_view::npos) {
    throw InputError("write a call on one line");
  }
  check_call_syntax(text);
  std::vector<WrittenCall> calls;
  for (const std::string_view piece : split_outside(text, ",")) {
    std::ranges::move(split_calls(piece), std::back_inserter(calls));
  }
  return calls;
}

/// That of `NAME` or `KIND/NAME`, of which it leaves the name.
Kind raced_kind(WrittenCall& call, const Registry& registry) {
  const std::string typed = call.name;
  call.name = typed.substr(typed.find('/') + 1);
  std::vector<Kind> found;
  Words known;
  for (const Kind kind : raced_kinds) {
    const std::string qualified = fmt::format("{}/{}", kind_name(kind), call.name);
    if (registry.contains(kind, call.name) && (typed == call.name || typed == qualified)) {
      found.push_back(kind);
    }
    std::ranges::copy(registry.names(kind), std::back_inserter(known));
  }
  if (found.empty()) {
    const std::string hint = did_you_mean(typed, known);
    throw InputError(
        fmt::format("there is no optimizer, transform, activation or layer {}{}", shown(typed),
                    hint.empty() ? "; --plugin-path names the folder of yours" : hint));
  }
  if (found.size() > 1) {
    throw InputError(fmt::format("plugins of two kinds are named {0}; write {1}/{0} or {2}/{0}",
                                 typed, kind_name(found[0]), kind_name(found[1])));
  }
  return found[0];
}

bool declares(const Parameters& parameters, std::string_view name) {
  return std::ranges::count(parameters, name, &Parameter::name) > 0;
}

/// Whether a layer's first argument is its number of outputs.
bool is_sized(const Plugin& layer) {
  const Parameters& parameters = layer.parameters;
  return !parameters.empty() && parameters[0].type == Parameter::Type::integer &&
         (!parameters[0].fallback || parameters[0].name == "units");
}

std::string spelled(const WrittenCall& call, Words arguments = {}) {
  for (const WrittenArgument& argument : call.arguments) {
    arguments.push_back(argument.name + (argument.name.empty() ? "" : "=") +
                        std::string(argument.value));
  }
  return arguments.empty() ? call.name
                           : fmt::format("{}({})", call.name, fmt::join(arguments, ", "));
}

/// A call as the key `chooser` and the keys of the plugin that it chooses.
WrittenKeys keys_of(const WrittenCall& call, const Plugin& plugin, const std::string& chooser) {
  WrittenKeys keys{{chooser, call.name}};
  for (std::size_t index = 0; index < call.arguments.size(); ++index) {
    const auto& [name, value] = call.arguments[index];
    if (name.empty() && index >= plugin.parameters.size()) {
      throw InputError(fmt::format("in {}: there are too many arguments", shown(call.text)));
    }
    const std::string key =
        full_key(plugin_scope(chooser) + '.', name.empty() ? plugin.parameters[index].name : name);
    if (!keys.try_emplace(key, value).second) {
      throw InputError(fmt::format("in {}: {} is given twice", shown(call.text), key));
    }
  }
  return keys;
}

/// `lr`; for a gradient rule without one, its first real parameter that could be a step size.
TunedKey tuned_key(const Settings& settings, const Registry& registry) {
  const Settings own = settings.under("optimizer");
  const Parameters& parameters = registry.find(Kind::optimizer, own.text("type")).parameters;
  const bool has_rate = own.has("lr");
  for (const Parameter& parameter : parameters) {
    const bool is_size = declares(parameters, "train.batch") &&
                         !declares(descent_parameters(), parameter.name) &&
                         parameter.range.high == Range::unbounded;
    if (parameter.type == Parameter::Type::real && (has_rate ? parameter.name == "lr" : is_size) &&
        own.real_or(parameter.name, 0) > 0) {
      return {own.key(parameter.name), own.real(parameter.name), parameter.range};
    }
  }
  return {};
}

/// Finds the field of one race.
class FieldFinder {
 public:
  FieldFinder(Kind kind, Experiment experiment, const Registry& registry)
      : kind_(kind), experiment_(std::move(experiment)), registry_(&registry), data_(registry) {}

  /// Checks a task as its file has it, so that errors point there, and holds out what it lacks.
  void add_task(RaceTask task) {
    if (!task.keys.contains("optimizer.type")) {
      const std::string& type = task.keys["optimizer.type"] =
          places_of(Kind::optimizer).at(0).fallback;
      task.experiment.overrides = {"optimizer.type=" + type};
    }
    const Grid grid = expand(task.experiment, *registry_, data_);
    const Plan plan(grid, *registry_, data_, start_files(*registry_));
    if (!tasks_.empty() &&
        task.keys.contains("train.steps") != tasks_[0].keys.contains("train.steps")) {
      throw InputError(fmt::format("{}: it and {} must both count steps, or both epochs",
                                   task.experiment.file.string(), tasks_[0].name));
    }
    for (const Split split : {Split::validation, Split::test}) {
      if (plan.method(0)->sizes[split] == 0) {
        const std::string_view name = split_names.at(static_cast<std::size_t>(split));
        task.keys[fmt::format("dataset.{}", name)] = "0.2";
        notes_ += fmt::format("{} has no {} rows, so a fifth are held out\n", task.name, name);
      }
    }
    if (kind_ == Kind::optimizer) {
      drop_own_optimizer(task);
    }
    tasks_.push_back(std::move(task));
  }

  [[nodiscard]] bool fits(const RacePlace& place, const WrittenCall& entrant) const {
    return !place.is_sized || is_sized(registry_->find(kind_, entrant.name));
  }

  /// The tasks that have `place` and suit all the `calls`. It also gives their share.
  std::pair<RaceField, double> field_in(const RacePlace& place,
                                        std::span<const WrittenCall> calls) {
    RaceField field{.section = place.variable.empty() ? "optimizer" : "model",
                    .tuned = std::vector<std::vector<TunedKey>>(calls.size()),
                    .notes = notes_,
                    .experiment = experiment_};
    field.methods.resize(calls.size());
    std::size_t tried = 0;
    for (const RaceTask& task : tasks_) {
      if (kind_ != Kind::layer || has_variable(task, place)) {
        ++tried;
        enter(task, place, calls, field);
      }
    }
    const double share = tried == 0 ? 0 : 1.0 * field.tasks.size() / tried;
    return {std::move(field), share};
  }

  /// Why no task was found.
  [[nodiscard]] const std::string& first_refusal() const { return first_refusal_; }

 private:
  static bool has_variable(const RaceTask& task, const RacePlace& place) {
    return task.keys.contains("variables." + place.variable);
  }

  /// It leaves what goes with any rule, such as the schedule.
  static void drop_own_optimizer(RaceTask& task) {
    std::erase_if(task.keys, [shared = descent_parameters()](const auto& entry) {
      return !optimizer_parameter(entry.first).empty() &&
             !declares(shared, optimizer_parameter(entry.first));
    });
  }
  /// `schedule` for `optimizer.schedule.warmup`; empty for a key of another section.
  static std::string_view optimizer_parameter(std::string_view key) {
    constexpr std::string_view section = "optimizer.";
    key = key.starts_with(section) ? key.substr(section.size()) : "";
    return key.substr(0, key.find('.'));
  }

  [[nodiscard]] WrittenKeys method_keys(const WrittenCall& call, const RaceTask& task,
                                        const RacePlace& place) const {
    if (kind_ == Kind::transform) {
      return {{"optimizer.transforms", spelled(call)}};
    }
    if (kind_ == Kind::optimizer) {
      const Plugin& plugin = registry_->find(kind_, call.name);
      WrittenKeys keys = keys_of(call, plugin, "optimizer.type");
      if (declares(plugin.parameters, "schedule") && !declares(plugin.parameters, "lr")) {
        keys.try_emplace("optimizer.schedule", "none");
      }
      return keys;
    }
    if (!has_variable(task, place)) {
      return keys_of(call, registry_->find(kind_, call.name), "model.activation");
    }
    Words size;
    if (registry_->contains(Kind::layer, call.name) && task.keys.contains("variables.width")) {
      const Plugin& layer = registry_->find(Kind::layer, call.name);
      const auto gives_size = [&](const WrittenArgument& argument) {
        return argument.name.empty() || argument.name == layer.parameters[0].name;
      };
      if (is_sized(layer) && std::ranges::none_of(call.arguments, gives_size)) {
        size = {"${width}"};
      }
    }
    return {{"variables." + place.variable, spelled(call, size)}};
  }

  /// Adds the task to the field if every method can train it.
  void enter(RaceTask task, const RacePlace& place, std::span<const WrittenCall> calls,
             RaceField& field) {
    std::vector<RaceMethod> methods;
    for (const WrittenCall& call : calls) {
      methods.push_back({label_text(spelled(call)), method_keys(call, task, place)});
    }
    const std::string replaced = kind_ == Kind::transform    ? "optimizer.transforms"
                                 : has_variable(task, place) ? "variables." + place.variable
                                 : kind_ == Kind::activation ? "model.activation"
                                                             : "";
    std::erase_if(task.keys, [&](const auto& entry) {
      return entry.first == replaced || entry.first.starts_with(replaced + '.');
    });
    std::vector<TunedKey> tuned;
    for (const RaceMethod& method : methods) {
      try {
        tuned.push_back(try_out(task, method, field.section));
      } catch (const InputError& error) {
        const std::string why = fmt::format("{} cannot train the task {}: {}", method.name,
                                            task.name, without_place(error.what()));
        first_refusal_ = first_refusal_.empty() ? why : first_refusal_;
        field.notes += fmt::format("Left out, as {}\n", why);
        return;
      }
    }
    for (std::size_t index = 0; index < methods.size(); ++index) {
      field.methods[index].name = methods[index].name;
      field.methods[index].keys.insert(methods[index].keys.begin(), methods[index].keys.end());
      field.tuned[index].push_back(tuned[index]);
    }
    drop_unused(task, methods);
    field.tasks.push_back(std::move(task));
  }

  /// Drops the optimizer's keys that none of `methods` has. A solver does without the task's
  /// schedule, and a rule with `schedule=none` without that schedule's keys.
  void drop_unused(RaceTask& task, std::span<const RaceMethod> methods) const {
    std::erase_if(task.keys, [&](const auto& entry) {
      const std::string name(optimizer_parameter(entry.first));
      const auto uses = [&](const RaceMethod& method) {
        const auto own = method.keys.find("optimizer." + name);
        const bool is_off = own != method.keys.end() && lower_case(own->second) == "none";
        return !is_off &&
               declares(registry_->find(kind_, method.keys.at("optimizer.type")).parameters, name);
      };
      return kind_ == Kind::optimizer && !name.empty() && std::ranges::none_of(methods, uses);
    });
  }

  /// Throws an InputError unless the method can train the task.
  TunedKey try_out(RaceTask task, const RaceMethod& method, const std::string& section) const {
    drop_unused(task, {&method, 1});
    Experiment alone = experiment_;
    alone.text = race_grid({&task, 1}, {&method, 1}, section);
    const Grid grid = expand(alone, *registry_, data_);
    const Plan plan(grid, *registry_, data_, start_files(*registry_));
    return tuned_key(grid.settings(0), *registry_);
  }

  /// The file and line are those of a text that the user never sees.
  [[nodiscard]] std::string_view without_place(std::string_view message) const {
    const std::string file = experiment_.file.string();
    return message.starts_with(file) ? message.substr(message.find(' ', file.size()) + 1) : message;
  }

  Kind kind_;
  Experiment experiment_;
  const Registry* registry_;
  DataCache data_;
  std::vector<RaceTask> tasks_;
  std::string notes_;
  std::string first_refusal_;
};

/// The entrant, and then each other call once.
std::vector<WrittenCall> line_up(const WrittenCall& entrant, std::string_view rivals) {
  std::vector calls{entrant};
  std::set<std::string> names{label_text(spelled(entrant))};
  for (WrittenCall& rival : calls_in(rivals)) {
    rival.name.erase(0, rival.name.find('/') + 1);
    if (names.insert(label_text(spelled(rival))).second) {
      calls.push_back(std::move(rival));
    }
  }
  if (calls.size() == 1) {
    throw InputError(fmt::format("--against names no rival other than {}", spelled(entrant)));
  }
  return calls;
}

}  // namespace

RaceField race_field(const std::string& entrant, const Words& against,
                     const std::filesystem::path& suite, const Words& overrides,
                     const Registry& registry) {
  auto calls = calls_in(entrant);
  if (calls.size() != 1) {
    throw InputError(
        "a race has one entrant, such as `adam` or 'sgd(momentum=0.9)'; name its "
        "rivals with --against");
  }
  const Kind kind = raced_kind(calls[0], registry);
  std::vector<RaceTask> tasks = read_suite(suite);
  // Paths in a task are relative to the suite's folder.
  Experiment experiment = tasks[0].experiment;
  experiment.file.replace_filename("race");
  experiment.overrides = overrides;
  FieldFinder finder(kind, std::move(experiment), registry);
  for (RaceTask& task : tasks) {
    finder.add_task(std::move(task));
  }

  const std::string given = fmt::format("{}", fmt::join(against, " "));
  std::pair<RaceField, double> best;
  for (const RacePlace& place : places_of(kind)) {
    if (best.second < 1 && finder.fits(place, calls[0])) {
      auto found =
          finder.field_in(place, line_up(calls[0], against.empty() ? place.rivals : given));
      best = found.second > best.second ? std::move(found) : std::move(best);
    }
  }
  if (best.second == 0) {
    throw InputError(finder.first_refusal().empty()
                         ? fmt::format("no task of {} has a variable that holds such a {}",
                                       suite.string(), kind_name(kind))
                         : finder.first_refusal());
  }
  return std::move(best.first);
}

}  // namespace trellis::runner
