#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include <trellis/dataset.hpp>

#include "data/test_categories.hpp"
#include "records/roles.hpp"

namespace trellis {

struct Generator;

/// A dataset as its plugin made it, shared by every way to split it.
class Source {
 public:
  /// `settings` is the view of the `dataset` section.
  Source(const DatasetPlugin& plugin, Settings settings, std::optional<Task> task_of_loss);

  /// For a source that is not random.
  [[nodiscard]] Source without(const CategoryMarks& dropped) const;

  /// The data for seed 0. Every seed's has its schema and its row counts.
  [[nodiscard]] const Dataset& sample() const { return *sample_; }
  [[nodiscard]] std::shared_ptr<const Dataset> for_seed(std::uint64_t seed) const;
  [[nodiscard]] bool is_random() const { return before_drawing_.has_value(); }
  [[nodiscard]] Sampling sampling() const;
  [[nodiscard]] const std::string& content_hash() const { return content_hash_; }
  [[nodiscard]] const DatasetPlugin& plugin() const { return *plugin_; }
  [[nodiscard]] bool declares(std::string_view key) const;

 private:
  [[nodiscard]] Generator generator() const;
  void finish(Dataset& data, bool is_known_finite = false) const;

  const DatasetPlugin* plugin_;
  Settings settings_;
  std::size_t history_ = 0;
  bool is_streamed_ = false;
  std::optional<Dataset> before_drawing_;
  std::shared_ptr<const Dataset> sample_;
  std::string content_hash_;
};

}  // namespace trellis
