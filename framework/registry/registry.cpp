#include "registry/registry.hpp"

#include <algorithm>
#include <cstdlib>
#include <set>
#include <sstream>

#include <boost/dll/runtime_symbol_info.hpp>
#include <boost/dll/shared_library.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "registry/cpu_level.hpp"
#include "registry/linked_hdf5.hpp"
#include "sdk/call_parser.hpp"

namespace trellis {
namespace {

namespace fs = std::filesystem;

InputError refusal(const fs::path& library, std::string_view reason) {
  return InputError(fmt::format("cannot use the plugin {}: {}", library.string(), reason));
}

/// Never unloaded: results and exceptions may outlive the registry and point into it.
boost::dll::shared_library load_for_good(const fs::path& path, int scope) {
  try {
    return boost::dll::shared_library(
        path, static_cast<boost::dll::load_mode::type>(RTLD_NOW | RTLD_NODELETE | scope));
  } catch (const std::exception& error) {
    throw refusal(path, error.what());
  }
}

LoadedPlugin open_library(const fs::path& path) {
  const boost::dll::shared_library library = load_for_good(path, RTLD_LOCAL);
  if (!library.has("trellis_plugin")) {
    throw refusal(path, "it is not a Trellis plugin: it does not export `trellis_plugin`");
  }
  const auto& entry = library.get<const PluginEntry>("trellis_plugin");
  if (entry.abi_version != abi_version) {
    throw refusal(path, fmt::format("it has ABI version {} and this program has {}; rebuild it",
                                    entry.abi_version, abi_version));
  }
  if (!cpu_supports(entry.cpu_level)) {
    throw refusal(path,
                  fmt::format("this CPU cannot run its {} code; rebuild it here", entry.cpu_level));
  }
  return {entry.kind, entry.name,       entry.fingerprint,
          path,       entry.instance(), vector_bytes(entry.cpu_level)};
}

std::set<fs::path> libraries_in(const fs::path& folder) {
  std::set<fs::path> libraries;
  for (const auto& file : fs::directory_iterator(folder)) {
    if (file.path().extension() == ".so") {
      libraries.insert(file.path());
    }
  }
  return libraries;
}

std::vector<const LoadedPlugin*> called_plugins(const Registry& registry,
                                                const Parameter& parameter, const Settings& view) {
  std::vector<const LoadedPlugin*> called;
  if (parameter.type == Parameter::Type::calls) {
    for_each_call(parse_calls(view, parameter.name, parameter, registry),
                  [&](const ParsedCall& call) {
                    const LoadedPlugin* plugin = &registry.load(call.kind, call.name);
                    if (std::ranges::count(called, plugin) == 0) {
                      called.push_back(plugin);
                    }
                  });
  }
  return called;
}

void collect_keys(const Registry& registry, const Parameters& parameters, const Settings& view,
                  std::vector<DeclaredKey>& keys) {
  for (const Parameter& parameter : parameters) {
    if (!view.has(parameter.name)) {
      continue;
    }
    const std::string key = view.key(parameter.name);
    const bool chooses = parameter.type == Parameter::Type::plugin &&
                         std::ranges::count(parameter.words, view.text(key)) == 0;
    const LoadedPlugin* chosen = chooses ? &registry.load(parameter.kind, view.text(key)) : nullptr;
    keys.push_back({key, &parameter, chosen, called_plugins(registry, parameter, view)});
    if (chosen != nullptr) {
      collect_keys(registry, chosen->plugin->parameters, view.under(plugin_scope(key)), keys);
    }
  }
}

Parameter refit_parameter() {
  Parameter refit =
      Flag{"dataset.refit", false, "Train on the validation rows too, as `trellis refit` does"};
  refit.fallback.reset();
  return refit.as(Role::data).in_id_if_changed();
}

}  // namespace

const Parameters& core_parameters() {
  using Type = Parameter::Type;
  static const Parameters parameters{
      Choice{"experiment.precision",
             {"float64", "float32"},
             "The floating-point type used in training"},
      PluginName{"dataset.type", Kind::dataset, no_default, "The data"}.required().as(Role::data),
      refit_parameter(),
      PluginName{"model.type", Kind::model, no_default, "The network"}.required(),
      PluginName{"optimizer.type", Kind::optimizer, no_default, "The training method"}.required(),
      Integer{"train.record_every", no_default,
              "Record the metrics at this interval, in epochs or steps", at_least_one}
          .or_words({"auto"})
          .as(Role::recording),
      Text{"train.record_at", no_default,
           "The epochs or steps to record, instead of `record_every`", Type::numbers}
          .as(Role::recording),
      Calls{"train.record",
            {Kind::monitor},
            no_default,
            "Monitors to record, such as `sharpness batch_loss(100)`"}
          .as_one_list()
          .as(Role::recording),
      Calls{"train.metrics",
            {Kind::metric},
            no_default,
            "Further metrics to measure on every split, such as `auc f1`"}
          .as_one_list()
          .as(Role::recording),
      Integer{"train.measure_rows", no_default,
              "Measure trajectories on at most this many rows of each split. Final metrics use all",
              at_least_one}
          .as(Role::recording),
      Text{"train.watch", no_default,
           "The metric that `patience` follows and that ranks; by default `validation_loss`"},
      Text{"dataset.positive", no_default,
           "The positive one of two classes, for metrics; by default the rarer"}
          .as(Role::recording),
  };
  return parameters;
}

std::string plugin_scope(const std::string& key) {
  return key.ends_with(".type") ? key.substr(0, key.rfind('.')) : key;
}

// From the SDK's library, since the program's own path would need /proc, which a chroot may lack.
fs::path installation_root() {
  const fs::path library = canonical(boost::dll::symbol_location(number_text));
  return library.parent_path().parent_path().parent_path();
}

Registry::Registry(const std::vector<fs::path>& folders) {
  set_hdf5_reader(linked_hdf5_reader());
  add_built_in();
  for (const fs::path& folder : folders) {
    add_folder(folder);
  }
  const char* variable = std::getenv("TRELLIS_PLUGIN_PATH");
  std::istringstream listed(variable == nullptr ? "" : variable);
  for (std::string folder; std::getline(listed, folder, ':');) {
    if (!folder.empty()) {  // in PATH an empty entry is the working directory; here it is nothing
      add_folder(folder);
    }
  }
}

void Registry::add_built_in() {
  const fs::path root = installation_root() / "lib/trellis/plugins";
  cpu_level_ = choose_cpu_level(root);
  load_for_good(root / cpu_level_ / "libtrellis_kernels.so", RTLD_GLOBAL);
  for (const Kind kind : kinds) {
    if (const fs::path folder = root / cpu_level_ / kind_name(kind); is_directory(folder)) {
      for (const fs::path& path : libraries_in(folder)) {
        add({kind, path.stem(), "", path, nullptr});
      }
    }
  }
}

void Registry::add_folder(const fs::path& folder) {
  if (!is_directory(folder)) {
    throw InputError(fmt::format("the plugin folder {} does not exist", folder.string()));
  }
  const auto libraries = libraries_in(canonical(folder));
  if (libraries.empty()) {
    throw InputError(
        fmt::format("the plugin folder {} holds no library (*.so); is it built?", folder.string()));
  }
  for (const fs::path& path : libraries) {
    add(open_library(path));
  }
}

void Registry::add(LoadedPlugin plugin) {
  const auto [known, is_new] = entries(plugin.kind).try_emplace(plugin.name);
  Entry& entry = known->second;
  if (is_new) {
    entry.is_open = plugin.plugin != nullptr;
    entry.loaded = std::move(plugin);
  } else if (entry.loaded.path != plugin.path) {
    throw refusal(plugin.path,
                  fmt::format("the {} name '{}' is taken by {}", kind_name(plugin.kind),
                              plugin.name, entry.loaded.path.string()));
  }
}

const LoadedPlugin& Registry::load(Kind kind, std::string_view name) const {
  const auto found = entries(kind).find(name);
  if (found == entries(kind).end()) {
    const auto known = names(kind);
    throw InputError(fmt::format("there is no {} '{}' (--plugin-path loads your own; known: {}){}",
                                 kind_name(kind), name, fmt::join(known, ", "),
                                 did_you_mean(name, known)));
  }
  auto& [loaded, is_open] = found->second;
  if (is_open) {
    return loaded;
  }
  const std::scoped_lock lock(opening_);
  if (!is_open) {
    const LoadedPlugin opened = open_library(loaded.path);
    if (opened.kind != kind || opened.name != name) {
      throw refusal(loaded.path, fmt::format("it holds the {} '{}', unlike what its path says",
                                             kind_name(opened.kind), opened.name));
    }
    loaded = opened;
    is_open = true;
  }
  return loaded;
}

std::vector<std::string> Registry::names(Kind kind) const {
  std::vector<std::string> found;
  for (const auto& [name, entry] : entries(kind)) {
    found.push_back(name);
  }
  return found;
}

std::vector<const LoadedPlugin*> Registry::load_all() const {
  std::vector<const LoadedPlugin*> all;
  for (const Kind kind : kinds) {
    for (const auto& [name, entry] : entries(kind)) {
      all.push_back(&load(kind, name));
    }
  }
  return all;
}

std::vector<DeclaredKey> Registry::declared_keys(const Settings& settings) const {
  std::vector<DeclaredKey> keys;
  collect_keys(*this, core_parameters(), settings, keys);
  return keys;
}

}  // namespace trellis
