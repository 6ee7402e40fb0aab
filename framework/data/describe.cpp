#include "data/describe.hpp"

#include <fmt/format.h>

namespace trellis {
namespace {

std::string describe_samples(const Dataset& data, const SplitRule& rule) {
  const Schema& schema = data.schema;
  std::string text = fmt::format("{}, {}", counted(data.rows.count, "row"),
                                 counted(schema.features.size(), "feature"));
  if (rule.history > 0) {
    text += fmt::format(" (inputs [{}, {}], forecasting {} ahead)", rule.history,
                        schema.inputs / rule.history, counted(rule.horizon, "row"));
  } else if (schema.inputs != schema.features.size()) {
    text += fmt::format(" ({})", counted(schema.inputs, "input"));
  }
  if (data.targets_are_inputs) {
    return text + ", target = inputs";
  }
  text += schema.targets.size() == 1 ? fmt::format(", target '{}'", schema.targets[0].name)
                                     : fmt::format(", {} targets", schema.targets.size());
  if (schema.task == Task::classification) {
    return text + fmt::format(", classification ({} classes{})", schema.outputs_per_position(),
                              schema.positions > 1 ? " at every position" : "");
  }
  return text + (schema.two_values.empty() ? ", regression" : ", two-valued");
}

}  // namespace

std::string describe_data(const Dataset& data, const SplitSizes& sizes, const SplitRule& rule) {
  std::string text;
  if (data.schema.task < Task::custom) {
    text = describe_samples(data, rule) + "; ";
    if (!data.windows.empty()) {
      text += counted(data.windows.size(), "window") + " of ";
    } else if (rule.folds > 0) {
      text += fmt::format("{} {}folds of ", rule.folds, rule.cv > 0 ? "outer " : "");
    }
    if (rule.cv > 0 && !rule.refits) {
      text += fmt::format("{} validation folds of ", rule.cv);
    }
    text += fmt::format("{} train, {} validation, {} test", sizes[Split::train],
                        sizes[Split::validation], sizes[Split::test]);
    text += data.overlapping_rows ? ", in the file's order" : "";
    if (rule.is_in_time_order) {
      const bool grows = rule.folds > 0 || (rule.cv > 0 && !rule.refits);
      text += grows ? ", in time order (later folds train on more)" : ", in time order";
    }
    text += data.schema.is_streamed ? "; training takes fresh samples at every step" : "";
    if (rule.lone_classes > 0 && rule.shuffles(data)) {
      text += fmt::format("; {} never held out, because a class has no others",
                          counted(rule.lone_classes, "row"));
    }
  }
  for (const std::string& note : data.notes) {
    text += (text.empty() ? "" : "; ") + note;
  }
  return text;
}

}  // namespace trellis
