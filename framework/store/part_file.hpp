#pragma once

#include <atomic>
#include <filesystem>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "store/file.hpp"
#include "store/record_source.hpp"

namespace trellis::store {

/// The folder that holds the unfinished work of a results file.
std::filesystem::path parts_folder(const std::filesystem::path& results);
bool has_parts(const std::filesystem::path& results);

/// The runs that one grid has finished so far: a manifest, then blocks of records. Only its maker
/// adds to it, so it can be read while it is written, and a crash can tear only its last block.
class PartFile final : public RecordSource {
 public:
  static constexpr std::string_view extension = ".part";

  /// Starts the next part in `folder`.
  static std::shared_ptr<PartFile> create(const std::filesystem::path& folder,
                                          const Manifest& manifest);
  /// Oldest first, for reading.
  static std::vector<std::shared_ptr<PartFile>> open_all(const std::filesystem::path& folder);

  PartFile(File file, const Manifest& manifest, std::uint64_t first_block);

  [[nodiscard]] Manifest manifest() const;
  [[nodiscard]] const Attributes& attributes() const override { return attributes_; }
  void list(const Visitor& visit) const override;
  void read(std::uint64_t position, Record& record) const override;
  [[nodiscard]] bool uses_hdf5() const override { return false; }

  /// Whether it holds its manifest and nothing more.
  [[nodiscard]] bool is_empty() const { return file_.size() == first_block_; }
  [[nodiscard]] const std::filesystem::path& path() const { return file_.path(); }
  /// `layouts` gives each record's place among the manifest's. Any thread may call it.
  std::vector<Entry> append(std::span<const Record> records,
                            std::span<const std::uint32_t> layouts);
  void sync() const;

 private:
  [[nodiscard]] std::string_view bytes_at(std::uint64_t position, std::uint64_t size) const;

  File file_;
  Attributes attributes_;
  Layouts layouts_;
  std::uint64_t first_block_;
  std::mutex appending_;
  /// Records are read while others are appended.
  mutable std::atomic<std::uint64_t> end_;
  /// No other part of this process has it, as another may have its address.
  std::uint64_t number_;
};

}  // namespace trellis::store
