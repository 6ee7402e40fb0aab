#include "store/shards.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <numeric>
#include <queue>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "store/encoding.hpp"
#include "store/part.hpp"
#include "store/results_file.hpp"

namespace trellis::store {
namespace {

namespace fs = std::filesystem;

/// Runs that go to one shard together: a stretch of one shape's runs.
struct Bundle {
  const std::vector<std::size_t>* cells = nullptr;
  std::size_t first = 0;
  std::size_t count = 0;
  double cost = 0;
};

/// As wide as the widest pack, unless the shape has too few runs to share those out evenly.
std::size_t bundle_size(std::size_t runs, std::size_t shards) {
  constexpr std::size_t widest_pack = 64;
  constexpr std::size_t bundles_a_shard = 4;
  if (runs % shards == 0 && runs / shards <= widest_pack) {
    return runs / shards;
  }
  return std::clamp<std::size_t>(std::bit_floor(runs / (shards * bundles_a_shard)), 1, widest_pack);
}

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

class Joiner {
 public:
  void add(ResultsFile& file) {
    const std::string name = file.path();
    if (!file.attributes().contains("shard")) {
      throw InputError(fmt::format("{} is not a shard: it was not made with --shard", name));
    }
    const Shard shard = Shard::parse(file.attributes().at("shard"));
    if (names_.empty()) {
      start(file, shard);
    }
    const auto refusal = [&](const std::string& cause) {
      return InputError(fmt::format("{} and {} do not belong together: {}", first_, name, cause));
    };
    if (file.attributes().at("grid_hash") != manifest_.attributes.at("grid_hash")) {
      throw refusal(describe_mismatch(manifest_.attributes, file.attributes()));
    }
    if (encode(file.layouts()) + encode(file.datasets()) !=
        encode(manifest_.layouts) + encode(manifest_.datasets)) {
      throw refusal("the layouts or datasets of one were altered or damaged");
    }
    if (shard.count != names_.size()) {
      throw refusal(fmt::format("one is of {} shards and one of {}", names_.size(), shard.count));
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
      problems.push_back(
          fmt::format("the shards hold {} of the grid's {} runs", rows_, manifest_.runs.size()));
    }
    if (!problems.empty()) {
      throw InputError(fmt::format("{}", fmt::join(problems, "\n  ")));
    }
    return std::move(manifest_);
  }

 private:
  void start(ResultsFile& file, const Shard& shard) {
    first_ = file.path();
    names_.resize(shard.count);
    manifest_.attributes = file.attributes();
    manifest_.attributes.erase("shard");
    manifest_.layouts = file.layouts();
    manifest_.datasets = file.datasets();
    manifest_.seeds.resize(file.planned_seeds());
    manifest_.cells.resize(file.planned_runs() / file.planned_seeds());
    manifest_.ids.resize(file.planned_runs());
    manifest_.runs.resize(file.planned_runs());
    std::iota(manifest_.runs.begin(), manifest_.runs.end(), 0);
    for (const std::string& key : file.parameter_keys()) {
      manifest_.columns.push_back(
          {.key = key, .codes = std::vector<std::uint32_t>(manifest_.cells.size())});
    }
    dictionaries_.resize(manifest_.columns.size());
  }

  void copy_rows(ResultsFile& file) {
    const auto runs = file.runs();
    const std::size_t seeds = manifest_.seeds.size();
    for (std::size_t row = 0; row < runs.size(); ++row) {
      manifest_.ids.at(runs[row]) = file.run_id(row);
      manifest_.seeds[runs[row] % seeds] = file.seed(row);
      manifest_.cells.at(runs[row] / seeds) = file.cell(row);
    }
    for (std::size_t index = 0; index < manifest_.columns.size(); ++index) {
      KeyColumn& joined = manifest_.columns[index];
      const KeyColumn column = file.column("parameters/" + joined.key);
      joined.is_numeric = column.is_numeric;
      for (std::size_t row = 0; row < runs.size(); ++row) {
        joined.codes[runs[row] / seeds] = dictionaries_[index].code(column[row], joined);
      }
    }
    rows_ += runs.size();
  }

  Manifest manifest_;
  std::vector<Dictionary> dictionaries_;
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

std::vector<std::vector<std::size_t>> split_into_shards(const Plan& plan, std::size_t count) {
  const std::size_t seeds = plan.grid().seeds.size();
  const auto cells = plan.cells();
  std::map<RunId, std::size_t> first_of_identity;
  std::map<std::uint64_t, std::vector<std::size_t>> cells_of_shape;
  for (std::size_t cell = 0; cell < cells.size(); ++cell) {
    if (first_of_identity.try_emplace(cells[cell].identity, cell).second) {
      cells_of_shape[cells[cell].shape].push_back(cell);
    }
  }

  std::vector<Bundle> bundles;
  for (const auto& [shape, members] : cells_of_shape) {
    const std::size_t runs = members.size() * seeds;
    const std::size_t size = bundle_size(runs, count);
    for (std::size_t place = 0; place < runs; ++place) {
      if (place % size == 0) {
        bundles.push_back({&members, place});
      }
      ++bundles.back().count;
      bundles.back().cost += cells[members[place / seeds]].cost + 1;
    }
  }
  // Ties go by the grid's order, since a shape's hash need not be the same in every build.
  std::ranges::sort(bundles, {}, [](const Bundle& bundle) {
    return std::tuple(-bundle.cost, bundle.cells->front(), bundle.first);
  });

  using Load = std::pair<double, std::uint32_t>;
  std::priority_queue<Load, std::vector<Load>, std::greater<>> lightest;
  for (std::uint32_t shard = 0; shard < count; ++shard) {
    lightest.emplace(0, shard);
  }
  std::vector<std::uint32_t> shard_of_run(plan.grid().runs());
  for (const Bundle& bundle : bundles) {
    const auto [load, shard] = lightest.top();
    lightest.pop();
    lightest.emplace(load + bundle.cost, shard);
    for (std::size_t place = bundle.first; place < bundle.first + bundle.count; ++place) {
      shard_of_run[(*bundle.cells)[place / seeds] * seeds + place % seeds] = shard;
    }
  }

  std::vector<std::vector<std::size_t>> shards(count);
  for (std::size_t cell = 0; cell < cells.size(); ++cell) {
    const std::size_t first = first_of_identity[cells[cell].identity];
    for (std::size_t seed = 0; seed < seeds; ++seed) {
      shards[shard_of_run[first * seeds + seed]].push_back(cell * seeds + seed);
    }
  }
  return shards;
}

Manifest join_shards(std::span<const fs::path> files) {
  Joiner joiner;
  std::vector<std::string> absences;
  for (const fs::path& path : files) {
    if (!numbered_files(parts_folder(path), Part::extension).empty()) {
      absences.push_back(fmt::format("{} is unfinished", path.string()));
    } else if (!exists(path)) {
      absences.push_back(fmt::format("{} does not exist", path.string()));
    } else {
      ResultsFile file(path);
      file.guarded([&] { joiner.add(file); });
    }
  }
  return std::move(joiner).finish(absences);
}

}  // namespace trellis::store
