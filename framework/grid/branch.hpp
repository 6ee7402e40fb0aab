#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "grid/sweep.hpp"

namespace trellis::grid {

/// A key that the plugins of a branch declare.
struct Slot {
  /// Null for a label.
  const Parameter* parameter = nullptr;
  /// False if the condition of its declaration does not hold.
  bool applies = true;
  /// What the user wrote; without it the key holds `constant`, or nothing if that is empty.
  const KeyAxis* axis = nullptr;
  std::string constant;
  Role role = Role::label;
  bool is_choice = false;
};

/// Axes that move together.
struct Dimension {
  std::size_t size = 1;
  /// One of its axes; null for labels alone.
  const KeyAxis* axis = nullptr;
  /// Set if the branch holds only this position, because its keys or its data depend on it.
  std::optional<std::size_t> position;
};

/// Cells that have the same keys and the same data: the product of the dimensions left free.
struct Branch {
  /// Its labelled sections.
  std::vector<std::string> variants;
  std::map<std::string, Slot, std::less<>> slots;
  std::map<std::string, Dimension, std::less<>> dimensions;
  /// How many branches differ from it in nothing but their dataset's values, itself included.
  double datasets = 1;
  /// Why its cells cannot run. It is an error only if `exclude` leaves one of them.
  std::optional<InputError> fault;
  /// Whether a misspelt key could be what caused the fault.
  bool may_be_misspelt = false;

  [[nodiscard]] double cells() const;
};

/// Splits an experiment into branches, by following the declarations of the plugins it chooses.
class Branches {
 public:
  Branches(Sweep& sweep, const DataCache& data) : sweep_(&sweep), data_(&data) {}

  /// Visits every branch, in the same order each time.
  void for_each(const std::function<void(const Branch&)>& visit);

 private:
  class Finder;
  struct Fork {
    std::size_t position = 0;
    std::size_t size = 0;
  };

  Sweep* sweep_;
  const DataCache* data_;
  /// The cache keeps what it could read; this keeps it from reading a bad file again and again.
  std::map<Settings::Values, InputError> unreadable_;
};

}  // namespace trellis::grid
