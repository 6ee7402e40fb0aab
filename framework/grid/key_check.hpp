#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "grid/branch.hpp"

namespace trellis::grid {

/// Finds the names in an experiment that mean nothing: keys, and the names in formulas.
class KeyCheck {
 public:
  KeyCheck(const Sweep& sweep, Branches& branches);

  /// Every branch must be noted before any check.
  void note(const Branch& branch);

  /// Refuses a key that no choice declares. Without `is_complete`, some plugins could not be
  /// chosen, so keys of the form SECTION.KEY.NAME get the benefit of the doubt.
  void check_keys(bool is_complete) const;
  /// Refuses a name in a formula of `entry` that no plugin declares.
  void check_names(const Entry& entry, const Words& keys) const;
  /// Refuses a word in `exclude` that none of its keys can hold.
  void check_exclude() const;

 private:
  [[nodiscard]] std::string why_unknown(const Entry& entry) const;

  const Sweep* sweep_;
  Branches* branches_;
  /// Per entry, whether some branch declares its key.
  std::vector<bool> is_declared_;
  std::map<std::string, std::set<const Parameter*>> declarations_;
};

}  // namespace trellis::grid
