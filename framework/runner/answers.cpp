#include "runner/answers.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "analysis/statistics.hpp"

namespace trellis::runner {

using namespace analysis;

Answers::Answers(const Schema& schema, std::size_t rows, bool has_spread)
    : schema_(&schema),
      counts_(rows),
      means_(rows * schema.outputs),
      spreads_(has_spread ? means_.size() : 0) {}

void Answers::add(std::size_t row, const double* outputs) {
  const double before = counts_[row]++;
  for (std::size_t at = row * schema_->outputs; at < (row + 1) * schema_->outputs; ++at) {
    const double output = *outputs++;
    if (!spreads_.empty() && before > 0) {  // Welford's update
      const double deviation = output - means_[at] / before;
      spreads_[at] += deviation * deviation * before / (before + 1);
    }
    means_[at] += output;
  }
}

void Answers::finish() {
  for (std::size_t row = 0, at = 0; row < counts_.size(); ++row) {
    const double count = counts_[row];
    for (; at < (row + 1) * schema_->outputs; ++at) {
      means_[at] = count > 0 ? means_[at] / count : no_value;
      if (!spreads_.empty()) {
        spreads_[at] = count > 1 ? std::sqrt(spreads_[at] / (count - 1)) : no_value;
      }
    }
  }
}

void Answers::add_columns(OutputTable& table) const {
  const Schema& schema = *schema_;
  const std::size_t width = schema.outputs_per_position();
  const double* first = means_.data();
  Words names;
  const auto add_numbers = [&](std::string name, const double* place) {
    table.add(
        std::move(name), [place, width](std::size_t row) { return place[row * width]; },
        Visibility::extra);
  };
  const auto add_output = [&](std::string name) {
    add_numbers(names.emplace_back(std::move(name)), first++);
  };
  for (const Column& target : schema.targets) {
    if (!target.categories.empty()) {
      table.add(target.name, [&target, first, width](std::size_t row) {
        const double* scores = first + row * width;
        const double* highest = std::max_element(scores, scores + target.width());
        return std::isnan(*highest) ? std::string_view() : target.categories[highest - scores];
      });
      for (const std::string& category : target.categories) {
        add_output(fmt::format("{}.{}", target.name, category));
      }
    } else if (const auto& two = schema.two_values; !two.empty()) {
      table.add(target.name, [&two, first](std::size_t row) {
        return std::isnan(first[row]) ? no_value : two[first[row] >= (two[0] + two[1]) / 2 ? 1 : 0];
      });
      add_output(target.name + ".output");
    } else {
      add_output(target.name);
    }
  }
  for (std::size_t index = 0; index < names.size() && !spreads_.empty(); ++index) {
    add_numbers(unused_name(names[index] + ".spread", "_", table), &spreads_[index]);
  }
}

std::string unused_name(std::string name, std::string_view suffix, const OutputTable& table) {
  while (std::ranges::count(table.columns, name, &TableColumn::name) > 0) {
    name += suffix;
  }
  return name;
}

std::size_t rows_per_block(const Schema& schema) {
  constexpr std::size_t most_positions = 8192;
  constexpr std::size_t most_inputs = 1U << 23U;
  return std::min(divide_up(most_positions, schema.positions),
                  divide_up(most_inputs, std::max<std::size_t>(schema.inputs, 1)));
}

}  // namespace trellis::runner
