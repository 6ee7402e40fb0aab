#include "store/shards.hpp"

#include <algorithm>
#include <charconv>
#include <numeric>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "records/encoding.hpp"
#include "store/columns.hpp"
#include "store/part_file.hpp"
#include "store/results.hpp"

namespace trellis::store {
namespace {

namespace fs = std::filesystem;

std::string describe_mismatch(const Attributes& one, const Attributes& other) {
  if (const auto changed = changed_code(one, other); !changed.empty()) {
    return fmt::format("they were trained with different code: {}", fmt::join(changed, ", "));
  }
  const Experiment first = experiment_of(one);
  const Experiment second = experiment_of(other);
  if (first.text != second.text) {
    return "their experiment files differ";
  }
  return first.overrides != second.overrides ? "their --set options differ" : "their data differs";
}

class ShardMerger {
 public:
  void add(const std::string& name) {
    const Results file(name, Results::Parts::ignored);
    if (!file.attributes().contains("shard")) {
      throw InputError(fmt::format("{} is not a shard: it was not made with --shard", name));
    }
    const Shard shard = Shard::parse(file.attributes().at("shard"));
    if (names_.empty()) {
      first_ = name;
      start(file, shard);
    }
    const auto refusal = [&](const std::string& cause) {
      return InputError(fmt::format("{} and {} do not belong together: {}", first_, name, cause));
    };
    if (file.attributes().at("grid_hash") != manifest_.attributes.at("grid_hash")) {
      throw refusal(describe_mismatch(manifest_.attributes, file.attributes()));
    }
    if (encode(file.layouts(), file.datasets()) != encode(manifest_.layouts, manifest_.datasets) ||
        file.tensors() != manifest_.tensors) {
      throw refusal("the layouts, datasets or tensors of one were altered or damaged");
    }
    if (shard.count != names_.size()) {
      throw refusal(
          fmt::format("one is of {} and one of {}", counted(names_.size(), "shard"), shard.count));
    }
    if (!names_[shard.index].empty()) {
      throw InputError(
          fmt::format("{} and {} are both shard {}", names_[shard.index], name, shard.text()));
    }
    names_[shard.index] = name;
    copy_rows(file);
  }

  Manifest finish(const std::vector<std::string>& absences) && {
    std::vector<std::string> missing;
    for (std::size_t index = 0; index < names_.size(); ++index) {
      if (names_[index].empty()) {
        missing.push_back(Shard{index, names_.size()}.text());
      }
    }
    std::vector<std::string> problems = absences;
    if (!missing.empty()) {
      problems.insert(problems.begin(),
                      fmt::format("missing shards: {}", fmt::join(missing, ", ")));
    }
    if (problems.empty() && rows_ != manifest_.runs.size()) {
      problems.push_back(fmt::format("the shards hold {} of the grid's {}", rows_,
                                     counted(manifest_.runs.size(), "run")));
    }
    if (!problems.empty()) {
      throw InputError(fmt::format("{}", fmt::join(problems, "\n  ")));
    }
    return std::move(manifest_);
  }

 private:
  void start(const Results& file, const Shard& shard) {
    names_.resize(shard.count);
    manifest_.attributes = file.attributes();
    manifest_.attributes.erase("shard");
    manifest_.layouts = file.layouts();
    manifest_.datasets = file.datasets();
    manifest_.tensors = file.tensors();
    manifest_.seeds.resize(file.planned_seeds());
    manifest_.cells.resize(file.planned_runs() / file.planned_seeds());
    manifest_.ids.resize(file.planned_runs());
    manifest_.runs.resize(file.planned_runs());
    std::iota(manifest_.runs.begin(), manifest_.runs.end(), 0);
    for (const std::string& key : std::span(file.parameter_keys()).subspan(1)) {
      manifest_.columns.push_back(
          {.key = key, .codes = std::vector<std::uint32_t>(manifest_.cells.size())});
    }
    dictionaries_.resize(manifest_.columns.size());
  }

  void copy_rows(const Results& file) {
    const std::size_t seeds = manifest_.seeds.size();
    std::vector<std::size_t> cells;
    for (std::size_t row = 0; row < file.rows(); ++row) {
      const std::size_t run = file.place(row);
      manifest_.ids.at(run) = file.run_id(row);
      manifest_.seeds[run % seeds] = file.seed(row);
      manifest_.cells[cells.emplace_back(run / seeds)] = file.cell(row);
    }
    for (std::size_t index = 0; index < manifest_.columns.size(); ++index) {
      KeyColumn& joined = manifest_.columns[index];
      const KeyColumn column = file.parameter(joined.key);
      joined.is_numeric = column.is_numeric;
      joined.role = column.role;
      joined.is_choice = column.is_choice;
      for (std::size_t row = 0; row < cells.size(); ++row) {
        joined.codes[cells[row]] = dictionaries_[index].code(column[row], joined);
      }
    }
    rows_ += cells.size();
  }

  Manifest manifest_;
  std::vector<DictionaryEncoder<>> dictionaries_;
  std::string first_;
  /// Per shard, the file that holds it.
  std::vector<std::string> names_;
  std::size_t rows_ = 0;
};

}  // namespace

Shard Shard::parse(std::string_view text) {
  const auto read = [](std::string_view digits, std::size_t& number) {
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
    return error == std::errc{} && end == digits.end();
  };
  Shard shard;
  const std::size_t slash = text.find('/');
  if (slash == std::string_view::npos || !read(text.substr(0, slash), shard.index) ||
      !read(text.substr(slash + 1), shard.count) || shard.index >= shard.count ||
      shard.count > most_shards) {
    throw InputError(
        fmt::format("'{}' is not a shard: write I/N, with I from 0 to N - 1 and N at most {}", text,
                    most_shards));
  }
  return shard;
}

std::string Shard::text() const { return fmt::format("{}/{}", index, count); }

Manifest join_shards(std::span<const fs::path> files) {
  ShardMerger merger;
  std::vector<std::string> absences;
  for (const fs::path& path : files) {
    if (has_parts(path)) {
      absences.push_back(fmt::format("{} is unfinished", path.string()));
    } else if (!exists(path)) {
      absences.push_back(fmt::format("{} does not exist", path.string()));
    } else {
      merger.add(path);
    }
  }
  return std::move(merger).finish(absences);
}

}  // namespace trellis::store
