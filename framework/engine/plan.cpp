#include "engine/plan.hpp"

#include <algorithm>
#include <fstream>
#include <iterator>
#include <set>

#include <fmt/format.h>
#include <xxhash.h>

#include <trellis/objective.hpp>

#include "engine/method.hpp"
#include "engine/recording.hpp"
#include "grid/cell_memo.hpp"
#include "records/encoding.hpp"
#include "registry/cpu_level.hpp"
#include "sdk/call_parser.hpp"

namespace trellis {
namespace {

RunId hash_of(std::string_view text) {
  const XXH128_hash_t hash = XXH3_128bits(text.data(), text.size());
  return {hash.high64, hash.low64};
}

void append_field(std::string& text, std::string_view key, std::string_view value) {
  text.append(key).append("=").append(value).push_back('\0');
}

/// Text that the cells with one choice of plugins share, and then a value that varies among them.
struct IdentityPiece {
  std::string text;
  const KeyColumn* column = nullptr;
};

/// The keys that the cells with one choice of plugins have, and what follows from that choice.
struct PluginChoice {
  std::vector<DeclaredKey> keys;
  std::vector<IdentityPiece> identity;
  std::uint64_t code = 0;
  std::size_t vector_bytes = 0;
  /// Whether `model.start` is set. It is not among the keys, as the weights stand for it.
  bool has_start = false;
};

class Planner {
 public:
  Planner(const Grid& grid, const Registry& registry, const DataCache& data,
          const StartSource& source, std::map<std::string, std::string>& fingerprints)
      : grid_(grid),
        registry_(registry),
        data_(data),
        start_source_(source),
        fingerprints_(fingerprints),
        choices_(grid),
        plans_(grid) {
    fingerprints_["engine"] = trellis_fingerprint;
  }

  CellPlan plan(std::size_t cell) {
    const PluginChoice& choices =
        choices_.of(cell, [&](const Settings& settings) { return choices_of(settings); });
    CellPlan plan = plans_.of(cell, [&](const Settings& settings) {
      try {
        return checked(cell, settings, choices);
      } catch (const InputError& error) {
        throw with_call_named(error, settings, choices.keys);
      }
    });
    identity_ = plan.dataset->content_hash;
    for (const auto& [text, column] : choices.identity) {
      identity_ += text;
      if (column != nullptr) {
        identity_ += (*column)[cell];
      }
    }
    append_watch(*plan.method);
    plan.identity = hash_of(identity_);
    return plan;
  }

  /// Makes `plan` record all that `other`, which is the same run, asks for.
  void merge_recording(CellPlan& plan, const CellPlan& other) {
    Method method = *plan.method;
    method.merge(*other.method);
    std::vector<std::int64_t> epochs;
    std::ranges::set_union(plan.layout->epochs, other.layout->epochs, std::back_inserter(epochs));
    plan.layout = shared(layout_of(method, std::move(epochs), registry_));
    set_method(plan, std::move(method));
  }

  /// Like a key, a monitor or a metric applies where it can, but it must apply somewhere.
  void check_instruments_apply() const {
    for (const auto& [call, refusal] : left_out_) {
      if (!applied_.contains(call)) {
        throw grid_.locate(refusal.first, refusal.second);
      }
    }
  }

 private:
  /// A watched metric decides where a run ends, so all that it depends on enters the id.
  void append_watch(const Method& method) {
    if (const std::string& name = method.watched_name; !name.empty() && name != default_watch) {
      const InstrumentCall* call = method.instruments.source_of(name);
      append_field(identity_, "train.watch", name);
      identity_ += call == nullptr ? "" : method.instruments.meaning_of(*call);
    }
  }

  void note_instruments(std::size_t cell, Method& method) {
    method.instruments.for_each_call([&](const InstrumentCall& call) {
      const LoadedPlugin& plugin = registry_.load(call.kind, call.name);
      method.vector_lanes = std::max(method.vector_lanes, plugin.vector_bytes / method.real_bytes);
      note_fingerprint(plugin);
      applied_.emplace(call.kind, call.text);
    });
    for (const auto& [call, reason] : method.instruments.left_out) {
      if (!call.key.empty()) {
        left_out_.try_emplace({call.kind, call.text}, cell, call.refusal(reason));
      }
    }
  }

  void note_fingerprint(const LoadedPlugin& plugin) {
    fingerprints_[fmt::format("{}/{}", kind_name(plugin.kind), plugin.name)] = plugin.fingerprint;
  }

  /// Looks at the rows of every seed, once for each way of splitting the data.
  void check_watch(const Method& method, const Problem& problem, const Settings& settings) {
    std::string key = method.watched_name + method.instruments.signature();
    for (const auto& entry : settings.values()) {
      if (is_of_data(grid_.column(entry.first).role) || entry.first == "train.loss") {
        append_field(key, entry.first, settings.read(entry));
      }
    }
    if (!watches_checked_.insert(key).second) {
      return;
    }
    const std::size_t seeds = data_.is_same_for_all_seeds(settings) ? 1 : grid_.seeds.size();
    for (const std::uint64_t seed : std::span(grid_.seeds).first(seeds)) {
      check_watch_defined(method, problem,
                          *data_.prepare<double>(settings, seed, method.model.takes_tokens), seed);
    }
  }

  PluginChoice choices_of(const Settings& settings) {
    PluginChoice choices{registry_.declared_keys(settings)};
    choices.has_start =
        registry_.get<ModelPlugin>(settings.text("model.type")).takes_start() &&
        std::erase_if(choices.keys, [](const DeclaredKey& declared) {
          return declared.key == start_key && declared.parameter->type == Parameter::Type::path;
        }) > 0;
    std::ranges::sort(choices.keys, {}, &DeclaredKey::key);
    choices.identity = identity_pieces(settings, choices.keys);
    std::string code = trellis_fingerprint;
    choices.vector_bytes = vector_bytes(registry_.cpu_level());  // of the shared kernels
    for (const DeclaredKey& declared : choices.keys) {
      if (declared.parameter->role == Role::recording) {
        continue;  // its plugins are among the layout's sources
      }
      for (const LoadedPlugin* plugin : declared.plugins()) {
        code += plugin->fingerprint;
        choices.vector_bytes = std::max(choices.vector_bytes, plugin->vector_bytes);
        note_fingerprint(*plugin);
      }
    }
    choices.code = hash_of(code).low;
    return choices;
  }

  /// Together they spell a field for each key that can change a run's numbers.
  std::vector<IdentityPiece> identity_pieces(const Settings& settings,
                                             std::span<const DeclaredKey> keys) {
    std::vector<IdentityPiece> pieces(1);
    for (const DeclaredKey& declared : keys) {
      const std::string& key = declared.key;
      const auto type = declared.parameter->type;
      const bool is_path = type == Parameter::Type::path || type == Parameter::Type::paths;
      const KeyColumn& column = grid_.column(key);
      if (column.role == Role::recording || key == "train.watch" ||
          (is_path && is_of_data(column.role))) {
        continue;
      }
      if (!declared.parameter->is_default_in_id &&
          settings.is(key, declared.parameter->fallback.value_or(""))) {
        continue;
      }
      if (const auto calls = calls_with_contents(settings, declared)) {
        append_field(pieces.back().text, key, *calls);
      } else if (is_path || column.values.size() == 1) {
        append_field(pieces.back().text, key,
                     is_path ? content_of(settings, declared) : column.values[0]);
      } else {
        pieces.back().text += key + '=';
        pieces.back().column = &column;
        pieces.push_back({{'\0'}});
      }
    }
    return pieces;
  }

  /// All of a cell's plan but its identity. It leaves the values of plain real keys to the plugins'
  /// checks, so a sweep over rates that none of them reads is checked once.
  CellPlan checked(std::size_t cell, const Settings& settings, const PluginChoice& choices) {
    CellPlan plan{.code = choices.code, .dataset = data_.facts(settings)};
    const Problem problem = problem_of(settings, plan.dataset->schema,
                                       data_.sizes(settings, grid_.seeds[0]), registry_);
    Method method(problem, plan.dataset->rarer_class);
    method.vector_lanes = choices.vector_bytes / method.real_bytes;
    note_instruments(cell, method);
    if (may_be_undefined(method)) {
      check_watch(method, problem, settings);
    }
    constexpr double overhead = 3000;
    const double tick_cost = method.counts_steps ? method.step_cost() : method.optimizer.epoch_cost;
    plan.cost = overhead + method.model.pass_cost + method.optimizer.epochs * tick_cost;
    plan.weights = method.model.weights;

    std::string shape = fmt::format("{} {} {} {}", plan.dataset->content_hash, method.sizes.rows[0],
                                    method.sizes.rows[1], method.sizes.rows[2]);
    std::string recording = std::to_string(method.optimizer.epochs);
    for (const auto& [key, parameter, chosen, called] : choices.keys) {
      if (parameter->role == Role::recording) {
        append_field(recording, key, settings.text(key));
      } else if (parameter->type == Parameter::Type::calls) {
        const ParsedCalls calls = parse_calls(settings, key, *parameter, registry_);
        check_rounding(calls, key, settings.text("experiment.precision"));
        append_field(shape, key, shape_of(calls));
      } else if (!is_of_data(grid_.column(key).role)) {
        const bool is_per_lane = key == problem.length_key() || key == "train.patience" ||
                                 (parameter->type == Parameter::Type::real &&
                                  (parameter->is_numeric() || parse_number(settings.text(key))));
        append_field(shape, key, is_per_lane ? std::string_view() : settings.text(key));
      }
    }
    for (const WeightGroup& group : method.model.groups) {
      append_field(shape, group.scope, std::to_string(group.count));
    }
    append_field(shape, "shaped", shapes_loss(problem) ? "yes" : "");
    plan.shape = hash_of(shape).low;
    const std::int64_t ticks = method.optimizer.epochs;  // the shared method has another cell's
    set_method(plan, std::move(method));
    auto& layout = layouts_[{plan.shape, recording}];
    if (!layout) {
      layout = shared(layout_of(*plan.method, recorded_ticks(settings, ticks), registry_));
    }
    plan.layout = layout;
    if (choices.has_start && !settings.is(start_key, "none")) {
      plan.start = start_of(settings, plan);
    }
    return plan;
  }

  std::shared_ptr<const Start> start_of(const Settings& settings, const CellPlan& plan) {
    const ModelPlan& model = plan.method->model;
    const auto trained = start_source_(settings, grid_.seeds);
    auto& known =
        starts_[{trained.get(), plan.dataset.get(), encode(model.tensors, model.state_tensors)}];
    if (!known) {
      known = std::make_shared<const Start>(trained, model, plan.dataset->schema);
    }
    return known;
  }

  /// A hash of the files that a key names, which stands for their paths in a run's id.
  std::string content_of(const Settings& settings, const DeclaredKey& declared) {
    const std::string& value = settings.text(declared.key);
    const bool is_list = declared.parameter->type == Parameter::Type::paths;
    std::string content;
    for (const std::string& path : is_list ? split_items(value) : Words{value}) {
      content += content_of(path, declared.key);
    }
    return content;
  }

  const std::string& content_of(const std::string& path, const std::string& key) {
    std::string& content = contents_[path];
    if (content.empty()) {
      std::ifstream file(path, std::ios::binary);
      if (!file) {
        throw InputError(key, fmt::format("{} cannot be opened", path));
      }
      content = std::to_string(hash_of(std::string(std::istreambuf_iterator<char>(file), {})).low);
    }
    return content;
  }

  /// If a key holds calls that name files, those calls with the files' contents for their paths.
  std::optional<std::string> calls_with_contents(const Settings& settings,
                                                 const DeclaredKey& declared) {
    if (declared.called.empty()) {
      return std::nullopt;
    }
    const auto content = [&](std::string_view path) {
      return content_of(std::string(path), declared.key);
    };
    std::string text = canonical_text(
        parse_calls(settings, declared.key, *declared.parameter, registry_, {.path = content}));
    if (text == settings.values().at(declared.key)) {
      return std::nullopt;
    }
    std::ignore = settings.text(declared.key);  // so that no other list shares this answer
    return text;
  }

  InputError with_call_named(InputError error, const Settings& settings,
                             std::span<const DeclaredKey> keys) const {
    for (const auto& [key, parameter, chosen, called] : keys) {
      if (!called.empty()) {
        error =
            trellis::with_call_named(error, key, parse_calls(settings, key, *parameter, registry_));
      }
    }
    return error;
  }

  /// Runs with different instruments get different shapes, since a pack measures as one.
  void set_method(CellPlan& plan, Method method) {
    plan.shape = hash_of(fmt::format("{} {}", plan.shape, method.instruments.signature())).low;
    auto& known = methods_[plan.shape];
    if (!known) {
      known = std::make_shared<const Method>(std::move(method));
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
  const StartSource& start_source_;
  std::map<std::string, std::string>& fingerprints_;
  CellMemo<PluginChoice> choices_;
  CellMemo<CellPlan> plans_;
  std::string identity_;
  std::set<std::pair<Kind, std::string>> applied_;
  /// Each with the first cell that leaves it out, and why.
  std::map<std::pair<Kind, std::string>, std::pair<std::size_t, InputError>> left_out_;
  std::set<std::string> watches_checked_;
  std::map<std::string, std::string> contents_;
  std::map<std::tuple<const TrainedRuns*, const DatasetFacts*, std::string>,
           std::shared_ptr<const Start>>
      starts_;
  std::map<std::uint64_t, std::shared_ptr<const Method>> methods_;
  std::map<std::pair<std::uint64_t, std::string>, std::shared_ptr<const RecordLayout>> layouts_;
  std::map<std::pair<std::size_t, std::int64_t>, std::vector<std::shared_ptr<const RecordLayout>>>
      distinct_layouts_;
};

}  // namespace

Plan::Plan(const Grid& grid, const Registry& registry, const DataCache& data,
           const StartSource& starts)
    : grid_(&grid), registry_(&registry), data_(&data) {
  Planner planner(grid, registry, data, starts, fingerprints_);
  const auto for_cell = [&](std::size_t cell, const auto& work) {
    try {
      work();
    } catch (const InputError& error) {
      throw grid.locate(cell, error);
    }
  };
  std::vector<std::pair<RunId, std::size_t>> by_identity;
  by_identity.reserve(grid.cells);
  cells_.reserve(grid.cells);
  for (std::size_t cell = 0; cell < grid.cells; ++cell) {
    for_cell(cell, [&] {
      cells_.push_back(planner.plan(cell));
      if (cells_[cell].method->counts_steps != cells_[0].method->counts_steps) {
        throw InputError(
            fmt::format("train.{}", cells_[cell].method->unit()),
            "some runs count epochs and others `train.steps`, but a grid uses one unit");
      }
    });
    by_identity.emplace_back(cells_[cell].identity, cell);
  }
  planner.check_instruments_apply();
  // Cells of one identity are the same runs, which record all that any of those cells asks for.
  std::ranges::sort(by_identity);
  for (auto first = by_identity.begin(), end = first; first != by_identity.end();) {
    CellPlan& merged = cells_[first->second];
    for (; end != by_identity.end() && end->first == merged.identity; ++end) {
      if (const CellPlan& other = cells_[end->second]; other.layout != merged.layout) {
        for_cell(end->second, [&] { planner.merge_recording(merged, other); });
      }
    }
    while (++first != end) {
      CellPlan& cell = cells_[first->second];
      auto start = std::move(cell.start);
      cell = merged;
      cell.start = std::move(start);
    }
  }
}

RunId Plan::id(std::size_t run) const {
  const CellPlan& cell = of_run(run);
  const RunId taken = cell.start ? cell.start->hashes()[run % grid_->seeds.size()] : RunId{};
  const std::array<std::uint64_t, 5> words{cell.identity.high, cell.identity.low,
                                           grid_->seed_of(run), taken.high, taken.low};
  const std::size_t used = cell.start ? 5 : 3;
  return hash_of({reinterpret_cast<const char*>(words.data()), used * sizeof(words[0])});
}

}  // namespace trellis
