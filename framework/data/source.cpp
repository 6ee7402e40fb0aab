#include "data/source.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include <fmt/format.h>
#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

#include "data/class_coverage.hpp"
#include "data/history.hpp"
#include "data/stream.hpp"

namespace trellis {
namespace {

class ContentHash {
 public:
  ContentHash() { XXH3_128bits_reset(&state_); }

  void add(const Dataset& data) {
    for (const auto* columns : {&data.schema.features, &data.schema.targets}) {
      add_count(columns->size());
      for (const Column& column : *columns) {
        add_all(column.name);
        add_count(column.categories.size());
        for (const std::string& category : column.categories) {
          add_all(category);
        }
      }
    }
    add_count(static_cast<std::uint64_t>(data.schema.task));
    add_count(data.schema.picture_width);
    for (const Rows* rows : {&data.rows, &data.test}) {
      add_count(rows->count);
      add_features(*rows, data.schema.features.size());
      add_all(rows->targets);
      add_all(std::span(rows->bytes.get(), rows->bytes ? rows->count * data.schema.inputs : 0));
    }
    add_all(data.groups);
    add_all(data.windows);
  }

  [[nodiscard]] std::string text() const {
    const XXH128_hash_t hash = XXH3_128bits_digest(&state_);
    return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
  }

  void add_count(std::uint64_t count) { XXH3_128bits_update(&state_, &count, sizeof count); }

 private:
  void add_all(const auto& items) {
    add_count(items.size());
    XXH3_128bits_update(&state_, items.data(), std::span(items).size_bytes());
  }

  void add_features(const Rows& rows, std::size_t width) {
    if (!rows.shared_features) {
      add_all(rows.features);
      return;
    }
    add_count(rows.count * width);
    // Many rows at a time, as short updates are slow.
    std::vector<double> batch((1 + 4096 / (width + 1)) * width);
    std::size_t filled = 0;
    for (std::size_t row = 0; row < rows.count; ++row) {
      const std::span room = std::span(batch).subspan(filled, width);
      std::memmove(room.data(), rows.features_of(row, room), room.size_bytes());
      filled += width;
      if (filled == batch.size() || row + 1 == rows.count) {
        XXH3_128bits_update(&state_, batch.data(), std::exchange(filled, 0) * sizeof(double));
      }
    }
  }

  XXH3_state_t state_{};
};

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
    before_drawing_ = *data;
    hash.add(*data);
    Random random(0, Stream::data);
    Random unused = random;
    plugin.generate(*data, settings_, random);
    if (random.uniform() == unused.uniform()) {
      before_drawing_.reset();
    }
  }
  finish(*data);
  if (history_ == 0) {
    refuse_untrained_classes(*data, settings_);
  }
  hash.add(*data);
  if (history_ > 0) {
    hash.add_count(history_);
  }
  if (is_streamed_) {
    check_can_stream(*data, generator(), history_ > 0);
    hash.add_count(0);  // so that its runs share no pack with those on the fixed rows
  }
  content_hash_ = hash.text();
  sample_ = std::move(data);
}

std::shared_ptr<const Dataset> Source::for_seed(std::uint64_t seed) const {
  if (!is_random()) {
    return sample_;
  }
  auto data = std::make_shared<Dataset>(*before_drawing_);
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

void Source::finish(Dataset& data) const {
  data.schema.is_streamed = is_streamed_;
  if (history_ > 0) {
    complete_series(data, settings_, history_);
  } else {
    complete(data, settings_);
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
