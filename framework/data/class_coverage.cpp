#include "data/class_coverage.hpp"

#include <algorithm>
#include <cstdlib>
#include <optional>

#include <fmt/format.h>

namespace trellis {
namespace {

/// Moves units, which are rows or whole groups, between the splits.
class SplitExchange {
 public:
  SplitExchange(const Dataset& data, const StratifiedOrder& order, RowSplits& split_of)
      : data_(data),
        order_(order),
        split_of_(split_of),
        units_(order.borders.empty() ? order.rows.size() : order.borders.size() - 1),
        training_rows_(count_classes(data.schema)) {
    for (std::size_t unit = 0; unit < units_; ++unit) {
      enter(unit, 1);
    }
  }

  [[nodiscard]] std::size_t units_in(RowUse split) const {
    return split_units_[static_cast<std::size_t>(split)];
  }

  /// Moves to training each unit of `from` that has a class which training lacks. Returns a row of
  /// the last such class.
  std::optional<std::uint32_t> take_lacking(RowUse from, bool gives_back) {
    std::optional<std::uint32_t> taken;
    for (std::size_t unit = 0; unit < units_; ++unit) {
      const auto rows = rows_of(unit);
      const auto lacking = std::ranges::find_if(rows, [&](auto row) { return is_lacking(row); });
      if (split(unit) == from && lacking != rows.end()) {
        taken = *lacking;
        move(unit, RowUse::train);
        if (gives_back) {
          give_spare(from, rows.size());
        }
      }
    }
    return taken;
  }

  /// Moves to `to` the training unit that is nearest to `rows` in size, of those not needed there.
  void give_spare(RowUse to, std::size_t rows) {
    const auto gap = [&](std::size_t unit) {
      return std::abs(std::ssize(rows_of(unit)) - static_cast<std::ptrdiff_t>(rows));
    };
    std::optional<std::size_t> nearest;
    for (std::size_t unit = 0; unit < units_ && (!nearest || gap(*nearest) != 0); ++unit) {
      if (split(unit) == RowUse::train && (!nearest || gap(unit) < gap(*nearest)) &&
          is_spare(unit)) {
        nearest = unit;
      }
    }
    if (nearest) {
      move(*nearest, to);
    }
  }

  /// `from` must have a unit.
  void give_first(RowUse from, RowUse to) {
    std::size_t unit = 0;
    while (split(unit) != from) {
      ++unit;
    }
    move(unit, to);
  }

 private:
  [[nodiscard]] std::span<const std::uint32_t> rows_of(std::size_t unit) const {
    const auto& borders = order_.borders;
    return borders.empty()
               ? std::span(order_.rows).subspan(unit, 1)
               : std::span(order_.rows).subspan(borders[unit], borders[unit + 1] - borders[unit]);
  }
  [[nodiscard]] RowUse split(std::size_t unit) const { return split_of_[rows_of(unit)[0]]; }
  [[nodiscard]] bool is_lacking(std::uint32_t row) const {
    return training_rows_[class_of(data_, row)] == 0;
  }

  /// Adds the unit to the counts, or with a `sign` of -1 takes it off them.
  void enter(std::size_t unit, std::ptrdiff_t sign) {
    split_units_[static_cast<std::size_t>(split(unit))] += sign;
    if (split(unit) == RowUse::train) {
      for (const std::uint32_t row : rows_of(unit)) {
        training_rows_[class_of(data_, row)] += sign;
      }
    }
  }

  bool is_spare(std::size_t unit) {
    enter(unit, -1);
    const bool is_needed =
        std::ranges::any_of(rows_of(unit), [&](auto row) { return is_lacking(row); });
    enter(unit, 1);
    return !is_needed;
  }

  void move(std::size_t unit, RowUse to) {
    enter(unit, -1);
    for (const std::uint32_t row : rows_of(unit)) {
      split_of_[row] = to;
    }
    enter(unit, 1);
  }

  const Dataset& data_;
  const StratifiedOrder& order_;
  RowSplits& split_of_;
  std::size_t units_;
  /// Per class.
  std::vector<std::ptrdiff_t> training_rows_;
  std::array<std::ptrdiff_t, 3> split_units_{};
};

}  // namespace

bool trains_on_every_class(const Dataset& data, const RowSplits& split_of) {
  std::vector<bool> is_seen(count_classes(data.schema));
  std::size_t unseen = is_seen.size();
  for (std::size_t row = 0; row < split_of.size() && unseen > 0; ++row) {
    if (split_of[row] == RowUse::train && !is_seen[class_of(data, row)]) {
      is_seen[class_of(data, row)] = true;
      --unseen;
    }
  }
  return unseen == 0;
}

void train_on_every_class(const Dataset& data, const StratifiedOrder& order, bool is_fold,
                          RowSplits& split_of) {
  if (trains_on_every_class(data, split_of)) {
    return;
  }
  SplitExchange exchange(data, order, split_of);
  const bool validates = exchange.units_in(RowUse::validation) > 0;
  const bool tests = exchange.units_in(RowUse::test) > 0;
  exchange.take_lacking(RowUse::validation, true);
  const auto taken = exchange.take_lacking(RowUse::test, !is_fold);
  if (is_fold && taken && exchange.units_in(RowUse::test) == 0) {
    throw InputError("dataset.folds",
                     fmt::format("one fold holds every row of class {}, and keeping them for "
                                 "training leaves it none to test on; use fewer folds",
                                 shown(class_name(data.schema, class_of(data, *taken)))));
  }

  // Whatever the seed, the same splits must have rows: validation first, as it chooses.
  if (validates && exchange.units_in(RowUse::validation) == 0) {
    exchange.give_spare(RowUse::validation, 1);
  }
  if (validates && !is_fold && exchange.units_in(RowUse::validation) == 0 &&
      exchange.units_in(RowUse::test) > 0) {
    exchange.give_first(RowUse::test, RowUse::validation);
  }
  if (tests && exchange.units_in(RowUse::test) == 0) {
    exchange.give_spare(RowUse::test, 1);
  }
  if (tests && exchange.units_in(RowUse::test) == 0 && exchange.units_in(RowUse::validation) > 1) {
    exchange.give_first(RowUse::validation, RowUse::test);
  }
}

void limit_training_rows(const Dataset& data, std::vector<std::uint32_t> preferred,
                         std::size_t count, RowSplits& split_of) {
  std::erase_if(preferred, [&](std::uint32_t row) { return split_of[row] != RowUse::train; });
  std::vector<bool> is_seen(count_classes(data.schema));
  std::vector<std::uint32_t> others;
  for (const std::uint32_t row : preferred) {
    if (is_seen[class_of(data, row)]) {
      others.push_back(row);
    }
    is_seen[class_of(data, row)] = true;
  }
  const std::size_t classes = preferred.size() - others.size();
  if (count > preferred.size() || count < classes) {
    throw InputError("dataset.train_size",
                     count < classes
                         ? fmt::format("each of the {} classes needs a training row", classes)
                         : "the split leaves only " + counted(preferred.size(), "training row"));
  }
  for (const std::uint32_t row : std::span(others).subspan(count - classes)) {
    split_of[row] = RowUse::unused;
  }
}

}  // namespace trellis
