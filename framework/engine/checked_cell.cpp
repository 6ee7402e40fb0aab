#include "engine/checked_cell.hpp"

#include <trellis/objective.hpp>

#include "engine/fields.hpp"
#include "engine/recording.hpp"
#include "records/encoding.hpp"
#include "sdk/call_parser.hpp"

namespace trellis {
namespace {

std::uint64_t pack_shape(const Settings& settings, const Problem& problem, const Method& method,
                         const PluginChoice& choices, const std::string& content_hash,
                         const Grid& grid, std::size_t cell) {
  const CallHashes calls = grid.call_hashes.empty() ? CallHashes{} : grid.call_hashes[cell];
  std::string shape = encode(content_hash, method.sizes.rows, calls.shape);
  for (const auto& [key, parameter, chosen, called] : choices.keys) {
    if (parameter->role == Role::recording) {
      continue;
    }
    if (parameter->type == Parameter::Type::calls) {
      if (calls.may_round_away) {
        check_rounding(parse_calls(settings, key, *parameter, *problem.catalog), key,
                       settings.text("experiment.precision"));
      }
    } else if (!is_of_data(grid.column(key).role)) {
      const bool is_per_lane = key == problem.length_key() || key == "train.patience" ||
                               (parameter->type == Parameter::Type::real &&
                                (parameter->is_numeric() || parse_number(settings.text(key))));
      append_field(shape, key, is_per_lane ? std::string_view() : settings.text(key));
    }
  }
  for (const WeightGroup& group : method.model.groups) {
    append_field(shape, group.scope, std::to_string(group.count));
  }
  append_field(shape, "shaped", shapes_loss(problem) ? "yes" : "");
  return shape_with(hash_of(shape).low, method.instruments);
}

std::size_t vector_lanes_of(const Method& method, const PluginChoice& choices,
                            const Registry& registry) {
  std::size_t bytes = choices.vector_bytes;
  method.instruments.for_each_call([&](const InstrumentCall& call) {
    bytes = std::max(bytes, registry.load(call.kind, call.name).vector_bytes);
  });
  return bytes / method.real_bytes;
}

}  // namespace

Problem first_problem(const Settings& settings, const DatasetFacts& dataset, const Plan& plan) {
  return problem_of(settings, dataset.schema, plan.data().sizes(settings, plan.grid().seeds[0]),
                    plan.registry());
}

CheckedCell check_cell(std::size_t cell, const Settings& settings, const PluginChoice& choices,
                       const Plan& plan) try {
  CellPlan own{.code = choices.code, .dataset = plan.data().facts(settings)};
  const Problem problem = first_problem(settings, *own.dataset, plan);
  Method method(problem, own.dataset->rarer_class);
  method.vector_lanes = vector_lanes_of(method, choices, plan.registry());
  constexpr double overhead = 3000;
  const double tick_cost = method.counts_steps ? method.step_cost() : method.optimizer.epoch_cost;
  own.cost = overhead + method.model.pass_cost + method.optimizer.epochs * tick_cost;
  own.weights = method.model.weights;
  own.shape =
      pack_shape(settings, problem, method, choices, own.dataset->content_hash, plan.grid(), cell);
  RecordLayout layout =
      layout_of(method, recorded_ticks(settings, method.optimizer.epochs), plan.registry());
  return {std::move(own), std::move(method), std::move(layout)};
} catch (InputError& error) {
  for (const auto& [key, parameter, chosen, called] : choices.keys) {
    if (!called.empty()) {
      error = with_call_named(error, key, parse_calls(settings, key, *parameter, plan.registry()));
    }
  }
  throw;
}

std::uint64_t shape_with(std::uint64_t shape, const Instruments& instruments) {
  return hash_of(encode(shape, instruments.signature())).low;
}

}  // namespace trellis
