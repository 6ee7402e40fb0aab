#include "text/binary_table.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>
#include <system_error>

namespace trellis {
namespace {

struct BinaryTableSizes {
  std::uint64_t rows = 0;
  std::uint64_t columns = 0;
  std::uint64_t cell_bytes = sizeof(double);
};

struct HeldTables {
  std::mutex mutex;
  std::map<std::string, std::weak_ptr<const std::string_view>> by_name;
};

HeldTables& held_tables() {
  static HeldTables tables;
  return tables;
}

}  // namespace

BinaryTable::BinaryTable(std::string_view bytes, const UserFile& file) {
  const auto require = [&](bool holds) {
    if (!holds) {
      throw file.error("this binary table is damaged");
    }
  };
  BinaryTableSizes sizes;
  require(bytes.starts_with(binary_table_signature) &&
          bytes.size() >= binary_table_signature.size() + sizeof sizes);
  std::memcpy(static_cast<void*>(&sizes), bytes.end() - sizeof sizes, sizeof sizes);
  bytes.remove_prefix(binary_table_signature.size());
  bytes.remove_suffix(sizeof sizes);
  rows = sizes.rows;
  cell_bytes = sizes.cell_bytes;
  require((cell_bytes == 1 || cell_bytes == 4 || cell_bytes == 8) && sizes.columns > 0 &&
          rows <= bytes.size() / cell_bytes / sizes.columns);
  cells = bytes.substr(0, rows * sizes.columns * cell_bytes);
  bytes.remove_prefix(cells.size());

  const auto next_text = [&] {
    const std::string_view text = bytes.substr(0, bytes.find('\0'));
    require(text.size() < bytes.size());
    bytes.remove_prefix(text.size() + 1);
    return text;
  };
  while (columns.size() < sizes.columns) {
    BinaryColumn& column = columns.emplace_back(BinaryColumn{std::string(next_text())});
    const auto* const kind = std::ranges::find(BinaryColumn::kind_names, next_text());
    const double words = parse_number(next_text()).value_or(-1);
    require(kind != BinaryColumn::kind_names.end() && words >= 0);
    column.kind = static_cast<BinaryColumn::Kind>(kind - BinaryColumn::kind_names.begin());
    while (static_cast<double>(column.words.size()) < words) {
      column.words.emplace_back(next_text());
    }
  }
  require(bytes.empty());
}

std::string binary_table_ending(const std::vector<BinaryColumn>& columns, std::size_t rows) {
  std::string bytes;
  const auto add = [&](std::string_view text) {
    bytes.append(text.substr(0, text.find('\0'))).push_back('\0');
  };
  for (const BinaryColumn& column : columns) {
    add(column.name);
    add(BinaryColumn::kind_names.at(static_cast<std::size_t>(column.kind)));
    add(std::to_string(column.words.size()));
    std::ranges::for_each(column.words, add);
  }
  const BinaryTableSizes sizes{rows, columns.size()};
  return bytes.append(reinterpret_cast<const char*>(&sizes), sizeof sizes);
}

SharedBytes map_bytes(int descriptor, std::size_t offset, std::size_t size) {
  const std::size_t lead = offset % static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  void* const start = ::mmap(nullptr, lead + size, PROT_READ, MAP_PRIVATE, descriptor,
                             static_cast<off_t>(offset - lead));
  if (start == MAP_FAILED) {
    throw std::system_error(errno, std::generic_category(), "cannot map a table into memory");
  }
  return {new std::string_view(static_cast<const char*>(start) + lead, size),
          [=](const std::string_view* bytes) {
            ::munmap(start, lead + size);
            delete bytes;
          }};
}

SharedBytes map_binary_table(const std::filesystem::path& path) {
  // Looking into a pipe would take its first bytes from whoever reads it as text.
  if (std::error_code missing; !is_regular_file(path, missing)) {
    return nullptr;
  }
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"),
                                                             std::fclose);
  std::string start(binary_table_signature.size(), '\0');
  if (!file || std::fread(start.data(), start.size(), 1, file.get()) != 1 ||
      start != binary_table_signature) {
    return nullptr;
  }
  return map_bytes(::fileno(file.get()), 0, file_size(path));
}

SharedBytes hold_table(const std::string& name, SharedBytes bytes) {
  const std::scoped_lock lock(held_tables().mutex);
  auto& known = held_tables().by_name[name];
  if (SharedBytes held = known.lock()) {
    return held;
  }
  known = bytes;
  return bytes;
}

SharedBytes held_table(const std::filesystem::path& path) {
  const std::scoped_lock lock(held_tables().mutex);
  const auto found = held_tables().by_name.find(path.filename());
  return found == held_tables().by_name.end() ? nullptr : found->second.lock();
}

}  // namespace trellis
