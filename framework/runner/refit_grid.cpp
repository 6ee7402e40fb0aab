#include "runner/refit_grid.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/partition.hpp"

namespace trellis::runner {
namespace {

template <class Number>
std::vector<Number> whole_numbers(const std::string& text) {
  std::vector<Number> numbers;
  for (const std::string& item : split_items(text)) {
    numbers.push_back(static_cast<Number>(parse_number(item).value_or(-1)));
  }
  return numbers;
}

/// The empty text takes the key away. A new key is numeric unless it is the data's.
void set_value(Grid& grid, const std::string& key, std::size_t cell, const std::string& value,
               Role role = Role::tunable) {
  auto column = std::ranges::lower_bound(grid.columns, key, {}, &KeyColumn::key);
  if (column == grid.columns.end() || column->key != key) {
    column = grid.columns.insert(
        column, {key, role != Role::data, {""}, std::vector<std::uint32_t>(grid.cells), role});
  }
  const std::size_t code = std::ranges::find(column->values, value) - column->values.begin();
  column->values.resize(std::max(column->values.size(), code + 1), value);
  column->codes[cell] = code;
}

void keep_cells(Grid& grid, std::span<const std::size_t> cells) {
  for (KeyColumn& column : grid.columns) {
    keep_rows(column, cells);
  }
  std::erase_if(grid.columns, [](const KeyColumn& column) { return column.values == Words{""}; });
  if (!grid.call_hashes.empty()) {
    std::ranges::transform(cells, grid.call_hashes.begin(),
                           [&](std::size_t cell) { return grid.call_hashes[cell]; });
    grid.call_hashes.resize(cells.size());
  }
  grid.cells = cells.size();
}

/// The run ends sooner, but its schedules keep the course that they had when it was chosen.
void shorten(Grid& grid, std::size_t cell, std::int64_t length, const Registry& registry) {
  const Settings settings = grid.settings(cell);
  const std::string length_key = settings.has("train.steps") ? "train.steps" : "train.epochs";
  set_value(grid, length_key, cell, std::to_string(length));
  for (const DeclaredKey& declared : registry.declared_keys(settings)) {
    const std::string planned = declared.key + ".planned_length";
    if (declared.chosen != nullptr && declared.chosen->kind == Kind::schedule &&
        !settings.has(planned) &&
        std::ranges::count(declared.chosen->plugin->parameters, "planned_length",
                           &Parameter::name) > 0) {
      set_value(grid, planned, cell, settings.text(length_key));
    }
  }
}

}  // namespace

std::optional<Refit> Refit::of(const Attributes& attributes) {
  if (!attributes.contains("refit_cells") || !attributes.contains("refit_lengths")) {
    return std::nullopt;
  }
  return Refit{whole_numbers<std::size_t>(attributes.at("refit_cells")),
               whole_numbers<std::int64_t>(attributes.at("refit_lengths"))};
}

void Refit::describe(Attributes& attributes) const {
  attributes["refit_cells"] = fmt::format("{}", fmt::join(cells, " "));
  attributes["refit_lengths"] = fmt::format("{}", fmt::join(lengths, " "));
}

Grid refitted(Grid grid, const std::optional<Refit>& refit, const Registry& registry) {
  if (!refit) {
    return grid;
  }
  const auto& [cells, lengths] = *refit;
  if (cells.empty() || cells.size() != lengths.size() || cells.back() >= grid.cells ||
      std::ranges::adjacent_find(cells, std::greater_equal{}) != cells.end()) {
    throw InputError("it no longer has the setting that was chosen: its data has changed");
  }
  keep_cells(grid, cells);
  for (std::size_t cell = 0; cell < grid.cells; ++cell) {
    if (lengths[cell] >= 0) {
      shorten(grid, cell, lengths[cell], registry);
    }
    set_value(grid, "dataset.refit", cell, "true", Role::data);
    set_value(grid, "dataset.cv_fold", cell, "");
    set_value(grid, "train.patience", cell, "");
    // What was watched is still measured, and so has a test figure.
    const Settings settings = grid.settings(cell);
    constexpr std::string_view split = "validation_";
    if (settings.has("train.watch") && settings.text("train.watch").starts_with(split)) {
      set_value(grid, "train.watch", cell,
                "train_" + settings.text("train.watch").substr(split.size()));
    }
  }
  keep_cells(grid, analysis::indices(grid.cells));  // forgets the values that are no longer used
  return grid;
}

}  // namespace trellis::runner
