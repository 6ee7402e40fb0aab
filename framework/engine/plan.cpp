#include "engine/plan.hpp"

#include <algorithm>
#include <fstream>
#include <iterator>

#include <fmt/format.h>
#include <xxhash.h>

#include "engine/method.hpp"
#include "engine/recording.hpp"

namespace trellis {
namespace {

RunId hash_of(std::string_view text) {
  const XXH128_hash_t hash = XXH3_128bits(text.data(), text.size());
  return {hash.high64, hash.low64};
}

void append_field(std::string& text, std::string_view key, std::string_view value) {
  text.append(key).append("=").append(value).push_back('\0');
}

/// The keys that the cells with one choice of plugins have, and what follows from that choice.
struct Choices {
  std::vector<DeclaredKey> keys;
  std::uint64_t code = 0;
  std::size_t vector_bytes = 0;
};

class Planner {
 public:
  Planner(const Grid& grid, const Registry& registry, const DataCache& data,
          std::map<std::string, std::string>& fingerprints)
      : grid_(grid), registry_(registry), data_(data), fingerprints_(fingerprints) {
    fingerprints_["engine"] = trellis_fingerprint;
  }

  CellPlan plan(std::size_t cell) {
    const Settings settings = grid_.settings(cell);
    const Choices& choices = choices_of(cell, settings);
    CellPlan plan{.code = choices.code, .dataset = data_.facts(settings)};
    Method method(settings, plan.dataset->schema, data_.sizes(settings, grid_.seeds[0]), registry_);
    method.vector_lanes = choices.vector_bytes / method.real_bytes;
    constexpr double overhead = 3000;
    plan.cost =
        overhead + method.model.pass_cost + method.optimizer.epochs * method.optimizer.epoch_cost;
    plan.weights = method.model.weights;

    std::string identity = plan.dataset->content_hash;
    std::string shape = fmt::format("{} {} {} {}", identity, method.sizes.rows[0],
                                    method.sizes.rows[1], method.sizes.rows[2]);
    std::string recording = std::to_string(method.optimizer.epochs);
    for (const DeclaredKey& declared : choices.keys) {
      const std::string& key = declared.key;
      const std::string& value = settings.values().find(key)->second;
      if (key.starts_with("train.record")) {
        append_field(recording, key, value);
        continue;
      }
      const bool is_data = key.starts_with("dataset.");
      const auto type = declared.parameter->type;
      if (type != Parameter::Type::path && type != Parameter::Type::paths) {
        append_field(identity, key, value);
      } else if (!is_data) {
        append_field(identity, key, content_of(settings, declared));
      }
      const bool is_per_lane = key == "train.epochs" || key == "train.patience" ||
                               (type == Parameter::Type::real && parse_number(value));
      if (!is_data) {
        append_field(shape, key, is_per_lane ? "" : value);
      }
    }
    plan.identity = hash_of(identity);
    plan.shape = hash_of(shape).low;
    set_method(plan, method);
    auto& layout = layouts_[{plan.shape, recording}];
    if (!layout) {
      layout = shared(layout_of(method, recorded_epochs(settings, method.optimizer.epochs)));
    }
    plan.layout = layout;
    return plan;
  }

  /// Makes `plan` record all that `other`, which is the same run, asks for.
  void widen(CellPlan& plan, const CellPlan& other) {
    Method method = *plan.method;
    method.records_gradient_norm |= other.method->records_gradient_norm;
    method.records_weight_norm |= other.method->records_weight_norm;
    method.records_weights |= other.method->records_weights;
    std::vector<std::int64_t> epochs;
    std::ranges::set_union(plan.layout->epochs, other.layout->epochs, std::back_inserter(epochs));
    plan.layout = shared(layout_of(method, std::move(epochs)));
    set_method(plan, method);
  }

 private:
  const Choices& choices_of(std::size_t cell, const Settings& settings) {
    // Numbers choose no plugin and bring no keys, so only whether they apply matters.
    std::vector<std::uint32_t> signature;
    signature.reserve(grid_.columns.size());
    for (const KeyColumn& column : grid_.columns) {
      signature.push_back(column.is_numeric ? column[cell].empty() : column.codes[cell]);
    }
    const auto [known, is_new] = choices_.try_emplace(signature);
    Choices& choices = known->second;
    if (is_new) {
      choices.keys = registry_.declared_keys(settings);
      std::ranges::sort(choices.keys, {}, &DeclaredKey::key);
      std::string code = trellis_fingerprint;
      for (const DeclaredKey& declared : choices.keys) {
        if (const LoadedPlugin* plugin = declared.chosen) {
          code += plugin->fingerprint;
          choices.vector_bytes = std::max(choices.vector_bytes, plugin->vector_bytes);
          fingerprints_[fmt::format("{}/{}", kind_name(plugin->kind), plugin->name)] =
              plugin->fingerprint;
        }
      }
      choices.code = hash_of(code).low;
    }
    return choices;
  }

  /// A hash of the files that a key names, which stands for their paths in a run's id.
  const std::string& content_of(const Settings& settings, const DeclaredKey& declared) {
    const std::string& value = settings.text(declared.key);
    std::string& content = contents_[value];
    if (content.empty()) {
      const bool is_list = declared.parameter->type == Parameter::Type::paths;
      for (const std::string& path : is_list ? split_items(value) : Words{value}) {
        std::ifstream file(path, std::ios::binary);
        if (!file) {
          throw InputError(declared.key, fmt::format("{} cannot be opened", path));
        }
        content +=
            std::to_string(hash_of(std::string(std::istreambuf_iterator<char>(file), {})).low);
      }
    }
    return content;
  }

  /// Runs that record different extras get different shapes, since a pack measures as one.
  void set_method(CellPlan& plan, const Method& method) {
    plan.shape = plan.shape >> 3U << 3U | (method.records_gradient_norm ? 1U : 0U) |
                 (method.records_weight_norm ? 2U : 0U) | (method.records_weights ? 4U : 0U);
    auto& known = methods_[plan.shape];
    if (!known) {
      known = std::make_shared<const Method>(method);
    }
    plan.method = known;
  }

  std::shared_ptr<const RecordLayout> shared(RecordLayout layout) {
    auto& alike = distinct_layouts_[{layout.epochs.size(), layout.epochs.back()}];
    const auto found =
        std::ranges::find_if(alike, [&](const auto& known) { return *known == layout; });
    return found != alike.end()
               ? *found
               : alike.emplace_back(std::make_shared<const RecordLayout>(std::move(layout)));
  }

  const Grid& grid_;
  const Registry& registry_;
  const DataCache& data_;
  std::map<std::string, std::string>& fingerprints_;
  std::map<std::vector<std::uint32_t>, Choices> choices_;
  std::map<std::string, std::string> contents_;
  std::map<std::uint64_t, std::shared_ptr<const Method>> methods_;
  std::map<std::pair<std::uint64_t, std::string>, std::shared_ptr<const RecordLayout>> layouts_;
  std::map<std::pair<std::size_t, std::int64_t>, std::vector<std::shared_ptr<const RecordLayout>>>
      distinct_layouts_;
};

}  // namespace

Plan::Plan(const Grid& grid, const Registry& registry, const DataCache& data)
    : grid_(&grid), registry_(&registry), data_(&data) {
  Planner planner(grid, registry, data, fingerprints_);
  std::map<RunId, std::size_t> first_cells;
  cells_.reserve(grid.cells);
  for (std::size_t cell = 0; cell < grid.cells; ++cell) {
    try {
      const CellPlan& plan = cells_.emplace_back(planner.plan(cell));
      CellPlan& first = cells_[first_cells.try_emplace(plan.identity, cell).first->second];
      if (first.layout != plan.layout) {
        planner.widen(first, plan);
      }
    } catch (const InputError& error) {
      throw grid.locate(cell, error);
    }
  }
  if (first_cells.size() < cells_.size()) {
    for (CellPlan& plan : cells_) {
      plan = cells_[first_cells[plan.identity]];
    }
  }
}

RunId Plan::id(std::size_t run) const {
  const RunId& identity = of_run(run).identity;
  const std::array<std::uint64_t, 3> words{identity.high, identity.low, grid_->seed_of(run)};
  return hash_of({reinterpret_cast<const char*>(words.data()), sizeof(words)});
}

}  // namespace trellis
