#include "store/inventory.hpp"

#include <algorithm>
#include <numeric>

#include "store/coverage.hpp"

namespace trellis::store {

Inventory::Inventory(const Manifest& manifest)
    : manifest_(&manifest),
      places_(manifest.ids.size()),
      by_id_(manifest.ids.size()),
      bucket_starts_(manifest.ids.size() + 2) {
  const auto& ids = manifest.ids;
  for (const RunId& id : ids) {
    ++bucket_starts_[bucket_of(id)];
  }
  std::partial_sum(bucket_starts_.begin(), bucket_starts_.end(), bucket_starts_.begin());
  for (std::size_t row = ids.size(); row-- > 0;) {
    by_id_[--bucket_starts_[bucket_of(ids[row])]] = static_cast<std::uint32_t>(row);
  }
  for (std::size_t bucket = 0; bucket + 1 < bucket_starts_.size(); ++bucket) {
    const auto first = by_id_.begin() + bucket_starts_[bucket];
    const auto last = by_id_.begin() + bucket_starts_[bucket + 1];
    std::sort(first, last, [&](std::uint32_t one, std::uint32_t other) {
      return std::tie(ids[one], one) < std::tie(ids[other], other);
    });
    for (auto row = first; row != last; ++row) {
      if (row != first && ids[*row] == ids[*(row - 1)]) {
        places_[*row].repeats_earlier_row = true;
      } else {
        ++distinct_runs_;
      }
    }
  }
}

std::size_t Inventory::bucket_of(const RunId& id) const {
  return (id.high >> 32) * (bucket_starts_.size() - 1) >> 32;
}

std::span<const std::uint32_t> Inventory::rows_of(const RunId& id) const {
  const std::size_t bucket = bucket_of(id);
  const auto rows = std::ranges::equal_range(
      by_id_.begin() + bucket_starts_[bucket], by_id_.begin() + bucket_starts_[bucket + 1], id, {},
      [&](std::uint32_t row) { return manifest_->ids[row]; });
  return {rows.begin(), rows.end()};
}

Inventory::Fit Inventory::fit(const RecordLayout& stored, const RecordLayout& wanted) {
  const auto [known, is_new] = fits_.try_emplace({&stored, &wanted}, Fit::lacking);
  if (is_new && covers(stored, wanted)) {
    const bool is_in_order =
        stored.trajectories == wanted.trajectories &&
        std::ranges::equal(stored.metrics, wanted.metrics, {}, &Metric::name, &Metric::name);
    const Fit if_equal = is_in_order ? Fit::same : Fit::reordered;
    known->second = covers(wanted, stored) ? if_equal : Fit::wider;
  }
  return known->second;
}

void Inventory::offer(RecordSource& source, const RecordSource::Entry& entry, Intake& intake) {
  const bool has_failed = entry.status == Status::failed;
  const std::size_t weight = has_failed ? 0 : 1;
  // Records mostly come in the grid's order, and a lookup in a large grid misses the cache thrice.
  const auto& ids = manifest_->ids;
  const std::uint32_t next = last_offered_ + 1;
  const bool is_next = distinct_runs_ == ids.size() && next < ids.size() && ids[next] == entry.id;
  const auto rows = is_next ? std::span(&next, 1) : rows_of(entry.id);
  if (rows.empty()) {
    intake.foreign += weight;
    return;
  }
  last_offered_ = rows[0];
  if (entry.code != manifest_->cell(rows[0]).code) {
    intake.outdated += weight;
    return;
  }
  const Fit found = fit(*entry.layout, *manifest_->layout(rows[0]));
  if (found == Fit::lacking) {
    intake.incomplete += weight;
    return;
  }
  intake.narrowed += found == Fit::wider ? weight : 0;
  for (const std::uint32_t row : rows) {
    if (Place& place = places_[row]; place.source == nullptr || place.has_failed) {
      place = {entry.position, entry.size, &source, found, has_failed, place.repeats_earlier_row};
    }
  }
}

Intake Inventory::add(const std::shared_ptr<RecordSource>& source) {
  sources_.push_back(source);
  Intake intake;
  source->list([&](const RecordSource::Entry& entry) { offer(*source, entry, intake); });
  return intake;
}

void Inventory::add(RecordSource& source, const RecordSource::Entry& entry) {
  Intake unused;
  offer(source, entry, unused);
}

std::vector<std::size_t> Inventory::stored_rows() const {
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < places_.size(); ++row) {
    if (places_[row].source != nullptr) {
      rows.push_back(row);
    }
  }
  return rows;
}

std::vector<std::size_t> Inventory::rows_to_train() const {
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < places_.size(); ++row) {
    const Place& place = places_[row];
    if ((place.source == nullptr || place.has_failed) && !place.repeats_earlier_row) {
      rows.push_back(row);
    }
  }
  return rows;
}

void Inventory::read(std::size_t row, Record& record) const {
  const Place& place = places_[row];
  place.source->read(place.position, place.size, record);
  if (place.fit != Fit::same) {
    narrow(record, manifest_->layout(row));
  }
}

}  // namespace trellis::store
