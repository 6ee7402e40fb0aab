#include "check/difference.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <span>

#include "records/coverage.hpp"

namespace trellis {
namespace {

bool has_same_bits(double one, double other) {
  return std::bit_cast<std::uint64_t>(one) == std::bit_cast<std::uint64_t>(other) ||
         (std::isnan(one) && std::isnan(other));
}

std::span<const double> output_values(const Record& record, const std::string& name) {
  const auto output = std::ranges::find(record.outputs, name, &Output::name);
  return output == record.outputs.end() ? std::span<const double>() : output->values;
}

std::optional<std::string> array_difference(std::string_view name, std::span<const double> stored,
                                            std::span<const double> fresh) {
  if (stored.size() != fresh.size()) {
    return was_and_is(fmt::format("the length of {}", name), stored.size(), fresh.size());
  }
  const auto [one, other] = std::ranges::mismatch(stored, fresh, has_same_bits);
  if (one == stored.end()) {
    return std::nullopt;
  }
  return was_and_is(fmt::format("{}[{}]", name, one - stored.begin()), *one, *other);
}

std::shared_ptr<const RecordLayout> common_layout(const RecordLayout& one,
                                                  const RecordLayout& other) {
  RecordLayout common{.metrics = one.metrics,
                      .trajectories = one.trajectories,
                      .has_weight_history = one.has_weight_history && other.has_weight_history};
  std::erase_if(common.metrics, [&](const Metric& metric) {
    return metric.role == Metric::Role::time ||
           std::ranges::count(other.metrics, metric.name, &Metric::name) == 0;
  });
  std::erase_if(common.trajectories, [&](const std::string& name) {
    return std::ranges::count(other.trajectories, name) == 0 ||
           std::ranges::count(common.metrics, name, &Metric::name) == 0;
  });
  std::ranges::set_intersection(one.epochs, other.epochs, std::back_inserter(common.epochs));
  return std::make_shared<const RecordLayout>(std::move(common));
}

/// Both have one layout. The earliest difference comes first, since it tells the most.
std::optional<std::string> aligned_difference(const Record& stored, const Record& fresh) {
  const RecordLayout& layout = *stored.layout;
  const std::size_t width = layout.trajectories.size();
  for (std::size_t index = 0; index < width * layout.epochs.size(); ++index) {
    const auto value = [&](const Record& record) {
      return index < record.trajectories.size() ? record.trajectories[index] : std::nan("");
    };
    if (!has_same_bits(value(stored), value(fresh))) {
      const auto what = fmt::format("{} at epoch {}", layout.trajectories[index % width],
                                    layout.epochs[index / width]);
      return was_and_is(what, value(stored), value(fresh));
    }
  }
  if (stored.status != fresh.status) {
    return was_and_is("the status", status_names[static_cast<std::size_t>(stored.status)],
                      status_names[static_cast<std::size_t>(fresh.status)]);
  }
  for (std::size_t index = 0; index < layout.metrics.size(); ++index) {
    if (!has_same_bits(stored.metrics[index], fresh.metrics[index])) {
      return was_and_is(layout.metrics[index].name, stored.metrics[index], fresh.metrics[index]);
    }
  }
  auto difference = array_difference("weights", stored.weights, fresh.weights);
  for (const Record* record : {&stored, &fresh}) {
    for (auto output = record->outputs.begin(); !difference && output != record->outputs.end();
         ++output) {
      const std::string& name = output->name;
      difference = array_difference(name, output_values(stored, name), output_values(fresh, name));
    }
  }
  return difference;
}

}  // namespace

std::optional<std::string> first_difference(const Record& stored, const Record& fresh) {
  const auto layout = common_layout(*stored.layout, *fresh.layout);
  std::array records{stored, fresh};
  for (Record& record : records) {
    narrow(record, layout);
    keep_storable(record.outputs);
  }
  return aligned_difference(records[0], records[1]);
}

}  // namespace trellis
