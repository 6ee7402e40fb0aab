#include "store/inventory.hpp"

#include <algorithm>
#include <numeric>

#include "store/coverage.hpp"

namespace trellis::store {

namespace {

constexpr std::size_t most_damage_described = 10;

bool read_or_note(RecordSource& source, const RecordSource::Entry& entry, Record& record,
                  Intake& intake) {
  try {
    source.read(entry.position, entry.size, record);
    return true;
  } catch (const DamagedRun& error) {
    intake += {.damaged = 1, .damage = {error.what()}};
    return false;
  }
}

}  // namespace

void Intake::operator+=(const Intake& other) {
  foreign += other.foreign;
  outdated += other.outdated;
  incomplete += other.incomplete;
  narrowed += other.narrowed;
  damaged += other.damaged;
  damage.insert(damage.end(), other.damage.begin(), other.damage.end());
  damage.resize(std::min(damage.size(), most_damage_described));
}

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

Inventory::Match Inventory::match(const RecordSource::Entry& entry, Intake& intake) {
  const std::size_t weight = entry.status == Status::failed ? 0 : 1;
  // Records mostly come in the grid's order, and a lookup in a large grid misses the cache thrice.
  const auto& ids = manifest_->ids;
  const std::uint32_t next = last_offered_ + 1;
  const bool is_next = distinct_runs_ == ids.size() && next < ids.size() && ids[next] == entry.id;
  const auto rows = is_next ? std::span(&next, 1) : rows_of(entry.id);
  if (rows.empty()) {
    intake.foreign += weight;
    return {};
  }
  last_offered_ = rows[0];
  if (entry.code != manifest_->cell(rows[0]).code) {
    intake.outdated += weight;
    return {};
  }
  const Fit found = fit(*entry.layout, *manifest_->layout(rows[0]));
  intake.incomplete += found == Fit::lacking ? weight : 0;
  intake.narrowed += found == Fit::wider ? weight : 0;
  return {rows[0], found};
}

void Inventory::place(RecordSource& source, const RecordSource::Entry& entry, const Match& match) {
  const bool has_twins = distinct_runs_ < places_.size();
  for (const std::uint32_t row : has_twins ? rows_of(entry.id) : std::span(&match.row, 1)) {
    if (Place& place = places_[row]; place.is_open()) {
      place = {
          entry.position,           entry.size, &source, match.fit, entry.status == Status::failed,
          place.repeats_earlier_row};
    }
  }
}

Intake Inventory::add(const std::shared_ptr<RecordSource>& source) {
  sources_.push_back(source);
  Intake intake;
  Record record;
  source->list([&](const RecordSource::Entry& entry) {
    const Match found = match(entry, intake);
    if (found.fit != Fit::lacking &&
        (entry.is_checked || read_or_note(*source, entry, record, intake))) {
      place(*source, entry, found);
    }
  });
  return intake;
}

Intake Inventory::copy(RecordSource& source, Part& part) {
  constexpr std::size_t batch_numbers = 1 << 15;
  Intake intake;
  std::vector<Record> batch;
  std::size_t numbers = 0;
  source.list([&](const RecordSource::Entry& entry) {
    Record record;
    const Match found =
        read_or_note(source, entry, record, intake) ? match(entry, intake) : Match{};
    if (found.fit == Fit::lacking || !places_[found.row].is_open()) {
      return;
    }
    if (found.fit != Fit::same) {
      narrow(record, manifest_->layout(found.row));
    }
    numbers += record.metrics.size() + record.trajectories.size() + record.weights.size();
    batch.push_back(std::move(record));
    if (numbers >= batch_numbers || batch.back().layout->has_weight_history) {
      append(std::exchange(batch, {}), part);
      numbers = 0;
    }
  });
  append(batch, part);
  fits_.clear();  // it knows the source's layouts by their addresses
  return intake;
}

void Inventory::append(std::span<const Record> records, Part& part) {
  std::vector<std::uint32_t> rows;
  std::vector<std::uint32_t> layouts;
  for (const Record& record : records) {
    rows.push_back(rows_of(record.id).front());
    layouts.push_back(manifest_->cell(rows.back()).layout);
  }
  const auto entries = part.append(records, layouts);
  const std::scoped_lock lock(appending_);
  for (std::size_t index = 0; index < entries.size(); ++index) {
    place(part, entries[index], {rows[index], Fit::same});
  }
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
    if (place.is_open() && !place.repeats_earlier_row) {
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
