#include "grid/branch.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

namespace trellis::grid {

double Branch::cells() const {
  double product = 1;
  for (const auto& [name, dimension] : dimensions) {
    product *= dimension.position ? 1 : static_cast<double>(dimension.size);
  }
  return product;
}

/// Finds one branch. Whenever it needs the value of an axis, it takes the next of `forks`, or
/// adds one; so counting through `forks` like an odometer gives every branch.
class Branches::Finder {
 public:
  Finder(Branches& owner, std::vector<Fork>& forks)
      : owner_(owner), sweep_(*owner.sweep_), origins_(sweep_.origins()), forks_(forks) {}

  Branch run() {
    choose_variants();
    declare_variables();
    declare(core_parameters(), "");
    settle_pending();
    read_dataset();
    settle_pending();
    for (const Pending& left : pending_) {
      if (const auto slot = branch_.slots.find(left.key); slot != branch_.slots.end()) {
        fail_to_compute(*slot->second.axis);
      }
    }
    for (const auto& [key, axis] : taken_as_absent_) {
      if (branch_.slots.contains(key)) {
        fail_to_compute(*axis);
      }
    }
    return std::move(branch_);
  }

 private:
  /// A declared key that is not settled yet.
  struct Pending {
    std::string key;
    const Parameter* parameter;
    std::string scope;
    Role role;

    [[nodiscard]] bool is_type() const {
      return scope.empty() && parameter->type == Parameter::Type::plugin;
    }
  };

  void fail(InputError error, bool may_be_misspelt = false) {
    if (!branch_.fault) {
      branch_.fault = std::move(error);
      branch_.may_be_misspelt = may_be_misspelt;
    }
  }

  void fail_to_compute(const KeyAxis& axis) {
    fail(origins_.error(*axis.entry, "the formula names a key that depends on this one"));
  }

  std::size_t fix(Dimension& dimension) {
    if (!dimension.position && dimension.size > 1) {
      if (forks_taken_ == forks_.size()) {
        forks_.push_back({0, dimension.size});
      }
      dimension.position = forks_[forks_taken_++].position;
    }
    return dimension.position.value_or(0);
  }

  void choose_variants() {
    for (const std::string_view section : varied_sections) {
      if (const auto labels = origins_.labels(section); !labels.empty()) {
        const std::string key = fmt::format("{}.label", section);
        const std::string& label = labels[fix(join(sweep_.dimension_of(key), labels.size()))];
        const Role role = section == "dataset" ? Role::data : Role::label;
        branch_.slots[key] = {.constant = label, .role = role, .is_choice = true};
        branch_.variants.push_back(fmt::format("{}.{}", section, label));
      }
    }
  }

  Dimension& join(const std::string& name, std::size_t size, const KeyAxis* axis = nullptr) {
    Dimension& dimension =
        branch_.dimensions.try_emplace(name, Dimension{size, axis}).first->second;
    if (dimension.size != size) {
      const auto counted = [](const KeyAxis* each, std::size_t count) {
        return fmt::format("{} has {}", each != nullptr ? each->entry->key : "a label", count);
      };
      const auto zip = origins_.find("experiment.zip");
      throw origins_.error(
          zip.empty() ? *axis->entry : *zip[0],
          fmt::format("keys that move together need equally many values, but {} and {}",
                      counted(dimension.axis, dimension.size), counted(axis, size)));
    }
    return dimension;
  }

  void attach(Slot& slot, const KeyAxis& axis) {
    slot.axis = &axis;
    join(axis.dimension, axis.values.size(), &axis);
  }

  const Entry* written(const std::string& key) {
    const auto entries = origins_.find(key, branch_.variants);
    for (const Entry* rival : entries) {
      if (rival->source == entries[0]->source && rival->text != entries[0]->text) {
        fail(origins_.error(
            *rival, fmt::format("[{}] conflicts with [{}], which sets it to {} ({})",
                                rival->variant, entries[0]->variant, abridged(entries[0]->text),
                                origins_.place(*entries[0]))));
      }
    }
    return entries.empty() ? nullptr : entries[0];
  }

  void declare_variables() {
    for (const std::string& key : sweep_.variables()) {
      if (const Entry* entry = written(key)) {
        Slot& slot = branch_.slots[key];
        slot.parameter = &variable_parameter;
        attach(slot, sweep_.axis(*entry, variable_parameter));
      }
    }
  }

  /// A plugin's own keys take the role of the key that chose it, if that is the data's or the
  /// loss's.
  void declare(const Parameters& parameters, const std::string& scope,
               Role chooser = Role::tunable) {
    for (const Parameter& parameter : parameters) {
      Role role = parameter.role;
      if (!scope.empty() && role != Role::tunable && role != Role::replicate &&
          role != Role::loss) {
        throw InputError(fmt::format("the plugin key {}{} cannot declare the role {}", scope,
                                     parameter.name,
                                     role_names.at(static_cast<std::size_t>(role))));
      }
      if (is_of_data(chooser) && !names_section(parameter.name)) {
        role = role == Role::replicate ? Role::data_replicate : Role::data;
      } else if (chooser == Role::loss && !names_section(parameter.name)) {
        role = Role::loss;
      }
      pending_.push_back({full_key(scope, parameter.name), &parameter, scope, role});
    }
  }

  /// Whether `key` does not apply: all that can be settled is, and nothing left may bring it.
  [[nodiscard]] bool is_absent(const std::string& key) const {
    return is_stalled_ && !branch_.slots.contains(key) &&
           std::ranges::none_of(round_, [&](const Pending& open) {
             return key == open.key || key.starts_with(plugin_scope(open.key) + '.');
           });
  }

  /// The key's value throughout this branch; nothing while it rests on a key not yet settled.
  std::optional<Value> value_of(const std::string& key, std::size_t depth = 0) {
    const auto found = branch_.slots.find(key);
    if (found == branch_.slots.end()) {
      return std::nullopt;
    }
    const KeyAxis* axis = found->second.axis;
    if (axis == nullptr) {
      return Value{{found->second.constant}};
    }
    if (depth > branch_.slots.size()) {
      throw origins_.error(*axis->entry, "the formula depends on its own value");
    }
    const std::size_t position = fix(branch_.dimensions.at(axis->dimension));
    const ComputedValue* computed = axis->values.computed(position);
    if (computed == nullptr) {
      return axis->values.at(position);
    }
    Words operands;
    for (const std::string& operand : computed->keys()) {
      auto value = value_of(operand, depth + 1);
      if (is_absent(operand)) {
        taken_as_absent_.emplace(operand, axis);
      } else if (!value) {
        return std::nullopt;
      }
      operands.push_back(value ? std::move(value->text) : "");
    }
    const ValueReader& reader = axis->values.reader();
    return computed->filled(std::vector<std::string_view>(operands.begin(), operands.end()), reader)
        .read(reader);
  }

  /// Whether `value` is good; if not, the branch has its fault.
  bool check(const std::string& key, const Value& value) {
    if (!value.problem.empty()) {
      const Entry& entry = *branch_.slots.at(key).axis->entry;
      fail(origins_.error(entry, value.text.empty() ? entry.text : value.text, value.problem));
    }
    return value.problem.empty();
  }

  /// Gives the key its slot, unless that must wait.
  bool make_slot(const Pending& pending) {
    const Parameter& parameter = *pending.parameter;
    Slot slot{.parameter = &parameter, .role = pending.role, .is_choice = pending.is_type()};
    if (parameter.condition_words == Words{Parameter::unset}) {
      slot.applies = written(full_key(pending.scope, parameter.condition_key)) == nullptr;
    } else if (!parameter.condition_key.empty()) {
      const auto sibling = value_of(full_key(pending.scope, parameter.condition_key));
      if (!sibling) {
        return false;
      }
      slot.applies = std::ranges::count(parameter.condition_words, sibling->text) > 0;
    }
    if (const Entry* entry = slot.applies ? written(pending.key) : nullptr) {
      attach(slot, sweep_.axis(*entry, parameter));
    } else if (slot.applies) {
      if (!has_read_dataset_ && !is_of_data(pending.role) && !pending.is_type()) {
        return false;  // the data may have a default for it
      }
      slot.constant = default_of(pending.key).value_or(parameter.fallback.value_or(""));
      if (parameter.type == Parameter::Type::calls && !slot.constant.empty()) {
        slot.constant = ValueReader{&parameter, &sweep_.registry()}.read(slot.constant).text;
      }
      if (slot.constant.empty() && parameter.is_required) {
        const std::size_t dot = pending.key.find('.');
        const InputError missing(
            pending.key,
            fmt::format("it is needed; set `{}` in [{}] ({})", pending.key.substr(dot + 1),
                        pending.key.substr(0, dot), parameter.help));
        fail(origins_.locate(missing, branch_.variants, Settings{}), !pending.is_type());
      }
    }
    branch_.slots.insert_or_assign(pending.key, std::move(slot));
    return true;
  }

  [[nodiscard]] std::optional<std::string> default_of(const std::string& key) const {
    if (facts_ == nullptr || !facts_->defaults.contains(key)) {
      return std::nullopt;
    }
    return facts_->defaults.at(key);
  }

  /// Whether the key is done with, and the keys of the plugin that it chooses are declared.
  bool settle(const Pending& pending) {
    const Parameter& parameter = *pending.parameter;
    const auto known = branch_.slots.find(pending.key);
    const bool is_new = known == branch_.slots.end() ||
                        (!known->second.applies && known->second.parameter != &parameter);
    if (is_new && !make_slot(pending)) {
      return false;
    }
    if (parameter.type != Parameter::Type::plugin) {
      return true;
    }
    const auto name = value_of(pending.key);
    if (name && check(pending.key, *name) && !name->text.empty() &&
        std::ranges::count(parameter.words, name->text) == 0) {
      declare(sweep_.registry().find(parameter.kind, name->text).parameters,
              plugin_scope(pending.key) + '.', pending.role);
    }
    return name.has_value();
  }

  /// After a round that settles nothing comes one in which formulas proceed without absent keys.
  void settle_pending() {
    for (int idle_rounds = 0; idle_rounds < 2;) {
      is_stalled_ = idle_rounds++ > 0;
      round_ = std::exchange(pending_, {});
      for (const Pending& pending : round_) {
        if (settle(pending)) {
          idle_rounds = 0;
        } else {
          pending_.push_back(pending);
        }
      }
    }
  }

  /// The keys that `DataCache::facts` takes.
  Settings::Values dataset_values() {
    Settings::Values values;
    const std::size_t forks_before = forks_taken_;
    for (const auto& [key, slot] : branch_.slots) {
      if (slot.parameter == nullptr || !(is_of_data(slot.role) || key == "train.loss")) {
        continue;
      }
      if (auto value = value_of(key); !value) {
        fail_to_compute(*slot.axis);
      } else if (check(key, *value) && !value->text.empty()) {
        values.emplace(key, std::move(value->text));
      }
    }
    for (std::size_t fork = forks_before; fork < forks_taken_; ++fork) {
      branch_.datasets *= static_cast<double>(forks_[fork].size);
    }
    return values;
  }

  void read_dataset() {
    const Settings::Values values = dataset_values();
    has_read_dataset_ = true;
    if (branch_.fault || !values.contains("dataset.type")) {
      return;
    }
    try {
      facts_ =
          owner_.unreadable_.contains(values) ? nullptr : owner_.data_->facts(Settings(values));
    } catch (const InputError& error) {
      owner_.unreadable_.emplace(values, error);
    }
    if (facts_ == nullptr) {
      fail(origins_.locate(owner_.unreadable_.at(values), branch_.variants, Settings(values)),
           true);
      return;
    }
    for (auto& [key, slot] : branch_.slots) {
      if (slot.applies && slot.axis == nullptr) {
        slot.constant = default_of(key).value_or(slot.constant);
      }
    }
    for (const auto& [key, count] : facts_->replicates) {
      if (Slot& slot = branch_.slots[key]; slot.axis == nullptr) {
        const KeyAxis& axis = sweep_.replicates(key, count);
        slot = {axis.values.reader().parameter};
        attach(slot, axis);
      }
      branch_.slots[key].role = Role::data_replicate;
    }
  }

  Branches& owner_;
  Sweep& sweep_;
  const Origins& origins_;
  std::vector<Fork>& forks_;
  std::size_t forks_taken_ = 0;
  Branch branch_;
  std::vector<Pending> pending_;
  /// What was pending when the latest round began.
  std::vector<Pending> round_;
  bool is_stalled_ = false;
  /// A key to the axis whose formula went on without it.
  std::map<std::string, const KeyAxis*> taken_as_absent_;
  bool has_read_dataset_ = false;
  std::shared_ptr<const DatasetFacts> facts_;
};

void Branches::for_each(const std::function<void(const Branch&)>& visit) {
  std::vector<Fork> forks;
  do {
    visit(Finder(*this, forks).run());
    while (!forks.empty() && ++forks.back().position == forks.back().size) {
      forks.pop_back();
    }
  } while (!forks.empty());
}

}  // namespace trellis::grid
