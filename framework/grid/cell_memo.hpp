#pragma once

#include <algorithm>
#include <cstdint>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include <boost/container/small_vector.hpp>
#include <boost/container_hash/hash.hpp>

#include "grid/grid.hpp"

namespace trellis {

/// Remembers a pure function of a cell's settings. Cells share a result if they have the same keys,
/// and agree in every value that the function has ever read: it could not tell them apart.
/// Their lists of calls must agree too, in the hash `of_calls`.
template <class Result>
class CellMemo {
 public:
  CellMemo(const Grid& grid, std::size_t CallHashes::*of_calls)
      : grid_(&grid), of_calls_(of_calls) {
    for (const KeyColumn& column : grid.columns) {
      if (column.values.size() > 1) {
        axes_.push_back({&column});
      }
    }
  }

  /// Null, or valid until the next `keep`.
  const Result* find(std::size_t cell) {
    const auto known = results_.find(signature_of(cell));
    return known == results_.end() ? nullptr : &known->second;
  }

  /// Those of `keys` that would tell more cells apart, in texts that live as long as the grid.
  [[nodiscard]] Settings::ReadLog axes_among(const Settings::ReadLog& keys) const {
    Settings::ReadLog found;
    for (const Axis& axis : axes_) {
      if (!axis.is_read && std::ranges::count(keys, axis.column->key) > 0) {
        found.emplace_back(axis.column->key);
      }
    }
    return found;
  }

  const Result& keep(std::size_t cell, const Settings::ReadLog& keys_read, Result result) {
    for (Axis& axis : axes_) {
      if (!axis.is_read && std::ranges::count(keys_read, axis.column->key) > 0) {
        axis.is_read = true;
        results_.clear();  // their signatures now mean something else
      }
    }
    return results_.emplace(signature_of(cell), std::move(result)).first->second;
  }

  /// Of the cells from `first` to `end`, those that seem to need a result of their own.
  std::vector<std::size_t> unknown_cells(std::size_t first, std::size_t end) {
    std::vector<std::size_t> cells;
    std::unordered_set<Signature, Hash> met;
    for (std::size_t cell = first; cell < end; ++cell) {
      if (find(cell) == nullptr && met.insert(signature_).second) {
        cells.push_back(cell);
      }
    }
    return cells;
  }

 private:
  using Signature = boost::container::small_vector<std::size_t, 6>;
  struct Hash {
    std::size_t operator()(const Signature& words) const {
      return boost::hash_range(words.begin(), words.end());
    }
  };
  struct Axis {
    const KeyColumn* column = nullptr;
    bool is_read = false;
  };

  const Signature& signature_of(std::size_t cell) {
    signature_.assign(1, grid_->call_hashes.empty() ? 0 : grid_->call_hashes[cell].*of_calls_);
    for (const auto& [column, is_read] : axes_) {
      signature_.push_back(is_read ? column->codes[cell] : (*column)[cell].empty());
    }
    return signature_;
  }

  const Grid* grid_;
  std::size_t CallHashes::*of_calls_;
  std::vector<Axis> axes_;
  Signature signature_;
  std::unordered_map<Signature, Result, Hash> results_;
};

}  // namespace trellis
