#include "grid/origins.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace trellis {
namespace {

using Source = Entry::Source;

std::string known_sections(std::string_view typed) {
  const Words known{"experiment", "variables", "dataset", "model", "optimizer", "train", "report"};
  return fmt::format("the sections are {}{}", fmt::join(known, ", "),
                     did_you_mean(typed.substr(0, typed.find_first_of(" :")), known));
}

}  // namespace

bool is_of_report(std::string_view name) {
  return lower_case(trim_spaces(name.substr(0, name.find('.')))) == "report";
}

std::string suggest_key(std::string_view typed, std::span<const std::string> known) {
  // A shared section would make any two short names look alike, so only the rest is compared.
  const std::size_t start = names_section(typed) ? typed.find('.') + 1 : 0;
  const std::string_view section = typed.substr(0, start);
  const std::string name = lower_case(typed.substr(start));
  const bool has_plural = std::ranges::count(known, std::string(typed) + 's') > 0;
  std::vector<std::string> siblings;
  for (const std::string& key : known) {
    if (key != typed && key.ends_with('.' + name) && !has_plural) {
      return "; did you mean '" + key + "'?";
    }
    if (key != typed && key.starts_with(section)) {
      siblings.push_back(key.substr(key.find('.') + 1));
    }
  }
  return did_you_mean(name, siblings);
}

Origins::Origins(const Experiment& experiment) : file_name_(experiment.file.string()) {
  std::map<std::string, std::size_t> lines;
  for (const grid::IniSection& section : grid::parse_ini(experiment.text, file_name_)) {
    if (const auto [first, is_new] = lines.emplace(section.name, section.line); !is_new) {
      throw InputError(fmt::format("{}:{}: [{}] is repeated; it is also on line {}", file_name_,
                                   section.line, abridged(section.name), first->second));
    }
    if (!is_of_report(section.name)) {
      add_section(section);
    }
  }
  for (const std::string& assignment : experiment.overrides) {
    if (!is_of_report(assignment)) {
      add_override(assignment);
    }
  }
}

void Origins::add_section(const grid::IniSection& section) {
  const auto refusal = [&](std::string_view message) {
    return InputError(
        fmt::format("{}:{}: [{}]: {}", file_name_, section.line, abridged(section.name), message));
  };
  const std::size_t dot = section.name.find('.');
  const std::string base = section.name.substr(0, dot);
  if (!names_section(base + '.')) {
    throw refusal("unknown section; " + known_sections(base));
  }
  const bool is_variant = dot != std::string::npos;
  const std::string variant = is_variant ? section.name : "";
  if (is_variant) {
    const std::string label = section.name.substr(dot + 1);
    if (std::ranges::find(varied_sections, base) == varied_sections.end()) {
      throw refusal(fmt::format("only {} take a label", fmt::join(varied_sections, ", ")));
    }
    if (label.empty() || label != trim_spaces(label)) {
      throw refusal("a label must follow the dot directly");
    }
    labels_[base].push_back(label);
    if (base != "train") {
      add({base + ".type", '"' + label + '"', variant, Source::label, section.line});
    }
  }
  for (const grid::IniKey& key : section.keys) {
    add({full_key(base + '.', key.name), key.value, variant,
         is_variant ? Source::variant : Source::plain, key.line});
  }
}

void Origins::add_override(std::string_view assignment) {
  const std::size_t sign = assignment.find('=');
  const std::string key = lower_case(trim_spaces(assignment.substr(0, sign)));
  const std::string section = key.substr(0, key.find('.'));
  if (sign == std::string_view::npos || !names_section(key)) {
    throw InputError(
        fmt::format("--set {}: write SECTION.KEY=VALUE; {}", abridged(assignment),
                    names_section(key) ? "the value is missing" : known_sections(section)));
  }
  Entry entry{key, std::string(trim_spaces(assignment.substr(sign + 1))), "", Source::override};
  for (const std::string& label : labels(section)) {
    const std::string variant = fmt::format("{}.{}", section, label);
    if (key.starts_with(variant + '.') && variant.size() > entry.variant.size()) {
      entry.key = full_key(section + '.', key.substr(variant.size() + 1));
      entry.variant = variant;
      entry.source = Source::variant_override;
    }
  }
  add(std::move(entry));
}

void Origins::add(Entry entry) {
  if (entry.text.empty()) {
    throw error(entry, "the value is missing");
  }
  std::vector<std::size_t>& rivals = by_key_[entry.key][entry.variant];
  for (const std::size_t index : rivals) {
    if (Entry& rival = entries_[index]; rival.source == entry.source) {
      if (!entry.is_override()) {
        throw error(entry, fmt::format("the key is repeated; it is also on line {}", rival.line));
      }
      rival.text = entry.text;  // as on any command line, the last one holds
      return;
    }
  }
  entry.index = entries_.size();
  rivals.push_back(entry.index);
  entries_.push_back(std::move(entry));
}

std::span<const std::string> Origins::labels(std::string_view section) const {
  const auto found = labels_.find(section);
  return found == labels_.end() ? std::span<const std::string>{} : found->second;
}

std::vector<const Entry*> Origins::find(std::string_view key,
                                        std::span<const std::string> variants) const {
  std::vector<const Entry*> found;
  const auto written = by_key_.find(key);
  if (written == by_key_.end()) {
    return found;
  }
  const auto collect = [&](const std::string& variant) {
    if (const auto indices = written->second.find(variant); indices != written->second.end()) {
      for (const std::size_t index : indices->second) {
        found.push_back(&entries_[index]);
      }
    }
  };
  collect("");
  std::ranges::for_each(variants, collect);
  std::ranges::sort(found, {},
                    [](const Entry* entry) { return std::pair(entry->source, entry->index); });
  return found;
}

std::string Origins::place(const Entry& entry) const {
  return entry.is_override() ? "--set" : fmt::format("{}:{}", file_name_, entry.line);
}

InputError Origins::error(const Entry& entry, std::string_view message) const {
  return error(entry, entry.text, message);
}

InputError Origins::error(const Entry& entry, std::string_view value,
                          std::string_view message) const {
  const bool is_label = entry.source == Source::label;
  return InputError(fmt::format("{}: {} = {}{}: {}", place(entry), abridged(entry.key),
                                abridged(value),
                                is_label ? " (the label, as no `type` is set)" : "", message));
}

InputError Origins::error(std::string_view message) const {
  return InputError(fmt::format("{}: {}", file_name_, message));
}

InputError Origins::locate(const InputError& refusal, std::span<const std::string> variants,
                           const Settings& settings) const {
  const std::string& key = refusal.key();
  const bool has_value = settings.has(key);
  if (const auto written = find(key, variants); !written.empty()) {
    return error(*written[0], has_value ? settings.text(key) : written[0]->text, refusal.what());
  }
  std::string subject;
  for (const std::string& variant : variants) {
    subject += fmt::format("[{}] ", variant);
  }
  subject += has_value ? fmt::format("{} = {} (the default)", key, settings.text(key)) : key;
  return subject.empty() ? error(refusal.what())
                         : error(fmt::format("{}: {}", trim_spaces(subject), refusal.what()));
}

}  // namespace trellis
