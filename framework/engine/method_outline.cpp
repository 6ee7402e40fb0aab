#include "engine/method_outline.hpp"

#include "engine/fields.hpp"
#include "engine/method.hpp"
#include "records/encoding.hpp"

namespace trellis {
namespace {

/// A watched metric decides where a run ends, so all that it depends on enters the id.
std::string watch_field_of(const Method& method) {
  std::string field;
  if (const std::string& name = method.watched_name; !name.empty() && name != default_watch) {
    const InstrumentCall* call = method.instruments.source_of(name);
    append_field(field, "train.watch", name);
    field += call == nullptr ? "" : method.instruments.meaning_of(*call);
  }
  return field;
}

std::uint64_t layers_hash_of(const ModelPlan& model) {
  Encoder out;
  for (const LayerSummary& layer : model.summary) {
    out(layer.depth, layer.call, layer.shape, layer.weights);
  }
  return model.summary.empty() ? 0 : hash_of(out.bytes).low;
}

}  // namespace

Footprint footprint_of(const Method& method) {
  return {.lanes = std::min(method.model.lanes, method.optimizer.lanes),
          .vector_lanes = method.vector_lanes,
          .least_fill = method.model.least_fill,
          .ends_early = method.ends_early(),
          .run_bytes = method.run_bytes,
          .data_bytes = method.data_bytes,
          .shareable_bytes = method.shareable_bytes};
}

MethodOutline outline_of(std::size_t cell, Method method, bool keeps) {
  ModelPlan& model = method.model;
  MethodOutline outline{.cell = cell,
                        .whole = keeps ? std::make_shared<const Method>(method) : nullptr,
                        .footprint = footprint_of(method),
                        .counts_steps = method.counts_steps,
                        .takes_tokens = model.takes_tokens,
                        .watch_field = watch_field_of(method),
                        .tensors_hash = hash_of(encode(model.tensors, model.state_tensors)).low,
                        .layers_hash = layers_hash_of(model)};
  outline.tensors = std::move(model.tensors);
  outline.state_tensors = std::move(model.state_tensors);
  return outline;
}

}  // namespace trellis
