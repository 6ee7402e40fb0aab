#include "engine/plugin_choice.hpp"

#include <algorithm>
#include <fstream>
#include <iterator>

#include <fmt/format.h>

#include "engine/fields.hpp"
#include "engine/start.hpp"
#include "registry/cpu_level.hpp"
#include "sdk/call_parser.hpp"

namespace trellis {
namespace {

/// A choice or a flag that is absent unless it is set stands for its first word, or for `false`.
std::string default_of(const Parameter& parameter) {
  return parameter.fallback.value_or(parameter.type == Parameter::Type::choice ? parameter.words[0]
                                     : parameter.type == Parameter::Type::flag ? "false"
                                                                               : "");
}

}  // namespace

PluginChoice PluginChooser::choices_of(const Settings& settings) {
  PluginChoice choices{registry_.declared_keys(settings)};
  choices.has_start =
      registry_.get<ModelPlugin>(settings.text("model.type")).takes_start() &&
      std::erase_if(choices.keys, [](const DeclaredKey& declared) {
        return declared.key == start_key && declared.parameter->type == Parameter::Type::path;
      }) > 0;
  std::ranges::sort(choices.keys, {}, &DeclaredKey::key);
  choices.identity = identity_pieces(settings, choices.keys);
  std::string code = trellis_fingerprint;
  choices.vector_bytes = vector_bytes(registry_.cpu_level());  // of the shared kernels
  for (const DeclaredKey& declared : choices.keys) {
    if (declared.parameter->role == Role::recording) {
      continue;  // its plugins are among the layout's sources
    }
    for (const LoadedPlugin* plugin : declared.plugins()) {
      code += plugin->fingerprint;
      choices.vector_bytes = std::max(choices.vector_bytes, plugin->vector_bytes);
      choices.plugins.push_back(plugin);
    }
  }
  choices.code = hash_of(code).low;
  return choices;
}

/// Together they spell a field for each key that can change a run's numbers.
std::vector<IdentityPiece> PluginChooser::identity_pieces(const Settings& settings,
                                                          std::span<const DeclaredKey> keys) {
  std::vector<IdentityPiece> pieces(1);
  for (const DeclaredKey& declared : keys) {
    const std::string& key = declared.key;
    const auto type = declared.parameter->type;
    const bool is_path = type == Parameter::Type::path || type == Parameter::Type::paths;
    const KeyColumn& column = grid_.column(key);
    if (column.role == Role::recording || key == "train.watch" ||
        (is_path && is_of_data(column.role))) {
      continue;
    }
    if (!declared.parameter->is_default_in_id &&
        settings.is(key, default_of(*declared.parameter))) {
      continue;
    }
    if (const auto calls = calls_with_contents(settings, declared)) {
      append_field(pieces.back().text, key, *calls);
    } else if (is_path || column.values.size() == 1) {
      append_field(pieces.back().text, key,
                   is_path ? content_of(settings, declared) : column.values[0]);
    } else {
      pieces.back().text += key + '=';
      pieces.back().column = &column;
      pieces.push_back({{'\0'}});
    }
  }
  return pieces;
}

/// A hash of the files that a key names, which stands for their paths in a run's id.
std::string PluginChooser::content_of(const Settings& settings, const DeclaredKey& declared) {
  const std::string& value = settings.text(declared.key);
  const bool is_list = declared.parameter->type == Parameter::Type::paths;
  std::string content;
  for (const std::string& path : is_list ? split_items(value) : Words{value}) {
    content += content_of(path, declared.key);
  }
  return content;
}

const std::string& PluginChooser::content_of(const std::string& path, const std::string& key) {
  std::string& content = contents_[path];
  if (content.empty()) {
    std::ifstream file(path, std::ios::binary);
    if (!file) {
      throw InputError(key, fmt::format("{} cannot be opened", path));
    }
    content = std::to_string(hash_of(std::string(std::istreambuf_iterator<char>(file), {})).low);
  }
  return content;
}

/// If a key holds calls that name files, those calls with the files' contents for their paths.
std::optional<std::string> PluginChooser::calls_with_contents(const Settings& settings,
                                                              const DeclaredKey& declared) {
  if (declared.called.empty()) {
    return std::nullopt;
  }
  const auto content = [&](std::string_view path) {
    return content_of(std::string(path), declared.key);
  };
  std::string text = canonical_text(
      parse_calls(settings, declared.key, *declared.parameter, registry_, {.path = content}));
  if (text == settings.values().at(declared.key)) {
    return std::nullopt;
  }
  std::ignore = settings.text(declared.key);  // so that no other list shares this answer
  return text;
}

}  // namespace trellis
