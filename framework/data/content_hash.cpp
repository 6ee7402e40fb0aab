#include "data/content_hash.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include <fmt/format.h>

#include <trellis/large_arrays.hpp>

namespace trellis {

void ContentHash::add_all(const auto& items) {
  add_count(items.size());
  hash_.add(items.data(), std::span(items).size_bytes());
}

void ContentHash::add_numbers(std::span<const double> numbers) {
  constexpr std::size_t most = 256;  // within what the hash has asked memory for
  for (std::size_t first = 0; first < numbers.size(); first += most) {
    const std::span piece = numbers.subspan(first, std::min(most, numbers.size() - first));
    hash_.add(piece.data(), piece.size_bytes());
    is_all_finite_ &= are_all_finite(piece);
  }
}

void ContentHash::add_features(const Rows& rows, std::size_t width) {
  if (!rows.shared_features) {
    add_count(rows.features.size());
    add_numbers(rows.features);
    return;
  }
  add_count(rows.count * width);
  // Many rows at a time, as short updates are slow.
  std::vector<double> batch((1 + 4096 / (width + 1)) * width);
  std::size_t filled = 0;
  for (std::size_t row = 0; row < rows.count; ++row) {
    const std::span room = std::span(batch).subspan(filled, width);
    std::memmove(room.data(), rows.features_of(row, room), room.size_bytes());
    filled += width;
    if (filled == batch.size() || row + 1 == rows.count) {
      add_numbers({batch.data(), std::exchange(filled, 0)});
    }
  }
}

bool ContentHash::add(const Dataset& data) {
  is_all_finite_ = true;
  for (const auto* columns : {&data.schema.features, &data.schema.targets}) {
    add_count(columns->size());
    for (const Column& column : *columns) {
      add_all(column.name);
      add_count(column.categories.size());
      for (const std::string& category : column.categories) {
        add_all(category);
      }
    }
  }
  add_count(static_cast<std::uint64_t>(data.schema.task));
  add_count(data.schema.picture_width);
  for (const Rows* rows : {&data.rows, &data.test}) {
    add_count(rows->count);
    add_features(*rows, data.schema.features.size());
    add_count(rows->targets.size());
    add_numbers(rows->targets);
    add_all(std::span(rows->bytes.get(), rows->bytes ? rows->count * data.schema.inputs : 0));
  }
  add_all(data.groups);
  add_all(data.windows);
  return is_all_finite_;
}

std::string ContentHash::text() const {
  const auto [high, low] = hash_.digest();
  return fmt::format("{:016x}{:016x}", high, low);
}

}  // namespace trellis
