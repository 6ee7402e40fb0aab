#include "store/part_file.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cstring>

#include <fmt/format.h>

#include "sdk/precision.hpp"
#include "store/block.hpp"

namespace trellis::store {
namespace {

/// Raised with every change to the encoding of parts or checkpoints.
constexpr std::uint64_t part_version = 3;

/// A thread keeps no larger buffer for its next record.
constexpr std::size_t most_bytes_kept = 1 << 23;

/// The start of a record's bytes: all that `list` needs.
struct RecordHead {
  RunId id;
  std::uint64_t code = 0;
  std::uint64_t size = 0;
  std::uint32_t layout = 0;
  std::uint32_t status = 0;
};

/// The bytes of a part from `start` on, since a thread mostly reads records in the order written.
struct PartWindow {
  std::uint64_t part = 0;
  std::uint64_t start = 0;
  std::string bytes;
};
thread_local PartWindow part_window;

std::atomic<std::uint64_t> parts_opened = 0;

/// These two have the bytes of a `std::vector<float>`.
void transfer_as_floats(Encoder& out, const std::vector<double>& values) {
  out(values.size());
  out.bytes.reserve(out.bytes.size() + values.size() * sizeof(float));
  for_each_narrowed_piece(values, [&](std::span<const float> piece) {
    out.bytes.append(reinterpret_cast<const char*>(piece.data()), piece.size_bytes());
  });
}
void transfer_as_floats(Decoder& in, std::vector<double>& values) {
  const auto count = in.next<std::size_t>();
  in.require(count);
  in.require(count * sizeof(float));
  values.resize(count);
  widen_floats(in.bytes.data(), values);
  in.bytes.remove_prefix(count * sizeof(float));
}

/// All of a record that follows its head. Those of its numbers that are floats are stored so.
void transfer_body(auto& io, auto& record) {
  io(record.message, record.metrics, record.outputs);
  for (auto* values : {&record.trajectories, &record.weights}) {
    record.layout->is_float32 ? transfer_as_floats(io, *values) : io(*values);
  }
}

RecordHead put_record(Encoder& out, const Record& record, std::uint32_t layout) {
  const std::size_t start = out.bytes.size();
  RecordHead head{record.id, record.code, 0, layout, static_cast<std::uint32_t>(record.status)};
  out(head);
  transfer_body(out, record);
  head.size = out.bytes.size() - start;
  std::memcpy(&out.bytes[start], &head, sizeof head);
  return head;
}

RecordSource::Entry entry_of(const RecordHead& head, const Layouts& layouts,
                             std::uint64_t position) {
  return {head.id,  head.code, static_cast<Status>(head.status), layouts.at(head.layout).get(),
          position, true};
}

Manifest decode_manifest(const Block& block, const File& file) {
  Decoder in{block.content};
  if (in.next<std::uint64_t>() != part_version) {
    throw InputError(
        fmt::format("{} is the unfinished work of another version of Trellis; finish it with that "
                    "version, or delete its folder",
                    file.path().string()));
  }
  return in.next<Manifest>();
}

}  // namespace

std::filesystem::path parts_folder(const std::filesystem::path& results) {
  return weakly_canonical(absolute(results)) += ".parts";
}

bool has_parts(const std::filesystem::path& results) {
  return !numbered_files(parts_folder(results), PartFile::extension).empty();
}

std::shared_ptr<PartFile> PartFile::create(const std::filesystem::path& folder,
                                           const Manifest& manifest) {
  File file(next_numbered_file(folder, extension), O_RDWR | O_CREAT | O_EXCL);
  const std::string block = block_of(part_version, manifest);
  file.write(0, block);
  return std::make_shared<PartFile>(std::move(file), manifest, block.size());
}

std::vector<std::shared_ptr<PartFile>> PartFile::open_all(const std::filesystem::path& folder) {
  std::vector<std::shared_ptr<PartFile>> parts;
  for (const auto& path : numbered_files(folder, extension)) {
    auto file = File::open_if_present(path, O_RDONLY);  // its runner may just have finished
    const auto block = file ? next_block(*file, 0) : std::nullopt;
    if (block && block->start == 0) {
      const Manifest manifest = decode_manifest(*block, *file);
      parts.push_back(std::make_shared<PartFile>(std::move(*file), manifest, block->end));
    }
  }
  return parts;
}

PartFile::PartFile(File file, const Manifest& manifest, std::uint64_t first_block)
    : file_(std::move(file)),
      attributes_(manifest.attributes),
      layouts_(manifest.layouts),
      first_block_(first_block),
      end_(first_block),
      number_(++parts_opened) {}

Manifest PartFile::manifest() const { return decode_manifest(next_block(file_, 0).value(), file_); }

void PartFile::list(const Visitor& visit) const {
  for (auto block = next_block(file_, first_block_); block; block = next_block(file_, block->end)) {
    for (std::string_view rest = block->content; !rest.empty();) {
      const auto head = Decoder{rest}.next<RecordHead>();
      visit(entry_of(head, layouts_, block->end - rest.size()));
      rest = rest.substr(head.size);
    }
    end_ = block->end;
  }
}

std::string_view PartFile::bytes_at(std::uint64_t position, std::uint64_t size) const {
  constexpr std::uint64_t read_ahead = 1 << 14;
  auto& [part, start, bytes] = part_window;
  if (part != number_ || position < start || position + size > start + bytes.size()) {
    part = 0;  // in case the reading fails
    start = position;
    bytes.resize(size > read_ahead / 4 ? size : std::min(read_ahead, end_ - position));
    if (!file_.read(position, bytes)) {
      throw std::runtime_error(fmt::format("{} was cut short", file_.path().string()));
    }
    part = number_;
  }
  return std::string_view(bytes).substr(position - start, size);
}

void PartFile::read(std::uint64_t position, Record& record) const {
  const auto head = Decoder{bytes_at(position, sizeof(RecordHead))}.next<RecordHead>();
  record.id = head.id;
  record.code = head.code;
  record.status = static_cast<Status>(head.status);
  if (record.layout != layouts_.at(head.layout)) {  // threads would vie for its count
    record.layout = layouts_[head.layout];
  }
  Decoder in{bytes_at(position + sizeof head, head.size - sizeof head)};
  transfer_body(in, record);
  if (head.size > most_bytes_kept) {
    std::string().swap(part_window.bytes);
  }
}

std::vector<RecordSource::Entry> PartFile::append(std::span<const Record> records,
                                                  std::span<const std::uint32_t> layouts) {
  // Small blocks stay in the cache between being encoded, hashed and written.
  constexpr std::size_t block_bytes = 1 << 16;
  std::vector<Entry> entries;
  entries.reserve(records.size());
  while (entries.size() < records.size()) {
    const std::size_t first = entries.size();
    Encoder out = start_block();
    out.bytes.reserve(block_bytes + block_bytes / 2);
    for (std::size_t next = first; next < records.size() && out.bytes.size() < block_bytes;
         ++next) {
      const std::size_t offset = out.bytes.size();
      entries.push_back(entry_of(put_record(out, records[next], layouts[next]), layouts_, offset));
    }
    const std::string block = seal_block(std::move(out));
    const std::scoped_lock lock(appending_);
    file_.write(end_, block);
    for (Entry& entry : std::span(entries).subspan(first)) {
      entry.position += end_;
    }
    end_ += block.size();
  }
  return entries;
}

void PartFile::sync() const {
  file_.sync();
  sync_folder(file_.path().parent_path());
}

}  // namespace trellis::store
