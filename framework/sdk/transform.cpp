#include <algorithm>

#include <trellis/calls.hpp>
#include <trellis/interface/transform.hpp>

namespace trellis {
namespace {

/// By the name, and by how many of that name come before it, so that adding another transform
/// changes none of its draws. It is the 64-bit FNV-1a hash.
std::uint64_t draws_of(std::span<const Call> calls, const Call& call) {
  const auto earlier = std::ranges::count(calls.first(call.position), call.name, &Call::name);
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char letter : call.name + ' ' + std::to_string(earlier)) {
    hash = (hash ^ letter) * 0x100000001b3;
  }
  return hash;
}

}  // namespace

const Parameter& transforms_parameter() {
  static const Parameter declared =
      Calls{"transforms",
            {Kind::transform},
            "none",
            "Transforms that wrap a gradient rule's step, as in `sam(0.05) ema(0.99)`; a solver "
            "takes none"}
          .in_id_if_changed();
  return declared;
}

TransformPlan::TransformPlan(const Problem& problem, const ModelPlan& model, const RuleTraits& rule,
                             std::span<const ParameterGroup> groups)
    : state_end(groups.back().state_offset + groups.back().state_size) {
  // Not as a read, which would make a grid check each real argument on its own.
  const auto& values = problem.settings.values();
  if (const auto written = values.find(problem.settings.key("transforms"));
      written == values.end() || written->second == "none" || rule.declares("transforms")) {
    return;
  }
  const CallList list = read_calls(problem.settings, transforms_parameter(), *problem.catalog);
  for (const Call& call : list.calls) {
    const auto& plugin = static_cast<const TransformPlugin&>(*call.plugin);
    const std::string scope = "transforms." + std::to_string(call.position);
    const Settings own = list.settings.under(scope);
    plugin.check(own);
    if (plugin.acts_in(Stage::probe) && count(Stage::gradient) > 0) {
      throw list.settings.error(scope,
                                "its second gradient would replace what earlier transforms made of "
                                "the first; write it before them");
    }
    if (plugin.measured) {
      if (trained_offset) {
        throw list.settings.error(
            scope, "only one transform can choose the measured weights, and an earlier one does");
      }
      trained_offset = padded(state_end);
      state_end = *trained_offset + padded(model.weights);
    }
    ParameterGroup all =
        parameter_group(own, model, {.count = model.weights}, plugin.traits, padded(state_end));
    state_end = all.state_offset + all.state_size;
    transforms.push_back({&plugin, scope, own, draws_of(list.calls, call), std::move(all)});
  }
}

std::size_t TransformPlan::count(Stage stage) const {
  return std::ranges::count_if(transforms,
                               [&](const auto& each) { return each.plugin->acts_in(stage); });
}

}  // namespace trellis
