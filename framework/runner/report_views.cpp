#include "runner/report_views.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "engine/method.hpp"
#include "grid/origins.hpp"

namespace trellis::runner {
namespace {

using analysis::View;
using analysis::Vocabulary;

/// One view as it is written. An override has no line.
struct ViewSection {
  std::string figure;
  std::vector<grid::IniKey> keys;
};

std::string after_dot(const std::string& name) {
  return name.find('.') == std::string::npos ? "" : name.substr(name.find('.') + 1);
}

void override_view(std::vector<ViewSection>& sections, const std::string& assignment) {
  const std::size_t sign = std::min(assignment.find('='), assignment.size());
  std::string key = after_dot(lower_case(trim_spaces(assignment.substr(0, sign))));
  auto section = std::find_if(sections.begin() + 1, sections.end(), [&](const ViewSection& it) {
    return key.starts_with(it.figure + '.');
  });
  if (section == sections.end()) {
    section = sections.begin();
  } else {
    key.erase(0, section->figure.size() + 1);
  }
  std::erase_if(section->keys, [&](const grid::IniKey& it) { return it.name == key; });
  const std::string value = sign < assignment.size() ? assignment.substr(sign + 1) : "";
  section->keys.push_back({key, std::string(trim_spaces(value))});
}

/// The page's comes first, even if it is not written.
std::vector<ViewSection> view_sections(const Experiment& experiment) {
  std::vector<ViewSection> sections(1);
  for (grid::IniSection& section : grid::parse_ini(experiment.text, experiment.file.string())) {
    if (section.name == "report") {
      sections.front().keys = std::move(section.keys);
    } else if (is_of_report(section.name)) {
      if (after_dot(section.name).empty()) {
        throw InputError(fmt::format("{}:{}: a figure's name must follow the dot",
                                     experiment.file.string(), section.line));
      }
      sections.push_back({after_dot(section.name), std::move(section.keys)});
    }
  }
  for (const std::string& assignment : experiment.overrides) {
    if (is_of_report(assignment)) {
      override_view(sections, assignment);
    }
  }
  return sections;
}

View read_view(const ViewSection& section, const std::string& file, const Vocabulary& vocabulary) {
  const auto located = [&](const grid::IniKey& key, std::string_view message) {
    return InputError(fmt::format("{}: {} = {}: {}",
                                  key.line == 0 ? "--set" : fmt::format("{}:{}", file, key.line),
                                  abridged(key.name), abridged(key.value), message));
  };
  const auto first_named = [&](const std::string& name) -> const grid::IniKey& {
    return *std::ranges::find(section.keys, name, &grid::IniKey::name);
  };
  View view{.figure = section.figure};
  for (const grid::IniKey& key : section.keys) {
    if (const grid::IniKey& first = first_named(key.name); &first != &key) {
      throw located(key, fmt::format("the key is repeated; it is also on line {}", first.line));
    }
    try {
      view.set(key.name, key.value, vocabulary);
    } catch (const InputError& error) {
      throw located(key, error.what());
    }
  }
  try {
    view.check(vocabulary);
  } catch (const InputError& error) {
    throw located(first_named(error.key()), error.what());
  }
  return view;
}

Vocabulary planned_vocabulary(const Experiment& experiment, const Plan& plan) {
  Layouts layouts;
  std::set<std::string> tensors;
  std::set<const void*> seen;
  for (const CellPlan& cell : plan.cells()) {
    if (seen.insert(cell.layout.get()).second) {
      layouts.push_back(cell.layout);
    }
    if (seen.insert(cell.outline.get()).second) {
      for (const WeightTensor& tensor : cell.outline->tensors) {
        tensors.insert(tensor.name);
      }
    }
  }
  Words keys;
  std::ranges::transform(plan.grid().columns, std::back_inserter(keys), &KeyColumn::key);
  // `--set` may take away the values that a filter names, which is no reason not to run.
  const bool is_overridden = !std::ranges::all_of(experiment.overrides, is_of_report);
  return {stored_metrics(layouts), layouts.front()->unit, keys,
          Words(tensors.begin(), tensors.end()), [&plan, is_overridden](const std::string& key) {
            Words values = is_overridden ? Words() : plan.grid().column(key).values;
            std::erase(values, "");
            return values;
          }};
}

}  // namespace

void check_views(const Experiment& experiment, const Plan& plan) {
  const auto sections = view_sections(experiment);
  if (sections.size() > 1 || !sections.front().keys.empty()) {
    const Vocabulary vocabulary = planned_vocabulary(experiment, plan);
    for (const ViewSection& section : sections) {
      read_view(section, experiment.file.string(), vocabulary);
    }
  }
}

std::vector<View> stored_views(const Results& results, Words& warnings) {
  Experiment experiment = experiment_of(results.attributes());
  experiment.file = experiment.file.filename();
  std::vector<View> views(1);
  // Older files may be in a syntax that is no longer read, and have no such sections.
  if (lower_case(experiment.text + join_items(experiment.overrides)).find("report") ==
      std::string::npos) {
    return views;
  }
  Vocabulary vocabulary{results.metrics(),
                        results.unit(),
                        results.parameter_keys(),
                        {},
                        [](const std::string& /*key*/) { return Words(); }};
  std::ranges::transform(results.tensors(), std::back_inserter(vocabulary.tensors),
                         &WeightTensor::name);
  const auto attempt = [&](auto step) {
    try {
      step();
    } catch (const InputError& error) {
      warnings.push_back(fmt::format("The report passes over a section: {}", error.what()));
    }
  };
  std::vector<ViewSection> sections;
  attempt([&] { sections = view_sections(experiment); });
  for (const ViewSection& section : sections) {
    attempt([&] {
      const View view = read_view(section, experiment.file.string(), vocabulary);
      (view.figure.empty() ? views.front() : views.emplace_back()) = view;
    });
  }
  return views;
}

}  // namespace trellis::runner
