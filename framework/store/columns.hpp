#pragma once

#include <algorithm>
#include <cstring>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "grid/grid.hpp"
#include "store/hdf5.hpp"

/// Reading columns row by row.
namespace trellis::store {

/// Keeps the rows around the last one asked for, since a call into HDF5 costs as much as
/// thousands of values.
template <class T>
class Reader {
 public:
  Reader(hid_t file, const std::string& path)
      : table_(file, path),
        window_rows_(std::max<std::size_t>(
            window_bytes / sizeof(T) / std::max<std::size_t>(table_.width(), 1), 1)) {}

  [[nodiscard]] std::size_t rows() const { return table_.rows(); }
  [[nodiscard]] std::size_t width() const { return table_.width(); }

  /// Valid until the next call.
  std::span<const T> slice(std::size_t first, std::size_t count = 1) {
    if (first < first_ || first + count > first_ + count_) {
      const std::size_t start = first - first % window_rows_;
      const std::size_t end = std::max(first + count, std::min(start + window_rows_, rows()));
      count_ = 0;
      table_.read(start, end - start, window_);
      first_ = start;
      count_ = end - start;
    }
    return std::span(window_).subspan((first - first_) * width(), count * width());
  }
  T operator[](std::size_t row) { return slice(row)[0]; }

 private:
  static constexpr std::size_t window_bytes = 1 << 15;

  hdf5::Table table_;
  std::size_t window_rows_;
  std::vector<T> window_;
  std::size_t first_ = 0;
  std::size_t count_ = 0;
};

class TextReader : public Reader<char> {
 public:
  using Reader::Reader;

  /// Valid until the next call.
  std::string_view operator[](std::size_t row) {
    const auto padded = slice(row);
    return {padded.data(), strnlen(padded.data(), padded.size())};
  }
};

template <class T>
class RaggedReader {
 public:
  RaggedReader(hid_t file, const std::string& group)
      : offsets_(file, group + "/offset"),
        counts_(file, group + "/count"),
        values_(file, group + "/values") {}

  void read(std::size_t row, std::vector<T>& values) {
    values.clear();
    if (const std::size_t count = counts_[row]; count > 0) {
      const auto found = values_.slice(offsets_[row], count);
      values.assign(found.begin(), found.end());
    }
  }

 private:
  Reader<std::uint64_t> offsets_;
  Reader<std::uint64_t> counts_;
  Reader<T> values_;
};

/// A column that is opened when first used.
template <class Opened>
class Lazy {
 public:
  Lazy(hid_t file, std::string path) : file_(file), path_(std::move(path)) {}

  Opened& operator*() { return column_ ? *column_ : column_.emplace(file_, path_); }
  auto operator[](std::size_t row) { return (**this)[row]; }

 private:
  hid_t file_;
  std::string path_;
  std::optional<Opened> column_;
};

/// The members of a group, each opened when first used.
template <class Opened>
class LazyGroup {
 public:
  LazyGroup(hid_t file, std::string path) : file_(file), path_(std::move(path)) {}

  Opened& operator[](const std::string& name) {
    const auto found = columns_.find(name);
    return found != columns_.end()
               ? found->second
               : columns_.try_emplace(name, file_, path_ + '/' + name).first->second;
  }
  const std::vector<std::string>& names() {
    return names_ ? *names_ : names_.emplace(hdf5::members(file_, path_));
  }

 private:
  hid_t file_;
  std::string path_;
  std::optional<std::vector<std::string>> names_;
  std::map<std::string, Opened> columns_;
};

/// Gives each distinct text a place among the values of a column.
class Dictionary {
 public:
  std::uint32_t code(std::string_view text, KeyColumn& column) {
    if (column.values.empty() || column.values[last_] != text) {
      const auto [known, is_new] = codes_.try_emplace(std::string(text), column.values.size());
      if (is_new) {
        column.values.emplace_back(text);
      }
      last_ = known->second;
    }
    return last_;
  }

 private:
  std::unordered_map<std::string, std::uint32_t> codes_;
  std::uint32_t last_ = 0;
};

inline std::size_t place_of_word(std::span<const std::string_view> words, std::string_view word) {
  const auto found = std::ranges::find(words, word);
  if (found == words.end()) {
    throw hdf5::Error("it holds the unknown word '" + std::string(word) + "'");
  }
  return found - words.begin();
}

}  // namespace trellis::store
