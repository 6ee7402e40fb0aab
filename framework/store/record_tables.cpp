#include "store/record_tables.hpp"

#include <limits>

#include <trellis/text.hpp>

#include "records/checksum.hpp"
#include "records/coverage.hpp"
#include "records/digest.hpp"
#include "store/columns.hpp"
#include "store/trajectories.hpp"

namespace trellis::store {
namespace {

using netcdf::Compression;

class MetricWriter {
 public:
  MetricWriter(hid_t file, const netcdf::Dimension& runs, const Layouts& layouts) {
    const auto group = hdf5::create_group(file, "metrics");
    const auto metrics = stored_metrics(layouts);
    count_column_ = std::ranges::find(metrics, weight_count, &Metric::name) - metrics.begin();
    for (const Metric& metric : metrics) {
      auto& column = columns_.emplace_back(
          group, metric.name, runs,
          metric.name == weight_count ? Compression::deflated : Compression::none);
      const hid_t id = column.variable().id();
      hdf5::write_attribute(id, "better", metric.better == Better::higher ? "higher" : "lower");
      hdf5::write_attribute(id, "quantity", metric.quantity);
      hdf5::write_attribute(id, "role",
                            std::string(metric_role_names[static_cast<std::size_t>(metric.role)]));
      if (metric.split) {
        hdf5::write_attribute(id, "split",
                              std::string(split_names[static_cast<std::size_t>(*metric.split)]));
      }
    }
    for (const auto& layout : layouts) {
      auto& places = places_.emplace_back();
      for (const Metric& metric : metrics) {
        places.push_back(std::ranges::find(layout->metrics, metric.name, &Metric::name) -
                         layout->metrics.begin());
      }
    }
  }

  /// Appends the record's value in each column to `values`.
  void take(const Record& record, std::size_t layout, std::vector<double>& values) const {
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      const std::size_t place = places_[layout][column];
      values.push_back(place < record.metrics.size() ? record.metrics[place]
                       : column == count_column_
                           ? weight_count_of(record.status, record.weights.size())
                           : std::numeric_limits<double>::quiet_NaN());
    }
  }

  void write(std::span<const double> values) {
    for (auto next = values.begin(); next != values.end();) {
      for (auto& column : columns_) {
        column.push(*next++);
      }
    }
  }

 private:
  std::vector<netcdf::Column<double>> columns_;
  std::size_t count_column_ = 0;
  /// [layout][column]: the place in a record, or one past its end.
  std::vector<std::vector<std::size_t>> places_;
};

std::vector<std::uint32_t> layouts_of_rows(const Manifest& manifest,
                                           std::span<const std::size_t> rows) {
  std::vector<std::uint32_t> layouts;
  layouts.reserve(rows.size());
  for (const std::size_t row : rows) {
    layouts.push_back(manifest.cell(row).layout);
  }
  return layouts;
}

/// `T` is the type of trajectories and weights in the file.
template <class T>
class TypedRecordTables final : public RecordTables {
 public:
  TypedRecordTables(hid_t file, netcdf::TextWriter& text, const netcdf::Dimension& runs,
                    const RunIndex& index, std::span<const std::size_t> rows)
      : file_(file),
        text_(text),
        runs_(runs),
        index_(index),
        manifest_(index.manifest()),
        rows_(rows),
        checksums_(manifest_.layouts, manifest_.datasets, manifest_.tensors),
        checksum_column_(file, "provenance/checksum", runs, Compression::none),
        metrics_(file, runs, manifest_.layouts),
        trajectories_(file, runs, manifest_.layouts, layouts_of_rows(manifest_, rows)),
        weights_(file, "weights", runs),
        outputs_group_(hdf5::create_group(file, "outputs")) {
    for (const KeyColumn& column : manifest_.columns) {
      checksums_.add_parameter(column);
    }
    divide_into_bands();
  }

  [[nodiscard]] std::span<const Band> bands() const override { return bands_; }

  [[nodiscard]] std::function<void()> prepare(const Band& band) override {
    const auto rows = rows_.subspan(band.first_row, band.rows);
    // For the whole band, as a results file is quick to read only in order.
    const auto lock = std::ranges::any_of(rows, [&](auto row) { return index_.uses_hdf5(row); })
                          ? hdf5::lock()
                          : std::unique_lock<std::mutex>();
    auto content = std::make_shared<Content>();
    content->trajectories = {band.first_row, band.rows};
    content->weights.values.reserve(band.rows * weights_of(manifest_.cell(rows[0])));
    thread_local Record record;
    for (std::size_t row = band.first_row; row < band.first_row + band.rows; ++row) {
      index_.read(rows_[row], record);
      keep_storable(record.outputs);
      take(row, record, *content);
    }
    if (constexpr std::size_t most_kept = 1 << 21; band.numbers > most_kept) {
      record = {};
    }
    trajectories_.compress(content->trajectories);
    return [this, content] { write(*content); };
  }

  std::string finish() override {
    weights_.finish();
    if (history_) {
      history_->finish();
    }
    for (auto& [name, output] : outputs_) {
      output.finish();
    }
    hdf5::write_attribute(outputs_group_, "names", join_items(hdf5::members(file_, "outputs")));
    text_.write_coded(file_, "status", runs_, status_names,
                      [&](std::size_t row) { return static_cast<std::size_t>(statuses_[row]); });
    text_.write_coded(file_, "message", runs_, messages_.values,
                      [&](std::size_t row) { return messages_.codes[row]; });
    return digest_.text();
  }

 private:
  /// A band's records, as the tables take them.
  struct Content {
    std::vector<std::uint64_t> checksums;
    std::vector<Status> statuses;
    KeyColumn messages;
    DictionaryEncoder<> message_codes;
    /// [row][column]
    std::vector<double> metrics;
    typename TrajectoryWriter<T>::Band trajectories;
    netcdf::RowArrays<T> weights;
    netcdf::RowArrays<T> history;
    std::map<std::string, netcdf::RowArrays<double>> outputs;
    Digest digest;
  };

  [[nodiscard]] std::size_t weights_of(const Manifest::Cell& cell) const {
    return numbers_in(cell.tensors.weights_in(manifest_.tensors));
  }

  /// A band is a row of the trajectories' chunks, unless that would not stay in the cache.
  void divide_into_bands() {
    constexpr std::size_t most_weights = 1 << 17;
    constexpr std::size_t most_rows = 1024;
    std::size_t weights = 0;
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      if (row % trajectories_.chunk_height() == 0 || weights >= most_weights ||
          bands_.back().rows == most_rows) {
        bands_.push_back({.first_row = row});
        weights = 0;
      }
      const Manifest::Cell& cell = manifest_.cell(rows_[row]);
      const RecordLayout& layout = *manifest_.layouts[cell.layout];
      const std::size_t points = layout.epochs.size();
      const std::size_t own = weights_of(cell) * (layout.has_weight_history ? 1 + points : 1);
      weights += own;
      bands_.back().numbers += own + layout.metrics.size() + points * layout.trajectories.size();
      ++bands_.back().rows;
    }
  }

  void take(std::size_t row, const Record& record, Content& content) const {
    const std::size_t place = manifest_.runs[rows_[row]];
    const std::size_t seeds = manifest_.seeds.size();
    const Manifest::Cell& cell = manifest_.cells[place / seeds];
    content.checksums.push_back(
        checksums_.of(record, {place, manifest_.seeds[place % seeds], place / seeds, cell}));
    content.digest.add(record);
    content.statuses.push_back(record.status);
    content.messages.codes.push_back(content.message_codes.code(record.message, content.messages));
    metrics_.take(record, cell.layout, content.metrics);
    trajectories_.put(row, record, cell.layout, content.trajectories);
    content.weights.add(row, record.weights);
    for (const auto& [name, values] : record.outputs) {
      name == weight_history ? content.history.add(row, values)
                             : content.outputs[name].add(row, values);
    }
  }

  void write(const Content& content) {
    for (const std::uint64_t checksum : content.checksums) {
      checksum_column_.push(checksum);
    }
    digest_.add(content.digest);
    statuses_.insert(statuses_.end(), content.statuses.begin(), content.statuses.end());
    for (const std::uint32_t code : content.messages.codes) {
      messages_.codes.push_back(message_codes_.code(content.messages.values[code], messages_));
    }
    metrics_.write(content.metrics);
    trajectories_.write(content.trajectories);
    weights_.put(content.weights);
    // Which outputs there are is known only once every record has been seen.
    if (!content.history.rows.empty()) {
      (history_ ? *history_ : history_.emplace(outputs_group_, std::string(weight_history), runs_))
          .put(content.history);
    }
    for (const auto& [name, arrays] : content.outputs) {
      outputs_.try_emplace(name, outputs_group_, name, runs_).first->second.put(arrays);
    }
  }

  hid_t file_;
  netcdf::TextWriter& text_;
  const netcdf::Dimension& runs_;
  const RunIndex& index_;
  const Manifest& manifest_;
  std::span<const std::size_t> rows_;
  std::vector<Band> bands_;
  Checksums checksums_;

  netcdf::Column<std::uint64_t> checksum_column_;
  MetricWriter metrics_;
  TrajectoryWriter<T> trajectories_;
  netcdf::Ragged<T> weights_;
  hdf5::Handle outputs_group_;
  std::optional<netcdf::Ragged<T>> history_;
  std::map<std::string, netcdf::Ragged<double>> outputs_;
  std::vector<Status> statuses_;
  KeyColumn messages_;
  DictionaryEncoder<> message_codes_;
  Digest digest_;
};

}  // namespace

std::unique_ptr<RecordTables> RecordTables::create(hid_t file, netcdf::TextWriter& text,
                                                   const netcdf::Dimension& runs,
                                                   const RunIndex& index,
                                                   std::span<const std::size_t> rows) {
  if (std::ranges::all_of(index.manifest().layouts, &RecordLayout::is_float32)) {
    return std::make_unique<TypedRecordTables<float>>(file, text, runs, index, rows);
  }
  return std::make_unique<TypedRecordTables<double>>(file, text, runs, index, rows);
}

}  // namespace trellis::store
