#include "store/run_index.hpp"

#include <algorithm>
#include <bit>

#include "records/coverage.hpp"

namespace trellis::store {

namespace {

constexpr std::size_t most_damage_described = 10;

bool read_or_note(const RecordSource& source, const RecordSource::Entry& entry, Record& record,
                  ReuseCounts& counts) {
  try {
    source.read(entry.position, record);
    return true;
  } catch (const DamagedRun& error) {
    counts += {.damaged = 1, .damage = {error.what()}};
    return false;
  }
}

}  // namespace

void ReuseCounts::operator+=(const ReuseCounts& other) {
  foreign += other.foreign;
  outdated += other.outdated;
  incomplete += other.incomplete;
  remeasured += other.remeasured;
  narrowed += other.narrowed;
  damaged += other.damaged;
  damage.insert(damage.end(), other.damage.begin(), other.damage.end());
  damage.resize(std::min(damage.size(), most_damage_described));
}

RunIndex::RunIndex(const Manifest& manifest)
    : manifest_(&manifest), slots_(std::bit_ceil(manifest.ids.size() * 3 / 2 + 1), no_row) {
  places_.reserve(manifest.ids.size());
  for (std::uint32_t row = 0; row < manifest.ids.size(); ++row) {
    std::uint32_t& first = slots_[slot_of(manifest.ids[row])];
    first = std::min(first, row);
    distinct_runs_ += first == row ? 1 : 0;
    places_.push_back({.first_row = first});
  }
}

std::size_t RunIndex::slot_of(const RunId& id) const {
  const std::size_t mask = slots_.size() - 1;
  std::size_t slot = id.low & mask;
  while (slots_[slot] != no_row && manifest_->ids[slots_[slot]] != id) {
    slot = (slot + 1) & mask;
  }
  return slot;
}

/// Records mostly come in the grid's order, and a lookup in a large grid misses the cache.
std::uint32_t RunIndex::first_row_of(const RunId& id, std::size_t likely_row) const {
  const bool is_there = likely_row < places_.size() && manifest_->ids[likely_row] == id;
  return is_there ? places_[likely_row].first_row : slots_[slot_of(id)];
}

RunIndex::Fit RunIndex::fit(const RecordLayout& stored, const RecordLayout& wanted) {
  const auto [known, is_new] = fits_.try_emplace({&stored, &wanted}, Fit::lacking);
  if (!is_new || !covers(stored, wanted)) {
    return known->second;
  }
  if (!std::ranges::includes(stored.sources, wanted.sources)) {
    known->second = Fit::other_sources;
  } else {
    const bool is_in_order =
        stored.trajectories == wanted.trajectories &&
        std::ranges::equal(stored.metrics, wanted.metrics, {}, &Metric::name, &Metric::name);
    const Fit if_equal = is_in_order ? Fit::same : Fit::reordered;
    known->second = covers(wanted, stored) ? if_equal : Fit::wider;
  }
  return known->second;
}

RunIndex::Match RunIndex::match(const RecordSource::Entry& entry, ReuseCounts& counts) {
  const std::size_t weight = entry.status == Status::failed ? 0 : 1;
  const std::uint32_t row = first_row_of(entry.id, last_matched_ + 1);
  if (row == no_row) {
    counts.foreign += weight;
    return {};
  }
  last_matched_ = row;
  if (entry.code != manifest_->cell(row).code) {
    counts.outdated += weight;
    return {};
  }
  const Fit found = fit(*entry.layout, *manifest_->layout(row));
  counts.incomplete += found == Fit::lacking ? weight : 0;
  counts.remeasured += found == Fit::other_sources ? weight : 0;
  counts.narrowed += found == Fit::wider ? weight : 0;
  return {row, found == Fit::other_sources ? Fit::lacking : found};
}

void RunIndex::place(const RecordSource& source, const RecordSource::Entry& entry,
                     const Match& match) {
  if (Place& place = places_[match.row]; place.is_open()) {
    place.position = entry.position;
    place.source = &source;
    place.fit = match.fit;
    place.has_failed = entry.status == Status::failed;
    place.is_pruned = entry.status == Status::pruned;
  }
}

ReuseCounts RunIndex::add(const std::shared_ptr<const RecordSource>& source) {
  sources_.push_back(source);
  ReuseCounts counts;
  Record record;
  source->list([&](const RecordSource::Entry& entry) {
    const Match found = match(entry, counts);
    if (found.fit != Fit::lacking &&
        (entry.is_checked || read_or_note(*source, entry, record, counts))) {
      place(*source, entry, found);
    }
  });
  return counts;
}

ReuseCounts RunIndex::copy(const RecordSource& source, PartFile& part) {
  constexpr std::size_t batch_numbers = 1 << 15;
  ReuseCounts counts;
  std::vector<Record> batch;
  std::size_t numbers = 0;
  source.list([&](const RecordSource::Entry& entry) {
    Record record;
    const Match found =
        read_or_note(source, entry, record, counts) ? match(entry, counts) : Match{};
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
  return counts;
}

std::vector<std::uint32_t> RunIndex::append(std::span<const Record> records, PartFile& part) {
  std::vector<std::uint32_t> rows;
  std::vector<std::uint32_t> layouts;
  for (const Record& record : records) {
    rows.push_back(first_row_of(record.id, rows.empty() ? 0 : rows.back() + 1));
    layouts.push_back(manifest_->cell(rows.back()).layout);
  }
  const auto entries = part.append(records, layouts);
  const std::scoped_lock lock(appending_);
  for (std::size_t index = 0; index < entries.size(); ++index) {
    place(part, entries[index], {rows[index], Fit::same});
  }
  return rows;
}

std::vector<std::size_t> RunIndex::stored_rows() const {
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < places_.size(); ++row) {
    if (places_[places_[row].first_row].source != nullptr) {
      rows.push_back(row);
    }
  }
  return rows;
}

std::vector<std::size_t> RunIndex::rows_to_train() const {
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < places_.size(); ++row) {
    if (places_[row].first_row == row && places_[row].is_open()) {
      rows.push_back(row);
    }
  }
  return rows;
}

void RunIndex::accept_pruned() {
  const auto rows = rows_to_train();
  if (std::ranges::all_of(rows, [&](std::size_t row) { return places_[row].is_pruned; })) {
    for (const std::size_t row : rows) {
      places_[row].is_pruned = false;
    }
  }
}

void RunIndex::read(std::size_t row, Record& record) const {
  const Place& place = places_[places_[row].first_row];
  place.source->read(place.position, record);
  if (place.fit != Fit::same) {
    narrow(record, manifest_->layout(row));
  }
}

}  // namespace trellis::store
