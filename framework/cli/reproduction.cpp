#include "cli/reproduction.hpp"

#include <bit>
#include <cmath>
#include <iostream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/session.hpp"
#include "store/coverage.hpp"

namespace trellis::cli {
namespace {

bool has_same_bits(double one, double other) {
  return std::bit_cast<std::uint64_t>(one) == std::bit_cast<std::uint64_t>(other) ||
         (std::isnan(one) && std::isnan(other));
}

std::string was_and_is(std::string_view what, const auto& stored, const auto& fresh) {
  return fmt::format("{} was {} and is now {}", what, stored, fresh);
}

std::optional<std::string> array_difference(std::string_view name,
                                            const std::vector<double>& stored,
                                            const std::vector<double>& fresh) {
  if (stored.size() != fresh.size()) {
    return was_and_is(fmt::format("the length of {}", name), stored.size(), fresh.size());
  }
  const auto [one, other] = std::ranges::mismatch(stored, fresh, has_same_bits);
  if (one == stored.end()) {
    return std::nullopt;
  }
  return was_and_is(fmt::format("{}[{}]", name, one - stored.begin()), *one, *other);
}

std::shared_ptr<const RecordLayout> common_layout(const RecordLayout& one,
                                                  const RecordLayout& other) {
  RecordLayout common{.metrics = one.metrics,
                      .trajectories = one.trajectories,
                      .has_weight_history = one.has_weight_history && other.has_weight_history};
  std::erase_if(common.metrics, [&](const Metric& metric) {
    return metric.name == "seconds" ||
           std::ranges::count(other.metrics, metric.name, &Metric::name) == 0;
  });
  std::erase_if(common.trajectories, [&](const std::string& name) {
    return std::ranges::count(other.trajectories, name) == 0;
  });
  std::ranges::set_intersection(one.epochs, other.epochs, std::back_inserter(common.epochs));
  return std::make_shared<const RecordLayout>(std::move(common));
}

/// Both have one layout. The earliest difference comes first, since it tells the most.
std::optional<std::string> aligned_difference(const Record& stored, const Record& fresh) {
  const RecordLayout& layout = *stored.layout;
  const std::size_t width = layout.trajectories.size();
  for (std::size_t index = 0; index < width * layout.epochs.size(); ++index) {
    const auto value = [&](const Record& record) {
      return index < record.trajectories.size() ? record.trajectories[index] : std::nan("");
    };
    if (!has_same_bits(value(stored), value(fresh))) {
      const auto what = fmt::format("{} at epoch {}", layout.trajectories[index % width],
                                    layout.epochs[index / width]);
      return was_and_is(what, value(stored), value(fresh));
    }
  }
  if (stored.status != fresh.status) {
    return was_and_is("the status", status_names[static_cast<std::size_t>(stored.status)],
                      status_names[static_cast<std::size_t>(fresh.status)]);
  }
  for (std::size_t index = 0; index < layout.metrics.size(); ++index) {
    if (!has_same_bits(stored.metrics[index], fresh.metrics[index])) {
      return was_and_is(layout.metrics[index].name, stored.metrics[index], fresh.metrics[index]);
    }
  }
  auto difference = array_difference("weights", stored.weights, fresh.weights);
  for (const Output& output : stored.outputs) {
    const auto again = std::ranges::find(fresh.outputs, output.name, &Output::name);
    if (!difference) {
      difference =
          array_difference(output.name, output.values,
                           again == fresh.outputs.end() ? std::vector<double>{} : again->values);
    }
  }
  return difference;
}

bool is_path(const Parameter& parameter) {
  return parameter.type == Parameter::Type::path || parameter.type == Parameter::Type::paths;
}

}  // namespace

void declare_reproduction_options(options::options_description& description) {
  description.add_options()("data-dir", options::value<std::string>()->value_name("DIR"),
                            "look for the data files here first, by their names");
  declare_plugin_path(description);
  declare_threads(description);
}

Job job_of(const store::ResultsFile& file, const Arguments& arguments,
           const std::optional<Replay>& replay) {
  Experiment experiment = store::experiment_of(file.attributes());
  if (arguments.has("data-dir")) {
    if (!std::filesystem::is_directory(arguments.get("data-dir"))) {
      throw InputError(fmt::format("--data-dir: '{}' is not a folder", arguments.get("data-dir")));
    }
    experiment.data_directory = std::filesystem::absolute(arguments.get("data-dir"));
  }
  try {
    return {std::move(experiment), arguments, replay};
  } catch (const InputError& error) {
    throw InputError(fmt::format(
        "the experiment stored in the results cannot be set up again:\n{}\n"
        "--data-dir finds data files that have moved, and --plugin-path your own plugins.",
        error.what()));
  }
}

void require_same_data(store::ResultsFile& file, std::size_t row, const Plan& plan,
                       std::size_t run) {
  const std::string& before = file.datasets().at(file.cell(row).dataset).content_hash;
  const std::string& now = plan.of_run(run).dataset->content_hash;
  if (before == now) {
    return;
  }
  const Settings settings = plan.grid().settings(plan.grid().cell_of(run));
  std::string sources = settings.text("dataset.type");
  for (const DeclaredKey& declared : plan.registry().declared_keys(settings)) {
    if (declared.key.starts_with("dataset.") && is_path(*declared.parameter)) {
      sources += ' ' + settings.text(declared.key);
    }
  }
  throw std::runtime_error(
      fmt::format("the data has changed ({}): {}", sources, was_and_is("its hash", before, now)));
}

std::vector<std::string> changes_since(store::ResultsFile& file, std::size_t row, const Plan& plan,
                                       std::size_t run) {
  std::vector<std::string> changes;
  const auto compare = [&](std::string_view kind, const store::Attributes& before,
                           const store::Attributes& now) {
    for (const auto& [name, value] : now) {
      if (before.contains(name) && before.at(name) != value) {
        const auto what = fmt::format("{}: {}", name == "engine" ? "build" : kind, name);
        changes.push_back(was_and_is(what, before.at(name), value));
      }
    }
  };
  compare("plugin", store::fingerprints_of(file.attributes()), plan.fingerprints());
  auto build = build_provenance();
  build["cpu_level"] = plan.registry().cpu_level();
  compare("build", file.attributes(), build);

  if (file.run_id(row) != plan.id(run)) {
    const Settings before = file.settings(row);
    const Settings now = plan.grid().settings(plan.grid().cell_of(run));
    for (const auto& [key, value] : now.values()) {
      if (!before.is(key, value) && !key.starts_with("train.record")) {
        changes.push_back(
            was_and_is("parameter: " + key, before.has(key) ? before.text(key) : "unset", value));
      }
    }
  }
  return changes;
}

std::optional<std::string> first_difference(const Record& stored, const Record& fresh) {
  const auto layout = common_layout(*stored.layout, *fresh.layout);
  std::array records{stored, fresh};
  for (Record& record : records) {
    store::narrow(record, layout);
  }
  return aligned_difference(records[0], records[1]);
}

void explain_difference(const std::vector<std::string>& changes) {
  if (changes.empty()) {
    std::cout << "The data, the plugins and the build are as they were: the file was altered, or a "
                 "plugin does not repeat itself.\n";
  } else {
    std::cout << fmt::format("Changed since the file was made:\n  {}\n",
                             fmt::join(changes, "\n  "));
  }
}

}  // namespace trellis::cli
