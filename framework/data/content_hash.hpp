#pragma once

#include <cstdint>
#include <span>
#include <string>

#include <trellis/dataset.hpp>

#include "data/byte_hash.hpp"

namespace trellis {

/// Equal for equal data, wherever and however its file was saved.
class ContentHash {
 public:
  /// Returns whether all features and targets are finite, which spares a second pass over them.
  bool add(const Dataset& data);
  void add_count(std::uint64_t count) { hash_.add(&count, sizeof count); }

  [[nodiscard]] std::string text() const;

 private:
  void add_all(const auto& items);
  void add_numbers(std::span<const double> numbers);
  void add_features(const Rows& rows, std::size_t width);

  ByteHash hash_;
  bool is_all_finite_ = true;
};

}  // namespace trellis
