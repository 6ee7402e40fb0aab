#include "store/part.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "store/encoding.hpp"

namespace trellis::store {
namespace {

/// Raised with every change to the encoding of parts or checkpoints.
constexpr std::uint64_t part_version = 1;

/// The start of a record's bytes: all that `list` needs.
struct RecordHead {
  RunId id;
  std::uint64_t code = 0;
  std::uint64_t size = 0;
  std::uint32_t layout = 0;
  std::uint32_t status = 0;
};

/// Both conversions go in groups of a fixed size, which compilers turn into vector code.
template <class From, class To>
void convert(const void* from, void* to, std::size_t count) {
  const auto convert_group = [&]<std::size_t size>(std::size_t first) {
    std::array<From, size> given;
    std::array<To, size> converted;
    std::memcpy(given.data(), static_cast<const char*>(from) + first * sizeof(From), sizeof given);
    for (std::size_t index = 0; index < size; ++index) {
      converted[index] = static_cast<To>(given[index]);
    }
    std::memcpy(static_cast<char*>(to) + first * sizeof(To), converted.data(), sizeof converted);
  };
  std::size_t first = 0;
  for (; first + 4 <= count; first += 4) {
    convert_group.template operator()<4>(first);
  }
  for (; first < count; ++first) {
    convert_group.template operator()<1>(first);
  }
}

void put_numbers(Encoder& out, const std::vector<double>& values, bool is_float32) {
  if (!is_float32) {
    out(values);
    return;
  }
  out(values.size());
  const std::size_t start = out.bytes.size();
  out.bytes.resize(start + values.size() * sizeof(float));
  convert<double, float>(values.data(), &out.bytes[start], values.size());
}

void get_numbers(Decoder& in, std::vector<double>& values, bool is_float32) {
  if (!is_float32) {
    in(values);
    return;
  }
  const auto count = in.next<std::size_t>();
  const auto bytes = in.take(count, sizeof(float));
  values.resize(count);
  convert<float, double>(bytes.data(), values.data(), count);
}

RecordHead put_record(Encoder& out, const Record& record, std::uint32_t layout) {
  const std::size_t start = out.bytes.size();
  RecordHead head{record.id, record.code, 0, layout, static_cast<std::uint32_t>(record.status)};
  out(head, record.message, record.metrics, record.outputs);
  put_numbers(out, record.trajectories, record.layout->is_float32);
  put_numbers(out, record.weights, record.layout->is_float32);
  head.size = out.bytes.size() - start;
  std::memcpy(&out.bytes[start], &head, sizeof head);
  return head;
}

RecordSource::Entry entry_of(const RecordHead& head, const Layouts& layouts,
                             std::uint64_t position) {
  return {head.id,
          head.code,
          static_cast<Status>(head.status),
          layouts.at(head.layout).get(),
          position,
          head.size,
          true};
}

Manifest decode_manifest(const Block& block, const File& file) {
  Decoder in(block.content);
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

std::shared_ptr<Part> Part::create(const std::filesystem::path& folder, const Manifest& manifest) {
  File file(next_numbered_file(folder, extension), O_RDWR | O_CREAT | O_EXCL);
  Encoder out = start_block();
  out(part_version, manifest);
  const std::string block = seal_block(std::move(out));
  file.write(0, block);
  return std::make_shared<Part>(std::move(file), manifest, block.size());
}

std::vector<std::shared_ptr<Part>> Part::open_all(const std::filesystem::path& folder) {
  std::vector<std::shared_ptr<Part>> parts;
  for (const auto& path : numbered_files(folder, extension)) {
    auto file = File::open_if_present(path, O_RDONLY);  // its runner may just have finished
    const auto block = file ? read_block(*file, 0) : std::nullopt;
    if (block && block->is_intact) {
      const Manifest manifest = decode_manifest(*block, *file);
      parts.push_back(std::make_shared<Part>(std::move(*file), manifest, block->end));
    }
  }
  return parts;
}

Part::Part(File file, const Manifest& manifest, std::uint64_t first_block)
    : file_(std::move(file)),
      attributes_(manifest.attributes),
      layouts_(manifest.layouts),
      first_block_(first_block),
      end_(first_block) {}

Manifest Part::manifest() const { return decode_manifest(read_block(file_, 0).value(), file_); }

void Part::list(const Visitor& visit) {
  for (auto block = read_block(file_, first_block_); block; block = read_block(file_, block->end)) {
    if (!block->is_intact) {
      continue;
    }
    for (Decoder in(block->content); in.left() > 0;) {
      const std::uint64_t position = block->end - in.left();
      const auto head = in.next<RecordHead>();
      in.take(head.size - sizeof head);
      visit(entry_of(head, layouts_, position));
    }
    end_ = block->end;
  }
}

void Part::read(std::uint64_t position, std::uint64_t size, Record& record) {
  constexpr std::uint64_t read_ahead = 1 << 14;
  if (position < window_start_ || position + size > window_start_ + window_.size()) {
    window_start_ = position;
    window_.resize(size > read_ahead / 4 ? size : std::min(read_ahead, end_ - position));
    if (!file_.read(position, window_)) {
      throw std::runtime_error(fmt::format("{} was cut short", file_.path().string()));
    }
  }
  Decoder in(std::string_view(window_).substr(position - window_start_, size));
  const auto head = in.next<RecordHead>();
  record.id = head.id;
  record.code = head.code;
  record.status = static_cast<Status>(head.status);
  record.layout = layouts_.at(head.layout);
  in(record.message, record.metrics, record.outputs);
  get_numbers(in, record.trajectories, record.layout->is_float32);
  get_numbers(in, record.weights, record.layout->is_float32);
}

std::vector<RecordSource::Entry> Part::append(std::span<const Record> records,
                                              std::span<const std::uint32_t> layouts) {
  // Small blocks stay in the cache between being encoded, hashed and written.
  constexpr std::size_t block_bytes = 1 << 16;
  std::vector<Entry> entries;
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

void Part::sync() const {
  file_.sync();
  sync_folder(file_.path().parent_path());
}

}  // namespace trellis::store
