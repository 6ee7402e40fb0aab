#include "store/rung_records.hpp"

#include "records/coverage.hpp"

namespace trellis::store {

RungRecords::RungRecords(const std::filesystem::path& folder, const RunIndex& index)
    : index_(&index), files_(PartFile::open_all(folder)) {
  const Manifest& manifest = index.manifest();
  Record record;
  for (const auto& file : files_) {
    std::vector<RecordSource::Entry> entries;
    file->list([&](const RecordSource::Entry& entry) { entries.push_back(entry); });
    for (const RecordSource::Entry& entry : entries) {
      const std::uint32_t row = index.first_row_of(entry.id);
      if (row != RunIndex::no_row && entry.code == manifest.cell(row).code &&
          *entry.layout == *manifest.layout(row)) {
        file->read(entry.position, record);
        places_[{entry.id, last_tick(record)}] = {file.get(), entry.position};
      }
    }
  }
  create_directory(folder);
  files_.push_back(PartFile::create(folder, {.layouts = manifest.layouts}));
}

void RungRecords::add(std::span<const Record> records) {
  std::vector<std::uint32_t> layouts;
  for (const Record& record : records) {
    layouts.push_back(index_->manifest().cell(index_->first_row_of(record.id)).layout);
  }
  const auto entries = files_.back()->append(records, layouts);
  const std::scoped_lock lock(mutex_);
  for (std::size_t index = 0; index < records.size(); ++index) {
    places_[{records[index].id, last_tick(records[index])}] = {files_.back().get(),
                                                               entries[index].position};
  }
}

Record RungRecords::read(const RunId& id, std::int64_t tick) const {
  const Place& place = places_.at({id, tick});
  Record record;
  place.file->read(place.position, record);
  return record;
}

}  // namespace trellis::store
