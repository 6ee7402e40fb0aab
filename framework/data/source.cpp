#include "data/source.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include <trellis/large_arrays.hpp>

#include "data/content_hash.hpp"
#include "data/history.hpp"
#include "data/stratify.hpp"
#include "data/stream.hpp"

namespace trellis {
namespace {

/// As by assignment, but onto huge pages.
Dataset large_copy(const Dataset& data) {
  Dataset copy;
  for (const auto part : {&Dataset::rows, &Dataset::test}) {
    reserve_large((copy.*part).features, (data.*part).features.size());
    reserve_large((copy.*part).targets, (data.*part).targets.size());
  }
  copy = data;
  return copy;
}

void refuse_untrained_classes(const Dataset& data, const Settings& settings) {
  if (!data.holds_out || data.overlapping_rows || data.schema.task != Task::classification ||
      data.test.count == 0) {
    return;
  }
  const auto sizes = class_sizes(data);
  for (const double target : data.test.targets) {
    if (const auto index = static_cast<std::size_t>(target); sizes[index] == 0) {
      throw settings.error("type",
                           fmt::format("the test set has class {}, and no training row does",
                                       shown(class_name(data.schema, index))));
    }
  }
}

}  // namespace

Source::Source(const DatasetPlugin& plugin, Settings settings, std::optional<Task> task_of_loss)
    : plugin_(&plugin), settings_(std::move(settings)) {
  const Settings shared_keys = split_settings(plugin, settings_);
  history_ = static_cast<std::size_t>(shared_keys.real_or("history", 0));
  is_streamed_ = shared_keys.flag("stream");
  ContentHash hash;
  auto data = std::make_shared<Dataset>();
  data->task_of_loss = task_of_loss;
  plugin.read(*data, settings_);
  if (plugin.generates) {
    before_drawing_ = large_copy(*data);
    hash.add(*data);
    Random random(0, Stream::data);
    Random unused = random;
    plugin.generate(*data, settings_, random);
    if (random.uniform() == unused.uniform()) {
      before_drawing_.reset();
    }
  }
  if (history_ > 0) {
    finish(*data);
    hash.add(*data);
    hash.add_count(history_);
  } else {
    complete_columns(*data, settings_);
    finish(*data, hash.add(*data));
    refuse_untrained_classes(*data, settings_);
  }
  if (is_streamed_) {
    check_can_stream(*data, generator(), history_ > 0);
    hash.add_count(0);  // so that its runs share no pack with those on the fixed rows
  }
  content_hash_ = hash.text();
  sample_ = std::move(data);
}

Source Source::without(const CategoryMarks& dropped) const {
  Source narrow = *this;
  narrow.sample_ = std::make_shared<const Dataset>(without_categories(sample_, dropped));
  ContentHash hash;
  hash.add(narrow.sample());
  hash.add_count(history_);
  narrow.content_hash_ = hash.text();
  return narrow;
}

std::shared_ptr<const Dataset> Source::for_seed(std::uint64_t seed) const {
  if (!is_random()) {
    return sample_;
  }
  auto data = std::make_shared<Dataset>(large_copy(*before_drawing_));
  Random random(seed, Stream::data);
  plugin_->generate(*data, settings_, random);
  finish(*data);
  const auto shape = [](const Dataset& of) {
    return std::array{of.rows.count, of.test.count, of.schema.inputs, of.schema.outputs};
  };
  if (shape(*data) != shape(*sample_)) {
    throw settings_.error("type", "a dataset must have as many rows and columns for every seed");
  }
  data->schema.two_values = sample_->schema.two_values;
  if (is_streamed_ && !data->draw) {
    data->draw = drawer_of_generated_rows(generator(), seed, data->rows.count);
  }
  return data;
}

Generator Source::generator() const {
  return {plugin_, &settings_, before_drawing_ ? &*before_drawing_ : nullptr};
}

void Source::finish(Dataset& data, bool is_known_finite) const {
  data.schema.is_streamed = is_streamed_;
  if (history_ > 0) {
    complete_series(data, settings_, history_);
  } else {
    complete(data, settings_, is_known_finite);
  }
}

Sampling Source::sampling() const {
  const Dataset& data = *sample_;
  Sampling found{is_random(),
                 is_random() && (data.test.features != before_drawing_->test.features ||
                                 data.test.targets != before_drawing_->test.targets)};
  std::vector<bool> is_group(data.groups.size());
  std::ranges::for_each(data.groups, [&](std::uint32_t group) { is_group.at(group) = true; });
  found.groups = std::ranges::count(is_group, true);
  if (const auto& windows = data.windows; !windows.empty()) {
    const auto [first, last] = std::ranges::minmax(windows, {}, &Window::first);
    found.window_stride =
        windows.size() > 1
            ? std::max<std::size_t>((last.first - first.first) / (windows.size() - 1), 1)
            : data.rows.count;
    found.window_train = first.train;
    found.window_test = first.test;
  }
  return found;
}

bool Source::declares(std::string_view key) const {
  return std::ranges::find(plugin_->parameters, key, &Parameter::name) != plugin_->parameters.end();
}

}  // namespace trellis
