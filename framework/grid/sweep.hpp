#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "grid/axis.hpp"
#include "grid/origins.hpp"

namespace trellis::grid {

/// An entry, read as one declaration of its key says.
struct KeyAxis {
  const Entry* entry = nullptr;
  Axis values;
  /// Axes of one dimension move together; it is the key itself unless zipped or sampled.
  std::string dimension;
};

/// What [experiment] says about the grid as a whole, and the axes that follow from it.
class Sweep {
 public:
  Sweep(const Experiment& experiment, const Origins& origins, const Registry& registry,
        std::size_t threads);

  /// Whether `key` is `seeds`, `zip`, `exclude`, `samples` or `halving`, which no cell holds.
  static bool owns(std::string_view key);
  static const Words& own_keys();

  [[nodiscard]] const Origins& origins() const { return *origins_; }
  [[nodiscard]] const Registry& registry() const { return *registry_; }

  [[nodiscard]] std::size_t seed_count() const {
    return seeds_ == nullptr ? 1 : seeds_->values.size();
  }
  [[nodiscard]] const KeyAxis* seed_axis() const { return seeds_; }
  [[nodiscard]] std::vector<std::uint64_t> seeds() const;

  /// Null without `exclude`.
  [[nodiscard]] const Entry* exclude_entry() const { return exclude_entry_; }
  [[nodiscard]] const Expression& exclude() const { return *exclude_; }

  /// The keys of [variables].
  [[nodiscard]] const Words& variables() const { return variables_; }
  [[nodiscard]] const std::string& dimension_of(const std::string& key) const;
  /// Read once for each declaration; the result lives as long as this does.
  const KeyAxis& axis(const Entry& entry, const Parameter& parameter);
  /// The axis 1 ... `count` of a dataset's folds or windows.
  const KeyAxis& replicates(const std::string& key, std::size_t count);

 private:
  [[nodiscard]] const Entry* own_entry(std::string_view key) const;
  void read_samples();
  void read_zip();

  const Experiment* experiment_;
  const Origins* origins_;
  const Registry* registry_;
  std::size_t threads_;
  Words variables_;
  std::size_t samples_ = 0;
  /// Sorted: a key's place here is its coordinate of the sampled points.
  Words sampled_keys_;
  /// A zipped key to the name of its group.
  std::map<std::string, std::string> zipped_;
  const KeyAxis* seeds_ = nullptr;
  const Entry* exclude_entry_ = nullptr;
  std::optional<Expression> exclude_;
  std::map<std::pair<const Entry*, const Parameter*>, KeyAxis> axes_;
  std::map<std::pair<std::string, std::size_t>, Entry> replicate_entries_;
};

}  // namespace trellis::grid
