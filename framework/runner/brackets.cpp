#include "runner/brackets.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <trellis/buffer.hpp>

#include "analysis/study.hpp"
#include "runner/wording.hpp"

namespace trellis::runner {
namespace {

const KeyColumn* find_column(const Manifest& manifest, std::string_view key) {
  const auto found = std::ranges::find(manifest.columns, key, &KeyColumn::key);
  return found == manifest.columns.end() ? nullptr : &*found;
}

/// Per cell, a text that is equal for the cells that may compete, but for their data and variant.
KeyColumn contests(const Manifest& manifest, const auto& metric_of) {
  const KeyColumn* inner_folds = find_column(manifest, "dataset.cv");
  const KeyColumn* outer_folds = find_column(manifest, analysis::outer_fold_key);
  ColumnBuilder column("", manifest.cells.size());
  for (std::size_t cell = 0; cell < manifest.cells.size(); ++cell) {
    const Metric& metric = metric_of(cell);
    std::string text = metric.name;
    if (inner_folds != nullptr && outer_folds != nullptr && !(*inner_folds)[cell].empty()) {
      text += '\0' + (*outer_folds)[cell];
    }
    for (const KeyColumn& key : manifest.columns) {
      if (key.role == Role::loss && metric.role == Metric::Role::loss) {
        text += '\0' + key[cell];
      }
    }
    column.codes[cell] = column.code_of(std::move(text));
  }
  return column;
}

std::int64_t shortened(std::int64_t ticks, std::size_t factor, std::size_t rung) {
  for (; rung > 0; --rung) {
    ticks /= static_cast<std::int64_t>(factor);
  }
  return ticks;
}

/// As many rungs as leave about the square root of the settings. More would judge on too little
/// training, and fewer would save too little.
std::size_t rung_count(std::size_t settings, std::int64_t ticks, std::size_t factor) {
  std::size_t rungs = settings > 1 ? 1 : 0;
  while (std::pow(factor, 2 * rungs + 1) <= static_cast<double>(settings)) {
    ++rungs;
  }
  while (rungs > 0 && shortened(ticks, factor, rungs) == 0) {
    --rungs;
  }
  return rungs;
}

}  // namespace

Brackets::Brackets(const Manifest& manifest)
    : manifest_(&manifest),
      factor_(std::stoull(manifest.attributes.at("halving"))),
      folds_(find_column(manifest, "dataset.folds")) {
  const std::size_t cells = manifest.cells.size();
  Partition brackets(cells);
  brackets.refine(contests(manifest, [&](std::size_t cell) -> const Metric& {
    return metric(cell * manifest.seeds.size());
  }));
  for (const KeyColumn& column : manifest.columns) {
    if (column.is_choice || column.role == Role::data) {
      brackets.refine(column);
    }
  }
  Partition settings = brackets;
  for (const KeyColumn& column : manifest.columns) {
    if (!is_replicate(column.role)) {
      settings.refine(column);
    }
  }
  settings_ = {settings, analysis::indices(cells)};
  brackets_.resize(brackets.size());
  for (std::size_t setting = 0; setting < settings.size(); ++setting) {
    brackets_[brackets.group_of(settings.firsts()[setting])].settings.push_back(setting);
  }
  for (Bracket& bracket : brackets_) {
    bracket.first_rung = rung_count(bracket.settings.size(), longest(bracket), factor_);
  }
}

std::size_t Brackets::first_rung() const {
  return std::ranges::max_element(brackets_, {}, &Bracket::first_rung)->first_rung;
}

std::int64_t Brackets::tick(std::size_t run, std::size_t rung) const {
  return std::max<std::int64_t>(shortened(manifest_->layout(run)->epochs.back(), factor_, rung), 1);
}

const Metric& Brackets::metric(std::size_t run) const {
  const RecordLayout& layout = *manifest_->layout(run);
  const bool has_folds = folds_ != nullptr && !(*folds_)[manifest_->cell_of(run)].empty();
  const bool validates = std::ranges::count(layout.metrics, Split::validation, &Metric::split) > 0;
  return *std::ranges::find(
      layout.metrics,
      analysis::ranking_metric(layout.metrics, layout.ranking, has_folds, validates),
      &Metric::name);
}

std::vector<std::size_t> Brackets::runs_left() const { return runs_at(0); }

std::vector<std::size_t> Brackets::runs_at(std::size_t rung) const {
  std::vector<std::size_t> runs;
  for (const Bracket& bracket : brackets_) {
    for (const std::size_t setting : bracket.settings) {
      if (rung <= bracket.first_rung) {
        std::ranges::copy(runs_of(setting), std::back_inserter(runs));
      }
    }
  }
  return runs;
}

void Brackets::prune(std::size_t rung, analysis::Scores scores) {
  for (Bracket& bracket : brackets_) {
    if (rung > bracket.first_rung) {
      continue;
    }
    scores.metric = metric(first_run_of(bracket.settings[0]));
    std::vector<std::pair<std::array<double, 3>, std::size_t>> order;
    order.reserve(bracket.settings.size());
    for (const std::size_t setting : bracket.settings) {
      order.emplace_back(scores.statistics(runs_of(setting)).sort_key, setting);
    }
    std::ranges::sort(order);
    bracket.settings.resize(divide_up(order.size(), factor_));
    std::ranges::transform(std::span(order).first(bracket.settings.size()),
                           bracket.settings.begin(), [](const auto& each) { return each.second; });
  }
}

std::string Brackets::describe() const {
  constexpr std::size_t most_lines = 10;
  std::map<std::string, std::size_t> alike;
  for (const Bracket& bracket : brackets_) {
    ++alike[describe(bracket)];
  }
  std::string text;
  std::size_t lines = 0;
  for (const auto& [line, count] : alike) {
    if (++lines > most_lines) {
      return text + "...\n";
    }
    text +=
        fmt::format("Halving{}: {}\n",
                    count > 1 ? fmt::format(" in each of {} groups of settings", count) : "", line);
  }
  return text;
}

std::string Brackets::describe(const Bracket& bracket) const {
  std::size_t settings = bracket.settings.size();
  const std::int64_t ticks = longest(bracket);
  if (bracket.first_rung == 0) {
    return settings == 1 ? "1 setting has no rival, so it trains to the end"
                         : "the runs are too short for a rung, so all train to the end";
  }
  const std::size_t run = first_run_of(bracket.settings[0]);
  std::string text = count_text(settings, "setting") + " train";
  for (std::size_t rung = bracket.first_rung; rung > 0; --rung) {
    settings = divide_up(settings, factor_);
    text += fmt::format(" for {}, the best {}",
                        count_text(shortened(ticks, factor_, rung),
                                   manifest_->layout(run)->unit == "steps" ? "step" : "epoch"),
                        settings);
  }
  const Metric& judge = metric(run);
  return fmt::format("{} to the end, by {}{}", text, judge.name,
                     judge.split == Split::test    ? " (the held-out fold stands in for validation)"
                     : judge.split == Split::train ? " (not by validation rows)"
                                                   : "");
}

std::vector<std::size_t> Brackets::runs_of(std::size_t setting) const {
  const std::size_t seeds = manifest_->seeds.size();
  std::vector<std::size_t> runs;
  for (const std::size_t cell : settings_[setting]) {
    for (std::size_t seed = 0; seed < seeds; ++seed) {
      runs.push_back(cell * seeds + seed);
    }
  }
  return runs;
}

std::size_t Brackets::first_run_of(std::size_t setting) const {
  return settings_[setting].front() * manifest_->seeds.size();
}

std::int64_t Brackets::longest(const Bracket& bracket) const {
  std::int64_t ticks = 0;
  for (const std::size_t setting : bracket.settings) {
    ticks = std::max(ticks, manifest_->layout(first_run_of(setting))->epochs.back());
  }
  return ticks;
}

}  // namespace trellis::runner
