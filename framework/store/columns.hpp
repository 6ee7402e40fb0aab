#pragma once

#include <algorithm>
#include <cstring>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "records/experiment.hpp"
#include "store/hdf5.hpp"

/// Reading columns row by row.
namespace trellis::store {

/// Opens its dataset when first used, and keeps the rows around the last one asked for, since a
/// call into HDF5 costs as much as thousands of values.
template <class T>
class ColumnReader {
 public:
  ColumnReader(hid_t file, std::string path) : file_(file), path_(std::move(path)) {}

  const hdf5::Dataset& dataset() { return dataset_ ? *dataset_ : dataset_.emplace(file_, path_); }

  /// Valid until the next call, as is the text of a row.
  std::span<const T> slice(std::size_t first, std::size_t count = 1) {
    const std::size_t width = dataset().width();
    if (first < first_ || first + count > first_ + count_) {
      constexpr std::size_t window_bytes = 1 << 15;
      const std::size_t rows = 1 + (window_bytes - 1) / sizeof(T) / std::max<std::size_t>(width, 1);
      const std::size_t start = first - first % rows;
      const std::size_t end = std::max(first + count, std::min(start + rows, dataset_->rows()));
      count_ = 0;
      dataset_->read({start, 0}, {end - start, width}, window_);
      first_ = start;
      count_ = end - start;
    }
    return std::span(window_).subspan((first - first_) * width, count * width);
  }

  auto operator[](std::size_t row) {
    const auto values = slice(row);
    if constexpr (std::is_same_v<T, char>) {
      return std::string_view(values.data(), strnlen(values.data(), values.size()));
    } else {
      return values[0];
    }
  }

 private:
  hid_t file_;
  std::string path_;
  std::optional<hdf5::Dataset> dataset_;
  std::vector<T> window_;
  std::size_t first_ = 0;
  std::size_t count_ = 0;
};

using TextReader = ColumnReader<char>;

template <class T>
class RaggedReader {
 public:
  RaggedReader(hid_t file, const std::string& group)
      : offsets_(file, group + "/offset"),
        counts_(file, group + "/count"),
        values_(file, group + "/values") {}

  void read(std::size_t row, std::vector<T>& values) {
    const std::size_t count = counts_[row];
    const auto found = count > 0 ? values_.slice(offsets_[row], count) : std::span<const T>();
    values.assign(found.begin(), found.end());
  }

 private:
  ColumnReader<std::uint64_t> offsets_;
  ColumnReader<std::uint64_t> counts_;
  ColumnReader<T> values_;
};

/// A reader for each member of a group that is asked for.
template <class Reader>
struct GroupReader {
  hid_t file;
  std::string path;
  std::map<std::string, Reader> readers{};

  Reader& operator[](const std::string& name) {
    const auto found = readers.find(name);
    return (found != readers.end() ? found
                                   : readers.try_emplace(name, file, path + '/' + name).first)
        ->second;
  }
};

/// Gives each distinct value a code, and puts its text among the values of a column.
template <class Value = std::string>
class DictionaryEncoder {
 public:
  std::uint32_t code(const auto& value, KeyColumn& column, const auto& text_of) {
    if (last_ == nullptr || last_->first != value) {
      const auto [known, is_new] = codes_.try_emplace(Value(value), column.values.size());
      if (is_new) {
        column.values.emplace_back(text_of(value));
      }
      last_ = &*known;
    }
    return last_->second;
  }
  std::uint32_t code(std::string_view text, KeyColumn& column) {
    return code(text, column, std::identity{});
  }

 private:
  std::unordered_map<Value, std::uint32_t> codes_;
  const std::pair<const Value, std::uint32_t>* last_ = nullptr;
};

inline std::size_t place_of_word(hid_t file, std::span<const std::string_view> words,
                                 std::string_view word) {
  const auto found = std::ranges::find(words, word);
  if (found == words.end()) {
    throw hdf5::Damage(file, "it holds the unknown word '" + std::string(word) + "'");
  }
  return found - words.begin();
}

}  // namespace trellis::store
