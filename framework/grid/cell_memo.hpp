#pragma once

#include <algorithm>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include <boost/container_hash/hash.hpp>

#include "grid/grid.hpp"

namespace trellis {

/// Remembers a pure function of a cell's settings. Cells share a result if they have the same keys,
/// and agree in every value that the function has ever read: it could not tell them apart.
/// Lists of calls must agree too, but for real-valued arguments that it has not read.
template <class Result>
class CellMemo {
 public:
  explicit CellMemo(const Grid& grid) : grid_(&grid) {
    for (const KeyColumn& column : grid.columns) {
      if (column.values.size() > 1) {
        axes_.push_back({&column});
      }
    }
  }

  /// `work_out(settings)` for `cell`, valid until the next call.
  const Result& of(std::size_t cell, const auto& work_out) {
    if (const auto known = results_.find(signature_of(cell)); known != results_.end()) {
      return known->second;
    }
    const auto keys_read = std::make_shared<Settings::ReadLog>();
    const Settings settings = grid_->settings(cell, keys_read);
    Result result = work_out(settings);
    for (Axis& axis : axes_) {
      if (!axis.is_read && std::ranges::count(*keys_read, axis.column->key) > 0) {
        axis.is_read = true;
        results_.clear();  // their signatures now mean something else
      }
    }
    return results_.emplace(signature_of(cell), std::move(result)).first->second;
  }

 private:
  using Signature = std::vector<std::size_t>;
  struct Axis {
    const KeyColumn* column = nullptr;
    bool is_read = false;
  };

  const Signature& signature_of(std::size_t cell) {
    signature_.assign(1, grid_->call_patterns.empty() ? 0 : grid_->call_patterns[cell]);
    for (const auto& [column, is_read] : axes_) {
      signature_.push_back(is_read ? column->codes[cell] : (*column)[cell].empty());
    }
    return signature_;
  }

  const Grid* grid_;
  std::vector<Axis> axes_;
  Signature signature_;
  std::unordered_map<Signature, Result, boost::hash<Signature>> results_;
};

}  // namespace trellis
