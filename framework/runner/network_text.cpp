#include "runner/network_text.hpp"

#include <algorithm>
#include <unordered_set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/method.hpp"
#include "runner/wording.hpp"

namespace trellis::runner {
namespace {

/// The first few different texts of the cells' `part`, and how many more `noun`s there are.
std::string first_descriptions(const Plan& plan, std::string_view noun, auto part, auto text_of) {
  constexpr std::size_t most_shown = 4;
  std::unordered_set<const void*> parts{nullptr};
  std::unordered_set<std::size_t> hashes;
  std::string shown;
  for (const CellPlan& cell : plan.cells()) {
    if (!parts.insert((cell.*part).get()).second) {
      continue;
    }
    const std::string text = text_of(*(cell.*part));
    if (!text.empty() && hashes.insert(std::hash<std::string>()(text)).second &&
        hashes.size() <= most_shown) {
      shown += text;
    }
  }
  if (hashes.size() > most_shown) {
    shown += fmt::format("and {}\n", count_text(hashes.size() - most_shown, noun));
  }
  return shown;
}

std::string layer_table(const Method& method) {
  const std::vector<LayerSummary>& layers = method.model.summary;
  if (layers.empty()) {
    return "";
  }
  std::vector<std::array<std::string, 4>> rows{{"", "layer", "shape", "weights"}};
  for (const LayerSummary& layer : layers) {
    rows.push_back({std::to_string(layer.position), std::string(2 * layer.depth, ' ') + layer.call,
                    layer.shape.empty() ? "" : fmt::format("[{}]", fmt::join(layer.shape, ", ")),
                    std::to_string(layer.weights)});
  }
  std::array<std::size_t, 4> widths{};
  for (const auto& row : rows) {
    std::ranges::transform(row, widths, widths.begin(), [](const auto& cell, std::size_t width) {
      return std::max(cell.size(), width);
    });
  }
  std::string text = fmt::format("A network of {}:\n", count_text(method.model.weights, "weight"));
  for (const auto& row : rows) {
    text += fmt::format("  {:>{}}  {:<{}}  {:<{}}  {:>{}}\n", row[0], widths[0], row[1], widths[1],
                        row[2], widths[2], row[3], widths[3]);
  }
  return text;
}

std::string start_line(const Start& start) {
  const Words& fresh = start.fresh_tensors();
  return fmt::format("Taking {} from {}; {}\n", count_text(start.taken_tensors(), "tensor"),
                     start.origin(),
                     fresh.empty() ? "none starts fresh"
                                   : fmt::format("starting fresh: {}", fmt::join(fresh, ", ")));
}

}  // namespace

std::string describe_networks(const Plan& plan) {
  return first_descriptions(plan, "more network", &CellPlan::method, layer_table);
}

std::string describe_starts(const Plan& plan) {
  return first_descriptions(plan, "more start", &CellPlan::start, start_line);
}

}  // namespace trellis::runner
