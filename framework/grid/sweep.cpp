#include "grid/sweep.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

namespace trellis::grid {
namespace {

const Parameter counting_parameter = Integer{"count", no_default, "", at_least_one};
const Parameter seed_parameter = Integer{"seed", no_default, "", non_negative};

Words axis_keys(const Origins& origins) {
  Words keys;
  for (const Entry& entry : origins.entries()) {
    if (!Sweep::owns(entry.key)) {
      keys.push_back(entry.key);
    }
  }
  for (const std::string_view section : varied_sections) {
    if (!origins.labels(section).empty()) {
      keys.push_back(fmt::format("{}.label", section));
    }
  }
  return keys;
}

}  // namespace

Sweep::Sweep(const Experiment& experiment, const Origins& origins, const Registry& registry,
             std::size_t threads)
    : experiment_(&experiment), origins_(&origins), registry_(&registry), threads_(threads) {
  std::set<std::string> variables;
  for (const Entry& entry : origins.entries()) {
    if (owns(entry.key) && !entry.variant.empty()) {
      throw origins.error(entry, "this key holds for the whole grid; set it in [experiment]");
    }
    if (entry.key.starts_with("variables.")) {
      if (entry.key.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_.") !=
          std::string::npos) {
        throw origins.error(entry, "a variable's name is made of a-z, digits and _");
      }
      variables.insert(entry.key);
    }
  }
  variables_.assign(variables.begin(), variables.end());
  read_samples();
  read_zip();
  if (const Entry* entry = own_entry("experiment.seeds")) {
    seeds_ = &axis(*entry, seed_parameter);
  }
  exclude_entry_ = own_entry("experiment.exclude");
  if (exclude_entry_ != nullptr) {
    try {
      exclude_.emplace(exclude_entry_->text, variables_);
    } catch (const InputError& error) {
      throw origins.error(*exclude_entry_, error.what());
    }
  }
}

const Words& Sweep::own_keys() {
  static const Words keys{"experiment.seeds", "experiment.zip", "experiment.exclude",
                          "experiment.samples", "experiment.halving"};
  return keys;
}

bool Sweep::owns(std::string_view key) {
  return std::ranges::find(own_keys(), key) != own_keys().end();
}

const Entry* Sweep::own_entry(std::string_view key) const {
  const auto written = origins_->find(key);
  return written.empty() ? nullptr : written[0];
}

void Sweep::read_samples() {
  std::set<std::string> keys;
  for (const Entry& entry : origins_->entries()) {
    if (is_sampled(entry.text) && !owns(entry.key)) {
      keys.insert(entry.key);
    }
  }
  sampled_keys_.assign(keys.begin(), keys.end());
  const Entry* entry = own_entry("experiment.samples");
  if (entry == nullptr) {
    return;
  }
  const Value count = ValueReader{&counting_parameter}.read(entry->text);
  if (!count.problem.empty()) {
    throw origins_->error(*entry, "expected one whole number, at least 1");
  }
  if (keys.empty()) {
    throw origins_->error(*entry, "no key is written uniform(a, b) or loguniform(a, b)");
  }
  samples_ = std::stoull(count.text);
}

void Sweep::read_zip() {
  const Entry* entry = own_entry("experiment.zip");
  if (entry == nullptr) {
    return;
  }
  const Words known = axis_keys(*origins_);
  for (const std::string_view group : split_outside(entry->text, ",")) {
    const Words names = split_items(group);
    if (names.size() < 2) {
      throw origins_->error(*entry,
                            "expected two or more keys separated by spaces; a comma starts "
                            "another group");
    }
    for (const std::string& name : names) {
      const std::string key = key_named(name);
      if (std::ranges::find(known, key) == known.end()) {
        throw origins_->error(*entry, fmt::format("'{}' is not set in this experiment{}",
                                                  abridged(name), suggest_key(name, known)));
      }
      if (std::ranges::binary_search(sampled_keys_, key)) {
        throw origins_->error(*entry, key + " is sampled, and moves with the other sampled keys");
      }
      if (!zipped_.emplace(key, "zip " + names[0]).second) {
        throw origins_->error(*entry, key + " is named twice");
      }
    }
  }
}

std::vector<std::uint64_t> Sweep::seeds() const {
  if (seeds_ == nullptr) {
    return {1};
  }
  const Axis& written = seeds_->values;
  std::vector<std::uint64_t> seeds(written.size());
  for (std::size_t position = 0; position < seeds.size(); ++position) {
    if (written.computed(position) != nullptr) {
      throw origins_->error(*seeds_->entry, "seeds are the same for every cell, so take no ${...}");
    }
    const double seed = written.number(position).value_or(-1);
    if (!written.reader().accepts(seed)) {
      const Value value = written.at(position);
      throw origins_->error(*seeds_->entry, value.text, value.problem);
    }
    seeds[position] = static_cast<std::uint64_t>(seed);
  }
  if (std::ranges::adjacent_find(seeds, std::greater_equal{}) != seeds.end()) {
    auto sorted = seeds;
    std::ranges::sort(sorted);
    if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) {
      throw origins_->error(*seeds_->entry, fmt::format("the seed {} is repeated", *twice));
    }
  }
  return seeds;
}

const std::string& Sweep::dimension_of(const std::string& key) const {
  const auto group = zipped_.find(key);
  return group == zipped_.end() ? key : group->second;
}

const KeyAxis& Sweep::axis(const Entry& entry, const Parameter& parameter) {
  if (const auto known = axes_.find({&entry, &parameter}); known != axes_.end()) {
    return known->second;
  }
  const auto& start = experiment_->working_directory;
  const auto& data = experiment_->data_directory;
  ValueReader reader{&parameter,
                     registry_,
                     entry.is_override() ? start : (start / experiment_->file).parent_path(),
                     data.empty() ? data : start / data,
                     variables_,
                     parameter.type == Parameter::Type::calls ? threads_ : 1};
  const bool is_drawn = is_sampled(entry.text) && !owns(entry.key);
  const auto coordinate =
      std::ranges::lower_bound(sampled_keys_, entry.key) - sampled_keys_.begin();
  const Sampling sampling{is_drawn ? samples_ : 0, static_cast<std::size_t>(coordinate)};
  try {
    KeyAxis axis{&entry, Axis(entry.text, std::move(reader), sampling),
                 is_drawn ? "samples" : dimension_of(entry.key)};
    return axes_.emplace(std::pair(&entry, &parameter), std::move(axis)).first->second;
  } catch (const InputError& error) {
    throw origins_->error(entry, error.what());
  }
}

const KeyAxis& Sweep::replicates(const std::string& key, std::size_t count) {
  Entry entry{key, fmt::format("1..{}", count)};
  // After every written key, so next to the seeds; an inner fold comes after its outer fold.
  entry.index = origins_->entries().size() + (key == "dataset.cv_fold" ? 1 : 0);
  return axis(replicate_entries_.try_emplace({key, count}, std::move(entry)).first->second,
              counting_parameter);
}

}  // namespace trellis::grid
