#include "grid/grid.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "grid/cell_table.hpp"

namespace trellis {
namespace {

constexpr std::size_t largest_file = std::size_t{16} << 20U;

/// Blames the longest axis.
InputError too_many_runs(const grid::Sweep& sweep, const grid::Branch& branch, double runs,
                         std::size_t most_runs) {
  const grid::KeyAxis* longest = sweep.seed_axis();
  for (const auto& [name, dimension] : branch.dimensions) {
    if (dimension.axis != nullptr &&
        (longest == nullptr || dimension.size > longest->values.size())) {
      longest = dimension.axis;
    }
  }
  const std::string message = fmt::format(
      "the grid has at least {} runs before `exclude`, and the limit is {}; shorten an axis, or "
      "use `samples`",
      number_text(runs), most_runs);
  return longest == nullptr ? sweep.origins().error(message)
                            : sweep.origins().error(*longest->entry, message);
}

std::string listed(const std::vector<std::string_view>& values) {
  constexpr std::size_t most_shown = 8;
  if (values.size() <= most_shown) {
    return abridged(fmt::format("{}", fmt::join(values, ", ")));
  }
  return fmt::format("{}, {}, ..., {} ({} values)", abridged(values[0]), abridged(values[1]),
                     abridged(values.back()), values.size());
}

}  // namespace

Experiment read_experiment(const std::filesystem::path& file, std::vector<std::string> overrides) {
  std::ifstream stream(file, std::ios::binary);
  std::string text;
  for (std::string block(std::size_t{1} << 16U, 0); stream && text.size() <= largest_file;) {
    stream.read(block.data(), static_cast<std::streamsize>(block.size()));
    text.append(block, 0, static_cast<std::size_t>(stream.gcount()));
  }
  if (text.size() > largest_file) {
    throw InputError(fmt::format("{}: an experiment file holds at most {} MB", file.string(),
                                 largest_file >> 20U));
  }
  if (!stream.eof()) {
    throw InputError(fmt::format("cannot read {}: {}", file.string(), std::strerror(errno)));
  }
  return {std::move(text), file, std::move(overrides), std::filesystem::current_path(), {}};
}

Grid expand(const Experiment& experiment, const Registry& registry, const DataCache& data,
            std::size_t most_runs, std::size_t threads) {
  Grid grid;
  grid.origins = std::make_shared<const Origins>(experiment);
  grid::Sweep sweep(experiment, *grid.origins, registry, threads);
  grid::Branches branches(sweep, data);
  grid::KeyCheck keys(sweep, branches);

  // Everything is counted before anything is made.
  double cells = 0;
  branches.for_each([&](const grid::Branch& branch) {
    keys.note(branch);
    cells += branch.cells();
    const double runs =
        std::max(cells, branch.cells() * branch.datasets) * static_cast<double>(sweep.seed_count());
    if (runs > static_cast<double>(most_runs)) {
      throw too_many_runs(sweep, branch, runs, most_runs);
    }
  });
  grid.seeds = sweep.seeds();

  grid::CellTable table(sweep, keys, static_cast<std::size_t>(cells));
  branches.for_each([&](const grid::Branch& branch) { table.add(branch); });
  keys.check_keys(true);
  keys.check_exclude();
  std::move(table).finish(grid);
  return grid;
}

Settings Grid::settings(std::size_t cell, std::weak_ptr<Settings::ReadLog> log) const {
  Settings::Values values;
  for (const KeyColumn& column : columns) {
    if (!column[cell].empty()) {
      values.emplace_hint(values.end(), column.key, column[cell]);
    }
  }
  return Settings(std::move(values), std::move(log));
}

std::string Grid::describe() const {
  std::vector<std::pair<std::string_view, std::string>> axes;
  std::size_t width = 0;
  for (const KeyColumn& column : columns) {
    std::vector<std::string_view> values(column.values.begin(), column.values.end());
    std::erase(values, "");
    // Defaults that differ from plugin to plugin make no axis.
    const bool is_chosen =
        origins->is_written(column.key) || column.is_choice || is_of_data(column.role);
    if (values.size() > 1 && is_chosen) {
      axes.emplace_back(column.key, listed(values));
      width = std::max(width, column.key.size());
    }
  }
  std::string text;
  for (const auto& [key, values] : axes) {
    text += fmt::format("{:{}}  {}\n", key, width, values);
  }
  // `seeds = 10` is easily taken for ten seeds.
  const bool is_mistakable = seeds.size() == 1 && seeds[0] > 1;
  return text +
         fmt::format(
             "{} x {}{} = {}\n", counted(cells, "cell"), counted(seeds.size(), "seed"),
             is_mistakable ? fmt::format(" (number {0}; 1..{0} is {0} seeds)", seeds[0]) : "",
             counted(runs(), "run"));
}

InputError Grid::locate(std::size_t cell, const InputError& error) const {
  const Settings values = settings(cell);
  std::vector<std::string> variants;
  for (const std::string_view section : varied_sections) {
    if (const std::string key = fmt::format("{}.label", section); values.has(key)) {
      variants.push_back(fmt::format("{}.{}", section, values.text(key)));
    }
  }
  return origins->locate(error, variants, values);
}

}  // namespace trellis
