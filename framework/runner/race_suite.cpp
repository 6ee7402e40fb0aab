#include "runner/race_suite.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "grid/grid.hpp"
#include "grid/ini.hpp"
#include "grid/sweep.hpp"

namespace trellis::runner {
namespace {

constexpr auto seeds_key = "experiment.seeds";

RaceTask read_task(const std::filesystem::path& file) {
  RaceTask task{label_text(file.stem().string()), read_experiment(file, {})};
  std::ranges::replace(task.name, '"', '\'');  // formulas quote it
  auto sections = grid::parse_ini(task.experiment.text, file.string());
  std::erase_if(sections, [](const auto& section) { return section.name.starts_with("report"); });
  // A labelled section overrides the plain one.
  std::ranges::stable_sort(sections, {}, [](auto& of) { return names_section(of.name); });
  Words labelled;
  for (const grid::IniSection& section : sections) {
    const std::string base = section.name.substr(0, section.name.find('.'));
    if (base != section.name) {
      if (std::ranges::count(labelled, base) > 0) {
        throw InputError(fmt::format("{}:{}: a task has only one [{}]; give each its own file",
                                     file.string(), section.line, base));
      }
      labelled.push_back(base);
      if (base != "train") {
        task.keys.try_emplace(base + ".type", section.name.substr(base.size() + 1));
      }
    }
    for (const grid::IniKey& written : section.keys) {
      const std::string key = full_key(base + '.', written.name);
      if (grid::Sweep::owns(key) && key != seeds_key) {
        throw InputError(fmt::format("{}:{}: a task cannot set {}, which would hold for all tasks",
                                     file.string(), written.line, key));
      }
      task.keys[key] = written.value;
    }
  }
  return task;
}

/// The optimizer's keys on which all tasks agree. In its plain section, a method can override them.
WrittenKeys common_optimizer_keys(std::span<const RaceTask> tasks) {
  WrittenKeys common = tasks.front().keys;
  std::erase_if(common, [&](const auto& entry) {
    return !entry.first.starts_with("optimizer.") ||
           std::ranges::any_of(tasks, [&](const RaceTask& task) {
             const auto own = task.keys.find(entry.first);
             return own == task.keys.end() || own->second != entry.second;
           });
  });
  return common;
}

std::string section_text(std::string_view name, const WrittenKeys& keys) {
  std::string text = fmt::format("\n[{}]\n", name);
  for (const auto& [key, value] : keys) {
    text += fmt::format("{} = {}\n", key, value);
  }
  return text;
}

}  // namespace

std::vector<RaceTask> read_suite(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files;
  std::error_code failure;
  for (const auto& entry : std::filesystem::directory_iterator(folder, failure)) {
    if (lower_case(entry.path().extension().string()) == ".ini" &&
        !entry.path().filename().string().starts_with('.')) {
      files.push_back(entry.path());
    }
  }
  if (files.empty()) {
    throw InputError(fmt::format("the suite {} must be a folder with an INI file for each task{}",
                                 folder.string(), failure ? ": " + failure.message() : ""));
  }
  std::ranges::sort(files);
  std::vector<RaceTask> tasks;
  const RaceTask* seeded = nullptr;
  tasks.reserve(files.size());
  for (const auto& file : files) {
    const RaceTask& task = tasks.emplace_back(read_task(file));
    if (std::ranges::count(tasks, task.name, &RaceTask::name) > 1) {
      throw InputError(fmt::format("{}: another task is named {} too", file.string(), task.name));
    }
    if (task.keys.contains(seeds_key)) {
      if (seeded != nullptr && seeded->keys.at(seeds_key) != task.keys.at(seeds_key)) {
        throw InputError(fmt::format("{}: all tasks have the same seeds, and {} has {}",
                                     file.string(), seeded->name, seeded->keys.at(seeds_key)));
      }
      seeded = &task;
    }
  }
  const std::string seeds = seeded == nullptr ? "1..8" : seeded->keys.at(seeds_key);
  for (RaceTask& task : tasks) {
    task.keys[seeds_key] = seeds;
  }
  return tasks;
}

std::string race_grid(std::span<const RaceTask> tasks, std::span<const RaceMethod> methods,
                      std::string_view section) {
  const WrittenKeys common = common_optimizer_keys(tasks);
  std::string text = fmt::format("; A race of {}, written by `trellis race`.", methods[0].name);
  text += section_text("experiment", {{"seeds", tasks.front().keys.at(seeds_key)}});
  text += section_text("optimizer", common);
  for (const RaceTask& task : tasks) {
    WrittenKeys own = task.keys;
    std::erase_if(own,
                  [&](auto& of) { return of.first == seeds_key || common.contains(of.first); });
    text += section_text("dataset." + task.name, own);
  }
  for (const RaceMethod& method : methods) {
    text += section_text(fmt::format("{}.{}", section, method.name), method.keys);
  }
  return text;
}

std::string value_by_task(std::span<const RaceTask> tasks, std::span<const double> values) {
  std::string choices;
  for (std::size_t task = 0; task < tasks.size(); ++task) {
    if (values[task] != values.back()) {
      choices += fmt::format("dataset.label == \"{}\" ? {} : ", tasks[task].name,
                             number_text(values[task]));
    }
  }
  const std::string last = number_text(values.back());
  return choices.empty() ? last : fmt::format("${{{}{}}}", choices, last);
}

std::string label_text(std::string_view name) {
  std::string label = lower_case(name);
  const auto is_special = [](char sign) {
    return std::string_view("[];#\\\r\n").find(sign) != std::string_view::npos;
  };
  std::ranges::replace_if(label, is_special, '_');
  return std::string(trim_spaces(label));
}

}  // namespace trellis::runner
