#include "runner/network_text.hpp"

#include <algorithm>
#include <unordered_set>

#include <boost/container_hash/hash.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/method.hpp"
#include "runner/wording.hpp"

namespace trellis::runner {
namespace {

/// The texts of the first few different `part`s of the cells, and how many more `noun`s there are.
/// `hash_of` tells parts apart, and is 0 for one that has no text.
std::string first_descriptions(const Plan& plan, std::string_view noun, auto part, auto hash_of,
                               auto text_of) {
  constexpr std::size_t most_shown = 4;
  std::unordered_set<const void*> parts{nullptr};
  std::unordered_set<std::size_t> hashes;
  std::string shown;
  for (const CellPlan& cell : plan.cells()) {
    if (!parts.insert((cell.*part).get()).second) {
      continue;
    }
    const std::size_t hash = hash_of(*(cell.*part));
    if (hash != 0 && hashes.insert(hash).second && hashes.size() <= most_shown) {
      shown += text_of(*(cell.*part));
    }
  }
  if (hashes.size() > most_shown) {
    shown += fmt::format("and {}\n", count_text(hashes.size() - most_shown, noun));
  }
  return shown;
}

std::size_t layers_hash(const Method& method) {
  std::size_t hash = 0;
  for (const LayerSummary& layer : method.model.summary) {
    boost::hash_combine(hash, std::tie(layer.depth, layer.call, layer.shape, layer.weights));
  }
  return hash;
}

std::string layer_table(const Method& method) {
  const std::vector<LayerSummary>& layers = method.model.summary;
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
  return first_descriptions(plan, "more network", &CellPlan::method, layers_hash, layer_table);
}

std::string describe_starts(const Plan& plan) {
  const auto hash_of = [](const Start& start) {
    return std::hash<std::string>()(start_line(start));
  };
  return first_descriptions(plan, "more start", &CellPlan::start, hash_of, start_line);
}

}  // namespace trellis::runner
