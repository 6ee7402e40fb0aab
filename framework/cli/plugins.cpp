#include <algorithm>
#include <iostream>
#include <map>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/support/command.hpp"

namespace trellis::cli {
namespace {

using Plugins = std::vector<const LoadedPlugin*>;

/// A parameter as its reader sees it.
struct KeyRow {
  std::string name;
  std::string fallback;
  std::string accepted;
  std::string help;

  auto operator<=>(const KeyRow&) const = default;
};

std::string accepted_calls(const Parameter& parameter) {
  Words names(parameter.call_kinds.size());
  std::ranges::transform(parameter.call_kinds, names.begin(), kind_name);
  return names.empty() ? "calls" : fmt::format("calls of any {}", fmt::join(names, " or "));
}

std::string accepted_text(const Parameter& parameter) {
  // In the order of Parameter::Type.
  constexpr std::array<std::string_view, 10> forms{
      "number",          "whole number",  "true, false",  "", "text", "path", "layer widths",
      "list of numbers", "list of names", "list of paths"};
  const std::string range = parameter.range.text();
  Words parts{parameter.type == Parameter::Type::calls ? accepted_calls(parameter)
              : parameter.type == Parameter::Type::plugin
                  ? fmt::format("any {}", kind_name(parameter.kind))
                  : fmt::format("{}{}{}", forms.at(static_cast<std::size_t>(parameter.type)),
                                range.empty() ? "" : " ", range)};
  parts.insert(parts.end(), parameter.words.begin(), parameter.words.end());
  std::erase(parts, "");
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::vector<KeyRow> key_rows(const Parameters& parameters) {
  std::vector<KeyRow> rows;
  for (const Parameter& parameter : parameters) {
    std::string help = parameter.help;
    if (!parameter.condition_key.empty()) {
      help += fmt::format(" (where `{}` is {})", parameter.condition_key,
                          fmt::join(parameter.condition_words, " or "));
    }
    rows.push_back({parameter.name,
                    parameter.fallback.value_or(parameter.is_required ? "required" : ""),
                    accepted_text(parameter), help});
    for (KeyRow& row : key_rows(parameter.call_arguments)) {
      row.help += fmt::format(" (an argument of every call in `{}`)", parameter.name);
      rows.push_back(std::move(row));
    }
  }
  return rows;
}

void list_as_text(const Plugins& plugins) {
  std::size_t width = 0;
  for (const LoadedPlugin* plugin : plugins) {
    width = std::max(width, plugin->name.size());
  }
  const LoadedPlugin* before = nullptr;
  for (const LoadedPlugin* plugin : plugins) {
    if (before == nullptr || before->kind != plugin->kind) {
      std::cout << (before == nullptr ? "" : "\n") << kind_name(plugin->kind) << '\n';
    }
    std::cout << fmt::format("  {:{}}  {}\n", plugin->name, width, plugin->plugin->help);
    before = plugin;
  }
  std::cout << "\n`trellis plugins NAME` shows a plugin's keys.\n";
}

void describe_as_text(const LoadedPlugin& plugin) {
  std::cout << fmt::format("{} {}: {}\n  from {}\n", kind_name(plugin.kind), plugin.name,
                           plugin.plugin->help, plugin.path.string());
  for (const KeyRow& row : key_rows(plugin.plugin->parameters)) {
    std::cout << fmt::format("\n  {}{}{}  ({})\n      {}\n", row.name,
                             row.fallback.empty() ? "" : " = ", row.fallback, row.accepted,
                             row.help);
  }
}

/// Help texts are Markdown already; only what would end a table's cell is escaped.
void write_key_table(const std::vector<KeyRow>& rows) {
  std::cout << (rows.empty() ? "" : "\n| Key | Default | Accepts | Meaning |\n|---|---|---|---|\n");
  for (const KeyRow& row : rows) {
    std::cout << fmt::format("| `{}` | {} | {} | {} |\n", row.name, row.fallback, row.accepted,
                             boost::replace_all_copy(row.help, "|", "\\|"));
  }
}

/// Keys that most plugins of the kind declare alike are written once.
void write_kind_as_markdown(Kind kind, const Plugins& plugins) {
  std::map<KeyRow, std::size_t> uses;
  std::vector<KeyRow> shared;
  for (const LoadedPlugin* plugin : plugins) {
    for (const KeyRow& row : key_rows(plugin->plugin->parameters)) {
      if (++uses[row] == std::max<std::size_t>(3, plugins.size() / 3) &&
          std::ranges::count(shared, row.name, &KeyRow::name) == 0) {
        shared.push_back(row);
      }
    }
  }
  std::cout << fmt::format("\n## Kind: {}\n", kind_name(kind));
  std::cout << (shared.empty() ? "" : "\nShared keys, for the plugins that name them:\n");
  write_key_table(shared);
  for (const LoadedPlugin* plugin : plugins) {
    std::cout << fmt::format("\n### {}\n\n{}\n", plugin->name, plugin->plugin->help);
    std::vector<KeyRow> own;
    Words borrowed;
    for (const KeyRow& row : key_rows(plugin->plugin->parameters)) {
      std::ranges::count(shared, row) > 0 ? borrowed.push_back(row.name) : own.push_back(row);
    }
    write_key_table(own);
    if (!borrowed.empty()) {
      std::cout << fmt::format("\nShared keys: `{}`\n", fmt::join(borrowed, "`, `"));
    }
  }
}

void write_as_markdown(const Plugins& plugins) {
  std::cout
      << "# Plugin reference\n\n"
         "Written by `trellis plugins --format markdown` from the plugins' own declarations.\n"
         "A dataset's, model's or optimizer's keys go in its section, unless they name another. "
         "The keys of a plugin\nthat KEY chose are written `KEY.NAME`, as in `activation.beta`. "
         "A key with no default is unset.\n\n## Keys of every run\n";
  write_key_table(key_rows(core_parameters()));
  for (const Kind kind : kinds) {
    Plugins of_kind = plugins;
    std::erase_if(of_kind, [&](const LoadedPlugin* plugin) { return plugin->kind != kind; });
    if (!of_kind.empty()) {
      write_kind_as_markdown(kind, of_kind);
    }
  }
}

Exit show_plugins(const Arguments& arguments) {
  constexpr std::array<std::string_view, 2> formats{"text", "markdown"};
  const std::string_view format = formats[arguments.word("format", formats)];
  const Registry registry = arguments.registry();
  const bool is_all = arguments.operands.empty();
  const Plugins plugins = is_all ? registry.load_all() : arguments.plugins(registry);
  if (format == "markdown") {
    write_as_markdown(plugins);
  } else if (is_all || arguments.operands[0] == kind_name(plugins[0]->kind)) {
    list_as_text(plugins);
  } else {
    for (const LoadedPlugin* plugin : plugins) {
      std::cout << (plugin == plugins[0] ? "" : "\n");
      describe_as_text(*plugin);
    }
  }
  return Exit::done;
}

const Registration plugins_command(
    "plugins", {.operands = "[NAME]",
                .summary = "List the plugins, or show the keys of one",
                .least_operands = 0,
                .options = {{"format", "FORMAT", "text or markdown", Option::once, "text"},
                            plugin_path_option},
                .run = show_plugins});

}  // namespace
}  // namespace trellis::cli
