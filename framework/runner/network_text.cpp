#include "runner/network_text.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/method.hpp"
#include "runner/wording.hpp"

namespace trellis::runner {
namespace {

/// The texts of the first few cells that differ in `hash_of`, and how many more `noun`s there are.
/// A cell without a text has the hash 0.
std::string first_descriptions(const Plan& plan, std::string_view noun, auto hash_of,
                               auto text_of) {
  constexpr std::size_t most_shown = 4;
  std::unordered_set<std::size_t> hashes;
  std::string shown;
  for (std::size_t cell = 0; cell < plan.cells().size(); ++cell) {
    const std::size_t hash = hash_of(plan.cells()[cell]);
    if (hash != 0 && hashes.insert(hash).second && hashes.size() <= most_shown) {
      shown += text_of(cell);
    }
  }
  if (hashes.size() > most_shown) {
    shown += fmt::format("and {}\n", count_text(hashes.size() - most_shown, noun));
  }
  return shown;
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
  return first_descriptions(
      plan, "more network", [](const CellPlan& cell) { return cell.outline->layers_hash; },
      [&](std::size_t cell) { return layer_table(*plan.method(cell)); });
}

std::string describe_starts(const Plan& plan) {
  std::unordered_map<const Start*, std::size_t> hashes{{nullptr, 0}};
  const auto hash_of = [&](const CellPlan& cell) {
    const auto [known, is_new] = hashes.try_emplace(cell.start.get());
    return is_new ? known->second = std::hash<std::string>()(start_line(*cell.start))
                  : known->second;
  };
  return first_descriptions(plan, "more start", hash_of, [&](std::size_t cell) {
    return start_line(*plan.cells()[cell].start);
  });
}

}  // namespace trellis::runner
