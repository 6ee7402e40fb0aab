#include "exporter/description.hpp"

#include <ostream>

#include <nlohmann/json.hpp>

#include <trellis/history.hpp>

#include "exporter/output_function.hpp"

namespace trellis::exporter {
namespace {

using Json = nlohmann::ordered_json;

std::string text_of(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json argument_of(const Settings& settings, const Parameter& parameter) {
  const std::string& name = parameter.name;
  const std::optional<double> number = parse_number(settings.text(name));
  switch (parameter.type) {
    case Parameter::Type::real:
      return number ? Json(*number) : Json(settings.text(name));
    case Parameter::Type::integer:
      return number ? Json(settings.integer(name)) : Json(settings.text(name));
    case Parameter::Type::flag:
      return settings.flag(name);
    case Parameter::Type::numbers:
      return settings.numbers(name);
    case Parameter::Type::names:
      return settings.items(name);
    default:
      return settings.text(name);
  }
}

/// Those that are set or have a default.
Json arguments_of(const TrainedNetwork& network, const NetworkLayer& layer) {
  Json arguments = Json::object();
  if (const Plugin* plugin = network.plugin_of(layer)) {
    const Settings settings = network.problem.settings.under(layer.scope);
    for (const Parameter& parameter : combine(plugin->parameters, layer_arguments())) {
      if (parameter.type != Parameter::Type::calls && settings.has(parameter.name)) {
        arguments[parameter.name] = argument_of(settings, parameter);
      }
    }
  }
  return arguments;
}

/// The model's own entry, which comes first, holds the tensors that belong to no layer.
Json layers_of(const TrainedNetwork& network) {
  Json layers = Json::array();
  for (const NetworkLayer& layer : network.layers) {
    const Kind kind = network.kind_of(layer);
    layers.push_back(
        {{"kind", kind_name(kind)},
         {"name", layer.name},
         {"position", layer.position},
         {"depth", layer.depth},
         {"arguments", kind == Kind::model ? Json::object() : arguments_of(network, layer)},
         {"shape", layer.shape},
         {"weights", Json::object()},
         {"state", Json::object()}});
  }
  const auto add = [&](const char* group, const DeclaredTensor& tensor,
                       std::span<const double> values) {
    const NetworkLayer& layer = network.layers[tensor.layer];
    const std::string name =
        tensor.name.substr(fmt::formatted_size("{}.{}.", layer.position, layer.name));
    layers[tensor.layer][group][name] = {{"shape", tensor.shape}, {"values", values}};
  };
  for (const DeclaredTensor& tensor : network.weights) {
    add("weights", tensor, network.weights_of(tensor));
  }
  for (const DeclaredTensor& tensor : network.state) {
    add("state", tensor, network.state_of(tensor));
  }
  return layers;
}

}  // namespace

Words encoded_names(std::span<const Column> columns) {
  Words names;
  for (const Column& column : columns) {
    if (column.categories.empty()) {
      names.push_back(column.name);
    }
    for (const std::string& category : column.categories) {
      names.push_back(column.name + '.' + category);
    }
  }
  return names;
}

Shape input_shape(const StoredNetwork& network) {
  const auto size = static_cast<std::int64_t>(network.schema.inputs);
  const auto history = static_cast<std::int64_t>(history_of(network.schema, network.settings));
  return history > 0 ? Shape{history, size / history} : Shape{size};
}

Shape output_shape(const Schema& schema) {
  const auto each = static_cast<std::int64_t>(schema.outputs_per_position());
  return schema.positions == 1 ? Shape{each}
                               : Shape{static_cast<std::int64_t>(schema.positions), each};
}

std::string json_text(const Words& list) { return text_of(list); }
std::string json_text(const std::map<std::string, std::string>& object) { return text_of(object); }

void write_description(const Ensemble& runs, std::ostream& file) {
  constexpr std::array form_names{"identity", "sigmoid", "softmax", "other"};
  const StoredNetwork& first = runs.front().network;
  Json all{
      {"inputs", encoded_names(first.schema.features)},
      {"outputs", encoded_names(first.schema.targets)},
      {"input_shape", input_shape(first)},
      {"output_shape", output_shape(first.schema)},
      {"precision", first.settings.is("experiment.precision", "float32") ? "float32" : "float64"}};
  for (const StoredRun& run : runs) {
    const TrainedNetwork network(run);
    const auto form = static_cast<std::size_t>(OutputFunction(network).form);
    all["runs"].push_back({{"id", run.id},
                           {"input_fill", run.data.input_fill},
                           {"input_offset", run.data.input_scaling.offset},
                           {"input_scale", run.data.input_scaling.scale},
                           {"layers", layers_of(network)},
                           {"loss", run.network.settings.text("train.loss")},
                           {"output_function", form_names[form]},
                           {"target_offset", run.data.target_scaling.offset},
                           {"target_scale", run.data.target_scaling.scale}});
  }
  file << text_of(all) << '\n';
}

}  // namespace trellis::exporter
