#include "data/split_rule.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "data/class_coverage.hpp"

namespace trellis {
namespace {

constexpr double default_held_out = 0.15;

/// These names were free for plugins to use before they became split keys.
constexpr std::array<std::string_view, 7> later_split_keys{"cv",      "cv_fold", "refit", "split",
                                                           "history", "horizon", "stream"};

const Parameter* declaration_of(const Parameters& parameters, std::string_view name) {
  const auto found = std::ranges::find(parameters, name, &Parameter::name);
  return found == parameters.end() ? nullptr : &*found;
}

bool has_own_meaning(const DatasetPlugin& plugin, std::string_view name) {
  const Parameter* own = declaration_of(plugin.parameters, name);
  const Parameter* shared = declaration_of(split_parameters(), name);
  return own != nullptr && std::ranges::count(later_split_keys, name) > 0 &&
         (shared == nullptr || own->help != shared->help);
}

std::size_t count_or_zero(const Settings& settings, std::string_view name) {
  return settings.has(name) ? settings.count(name) : 0;
}

/// The value of `key`, from 0, which numbers the `count` replicates that `counting_key` asks for.
std::size_t replicate_of(const Settings& settings, const char* key, const char* counting_key,
                         std::size_t count, const char* noun) {
  if (count_or_zero(settings, key) > count) {
    throw settings.error(key, count == 0
                                  ? fmt::format("`{}` needs `{}`", key, counting_key)
                                  : fmt::format("there {} only {}", count == 1 ? "is" : "are",
                                                counted(count, noun)));
  }
  return std::max<std::size_t>(count_or_zero(settings, key), 1) - 1;
}

void check_order(const SplitRule& rule, const Settings& settings, const Dataset& data) {
  if (data.overlapping_rows && rule.label_noise > 0) {
    throw settings.error("label_noise", "it does not apply to rows that are split in their order");
  }
  if (!data.windows.empty() && rule.cv > 0) {
    throw settings.error("cv", "this dataset's windows take the place of folds");
  }
  if (rule.history == 0 && settings.real_or("horizon", 1) != 1) {
    throw settings.error("horizon", "`horizon` needs `history`");
  }
  if (rule.history > 0 && settings.is("split", "random")) {
    throw settings.error("split",
                         "samples with a `history` share their rows, so a random split would "
                         "train on the future; remove `split`");
  }
  if (rule.is_in_time_order && !data.groups.empty()) {
    throw settings.error(rule.history > 0 ? "history" : "split",
                         "a split in time order cannot keep groups together; remove `group`");
  }
}

void check_held_out(const SplitRule& rule, const Settings& settings, const Dataset& data) {
  if (rule.folds > 0 && rule.test > 0) {
    throw settings.error("test", "with `folds` each fold is the test set in turn: remove `test`");
  }
  if (rule.cv > 0 && rule.validation > 0) {
    throw settings.error("validation",
                         "with `cv` each fold is the validation set in turn: remove `validation`");
  }
  if (rule.replaces_test_set() && data.holds_out && data.test.count > 0) {
    throw settings.error(rule.folds > 0 ? "folds" : "test",
                         "a separate test file is given, so no rows can be the test set too");
  }
  if (std::max(rule.folds, rule.cv) > data.rows.count) {
    throw settings.error(rule.folds > rule.cv ? "folds" : "cv",
                         "the data has only " + counted(data.rows.count, "row"));
  }
}

}  // namespace

SplitRule SplitRule::from(const Settings& settings, const Dataset& data) {
  SplitRule rule{.folds = count_or_zero(settings, "folds"),
                 .cv = count_or_zero(settings, "cv"),
                 .refits = settings.flag("refit"),
                 .history = count_or_zero(settings, "history"),
                 .horizon = std::max<std::size_t>(count_or_zero(settings, "horizon"), 1),
                 .train_size = count_or_zero(settings, "train_size"),
                 .label_noise = settings.real_or("label_noise", 0)};
  rule.test_seed = rule.cv > 0 ? count_or_zero(settings, "seed") : 0;
  rule.is_in_time_order = rule.history > 0 || settings.is("split", "time");
  const double held_out = data.holds_out ? default_held_out : 0;
  rule.validation = settings.real_or("validation", rule.cv > 0 ? 0 : held_out);
  rule.test = settings.real_or("test", rule.folds > 0 || data.test.count > 0 ? 0 : held_out);
  rule.scale = settings.is("scale", "standard") ? Scale::standard
               : settings.is("scale", "minmax") ? Scale::minmax
                                                : Scale::none;

  check_order(rule, settings, data);
  check_held_out(rule, settings, data);
  if (rule.label_noise > 0 && count_classes(data.schema) < 2) {
    throw settings.error("label_noise", "only classes and two-valued targets have labels");
  }
  if (!rule.keeps_order(data) && count_classes(data.schema) > 1) {
    const auto sizes = class_sizes(data);
    rule.classes = sizes.size() - std::ranges::count(sizes, 0U);
    rule.lone_classes = std::ranges::count(sizes, 1U);
  }
  rule.replicate = data.windows.empty()
                       ? replicate_of(settings, "fold", "folds", rule.folds, "fold")
                       : replicate_of(settings, "window", "", data.windows.size(), "window");
  rule.cv_fold = replicate_of(settings, "cv_fold", "cv", rule.cv, "fold");
  return rule;
}

bool SplitRule::shuffles(const Dataset& data) const {
  return !keeps_order(data) &&
         (folds > 0 || cv > 0 || share_of(std::max(validation, test), data.rows.count) > 0 ||
          (train_size > 0 && train_size < data.rows.count));
}

std::size_t SplitRule::limited_training(std::size_t rows) const {
  if (train_size > rows) {
    throw InputError("dataset.train_size",
                     "the split leaves only " + counted(rows, "training row"));
  }
  return train_size > 0 ? train_size : rows;
}

std::size_t share_of(double fraction, std::size_t rows) { return std::llround(fraction * rows); }

void require_training_rows(std::size_t rows, std::size_t validation, std::size_t test) {
  if (test + validation >= rows) {
    throw InputError(validation > 0 ? "dataset.validation" : "dataset.test",
                     fmt::format("of {}, {} for validation and {} for testing leave none to "
                                 "train on",
                                 counted(rows, "row"), validation, test));
  }
}

bool is_split_key(const DatasetPlugin& plugin, const Settings& settings, std::string_view name) {
  // A series is read otherwise than a table of independent rows, and `history` implies one.
  // Whether a dataset can be streamed is checked when it is read.
  if (name == "history" || name == "stream" || (name == "split" && !settings.has("history")) ||
      has_own_meaning(plugin, name)) {
    return false;
  }
  return name == "window" || name == "refit" || declaration_of(split_parameters(), name) != nullptr;
}

Settings split_settings(const DatasetPlugin& plugin, const Settings& settings) {
  const auto is_own = [&](std::string_view name) { return has_own_meaning(plugin, name); };
  if (std::ranges::none_of(later_split_keys, is_own)) {
    return settings;
  }
  Settings::Values values = settings.values();
  for (const std::string_view name : later_split_keys) {
    if (is_own(name)) {
      values.erase(settings.key(name));
    }
  }
  return Settings(std::move(values)).under("dataset");
}

}  // namespace trellis
