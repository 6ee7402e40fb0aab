#include "grid/key_check.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace trellis::grid {
namespace {

/// The plugins that declare a key, and what they say of it.
struct Declarations {
  std::set<std::string> plugins;
  std::set<std::string> helps;
};
using Owners = std::map<std::string, Declarations>;

void collect_owners(const Registry& registry, const Parameters& parameters, const Settings& view,
                    const std::string& owner, Owners& owners) {
  constexpr std::ptrdiff_t deepest = 3;  // a plugin may choose another of its own kind
  for (const Parameter& parameter : parameters) {
    const std::string key = view.key(parameter.name);
    const bool is_new = !owners.contains(key);
    owners[key].plugins.insert(owner);
    owners[key].helps.insert(parameter.help);
    if (is_new && parameter.type == Parameter::Type::plugin &&
        std::ranges::count(key, '.') <= deepest) {
      for (const std::string& name : registry.names(parameter.kind)) {
        collect_owners(registry, registry.find(parameter.kind, name).parameters,
                       view.under(plugin_scope(key)), name, owners);
      }
    }
  }
}

/// It opens every plugin, so it serves only where something is already amiss.
Owners all_owners(const Registry& registry) {
  Owners owners;
  collect_owners(registry, core_parameters(), Settings{}, "", owners);
  return owners;
}

/// The words that a key can hold; nothing if it takes any text.
std::optional<Words> possible_words(const std::string& key, const Parameter* parameter,
                                    const Sweep& sweep) {
  using Type = Parameter::Type;
  if (parameter == nullptr) {
    const auto labels = sweep.origins().labels(key.substr(0, key.find('.')));
    return Words(labels.begin(), labels.end());
  }
  Words words = parameter->words;
  switch (parameter->type) {
    case Type::plugin:
      std::ranges::copy(sweep.registry().names(parameter->kind), std::back_inserter(words));
      return words;
    case Type::flag:
      return Words{"true", "false"};
    case Type::real:
    case Type::integer:
    case Type::choice:
      return parameter == &variable_parameter ? std::nullopt : std::optional(words);
    default:
      return std::nullopt;
  }
}

}  // namespace

KeyCheck::KeyCheck(const Sweep& sweep, Branches& branches)
    : sweep_(&sweep), branches_(&branches), is_declared_(sweep.origins().entries().size()) {}

void KeyCheck::note(const Branch& branch) {
  for (const auto& [key, slot] : branch.slots) {
    declarations_[key].insert(slot.parameter);
    if (slot.axis != nullptr) {
      for (const Entry* entry : sweep_->origins().find(key, branch.variants)) {
        is_declared_[entry->index] = true;
      }
    }
  }
}

void KeyCheck::check_keys(bool is_complete) const {
  for (const Entry& entry : sweep_->origins().entries()) {
    if (!is_declared_[entry.index] && !Sweep::owns(entry.key) &&
        (is_complete || std::ranges::count(entry.key, '.') == 1)) {
      throw sweep_->origins().error(entry, why_unknown(entry));
    }
  }
}

std::string KeyCheck::why_unknown(const Entry& entry) const {
  std::set<std::string> in_reach(Sweep::own_keys().begin(), Sweep::own_keys().end());
  const Parameter* conditional = nullptr;
  branches_->for_each([&](const Branch& branch) {
    if (entry.variant.empty() || std::ranges::count(branch.variants, entry.variant) > 0) {
      for (const auto& [key, slot] : branch.slots) {
        if (key == entry.key) {
          conditional = slot.parameter;
        } else if (slot.parameter != nullptr) {
          in_reach.insert(key);
        }
      }
    }
  });
  if (conditional != nullptr && !conditional->condition_key.empty()) {
    return fmt::format("this key applies only where `{}` is {}", conditional->condition_key,
                       fmt::join(conditional->condition_words, " or "));
  }
  const std::string section = entry.key.substr(0, entry.key.find('.') + 1);
  Words accepted;
  for (const std::string& key : in_reach) {
    if (key.starts_with(section)) {
      accepted.push_back(key.substr(section.size()));
    }
  }
  const Owners owners = all_owners(sweep_->registry());
  if (const auto found = owners.find(entry.key); found != owners.end()) {
    const auto& [plugins, helps] = found->second;
    return fmt::format("no choice here declares this key; it belongs to {} (accepted here: {}){}",
                       fmt::join(plugins, ", "), fmt::join(accepted, ", "),
                       helps.size() == 1 ? "\nWhat it sets: " + *helps.begin() : "");
  }
  return fmt::format("unknown key (accepted here: {}){}", fmt::join(accepted, ", "),
                     suggest_key(entry.key, Words(in_reach.begin(), in_reach.end())));
}

void KeyCheck::check_names(const Entry& entry, const Words& keys) const {
  for (const std::string& key : keys) {
    if (declarations_.contains(key) || all_owners(sweep_->registry()).contains(key)) {
      continue;
    }
    Words known;
    for (const auto& declaration : declarations_) {
      known.push_back(declaration.first);
    }
    constexpr std::string_view implied = "variables.";
    const std::string name = key.substr(key.starts_with(implied) ? implied.size() : 0);
    const std::string hint = suggest_key(name, known);
    throw sweep_->origins().error(
        entry, fmt::format("'{}' is neither a key of a cell nor a variable{}", abridged(name),
                           hint.empty() ? "; a word needs quotes" : hint));
  }
}

void KeyCheck::check_exclude() const {
  const Entry* entry = sweep_->exclude_entry();
  if (entry == nullptr) {
    return;
  }
  check_names(*entry, sweep_->exclude().names());
  Words possible;
  for (const std::string& key : sweep_->exclude().names()) {
    if (!declarations_.contains(key)) {
      return;
    }
    for (const Parameter* parameter : declarations_.at(key)) {
      const auto words = possible_words(key, parameter, *sweep_);
      if (!words) {
        return;
      }
      possible.insert(possible.end(), words->begin(), words->end());
    }
  }
  for (const std::string& word : sweep_->exclude().words()) {
    if (!possible.empty() && !parse_number(word) &&
        std::ranges::count(possible, lower_case(word)) == 0) {
      throw sweep_->origins().error(*entry,
                                    fmt::format("none of its keys can be '{}'{}", abridged(word),
                                                did_you_mean(word, possible)));
    }
  }
}

}  // namespace trellis::grid
