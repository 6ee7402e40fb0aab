#include "engine/plan.hpp"

#include <algorithm>
#include <iterator>
#include <set>

#include <fmt/format.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include "engine/checked_cell.hpp"
#include "engine/fields.hpp"
#include "engine/recording.hpp"
#include "engine/resources.hpp"
#include "grid/cell_memo.hpp"
#include "records/encoding.hpp"

namespace trellis {
namespace {

class Planner {
 public:
  Planner(const Plan& plan, const StartSource& source, std::size_t threads,
          std::map<std::string, std::string>& fingerprints)
      : plan_(plan),
        grid_(plan.grid()),
        registry_(plan.registry()),
        data_(plan.data()),
        start_source_(source),
        threads_(threads),
        fingerprints_(fingerprints),
        chooser_(grid_, registry_),
        choices_(grid_, &CallHashes::plugins),
        plans_(grid_, &CallHashes::pattern) {
    fingerprints_["engine"] = trellis_fingerprint;
  }

  CellPlan plan(std::size_t cell) {
    const CellPlan* known = plans_.find(cell);
    CellPlan plan = known != nullptr ? *known : new_plan(cell);
    identity_ = plan.dataset->content_hash;
    for (const auto& [text, column] : choices_of(cell)->identity) {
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
    plan.shape = shape_with(plan.shape, method.instruments);
    set_method(plan, method);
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
  /// A cell that is checked ahead of its turn.
  struct Check {
    std::size_t cell = 0;
    std::shared_ptr<const PluginChoice> choices;
    std::shared_ptr<Settings::ReadLog> keys_read = std::make_shared<Settings::ReadLog>();
    std::optional<CheckedCell> checked;
    std::exception_ptr error;
  };

  const std::shared_ptr<const PluginChoice>& choices_of(std::size_t cell) {
    if (const auto* known = choices_.find(cell)) {
      return *known;
    }
    const auto keys_read = std::make_shared<Settings::ReadLog>();
    const Settings settings = grid_.settings(cell, keys_read);  // the log points into them
    auto choices = std::make_shared<const PluginChoice>(chooser_.choices_of(settings));
    for (const LoadedPlugin* plugin : choices->plugins) {
      note_fingerprint(*plugin);
    }
    return choices_.keep(cell, *keys_read, std::move(choices));
  }

  /// The more checks a grid has needed, the more of the coming ones are made at once, in parallel.
  void check_from(std::size_t first) {
    constexpr std::size_t cells_a_thread = 128;
    constexpr std::size_t fewest_shared = 16;
    constexpr std::size_t most_ticks_held = 1'000'000;
    const std::size_t count =
        1 + std::min({checks_made_ / 4, cells_a_thread * threads_, most_ticks_held / most_ticks_});
    const std::vector<std::size_t> cells =
        plans_.unknown_cells(first, std::min(first + count, grid_.cells));
    checks_.resize(cells.size());  // not cleared, so that the threads share the freeing too
    next_check_ = 0;
    for (std::size_t index = 0; index < cells.size(); ++index) {
      checks_[index].cell = cells[index];
      checks_[index].error = nullptr;
      try {
        checks_[index].choices = choices_of(cells[index]);
      } catch (const InputError&) {
        checks_[index].error = std::current_exception();
      }
    }
    const auto make = [&](Check& check) {
      try {
        check.keys_read->clear();
        if (!check.error) {
          check.checked =
              check_cell(grid_.settings(check.cell, check.keys_read), *check.choices, plan_);
        }
      } catch (...) {
        check.error = std::current_exception();  // for its turn, so that the first fault is named
      }
    };
    if (cells.size() < fewest_shared) {
      std::ranges::for_each(checks_, make);
    } else {
      tbb::task_arena(static_cast<int>(threads_)).execute([&] {
        tbb::parallel_for(std::size_t{0}, checks_.size(),
                          [&](std::size_t index) { make(checks_[index]); });
      });
    }
  }

  const CellPlan& new_plan(std::size_t cell) {
    while (next_check_ < checks_.size() && checks_[next_check_].cell < cell) {
      ++next_check_;
    }
    if (next_check_ == checks_.size() || checks_[next_check_].cell != cell) {
      check_from(cell);
    }
    ++checks_made_;
    Check& check = checks_[next_check_];
    if (check.error) {
      std::rethrow_exception(check.error);
    }
    auto& [settings, plan, method, layout] = *check.checked;
    note_instruments(cell, method);
    if (may_be_undefined(method)) {
      check_watch(method, problem_of(settings, plan.dataset->schema, method.sizes, registry_),
                  settings);
    }
    set_method(plan, method);
    plan.layout = shared(layout);
    most_ticks_ = std::max(most_ticks_, layout.epochs.size());
    if (check.choices->has_start && !settings.is(start_key, "none")) {
      plan.start = start_of(settings, plan);
    }
    return plans_.keep(cell, *check.keys_read, plan);
  }

  void set_method(CellPlan& plan, Method& method) {
    auto& known = methods_[plan.shape];
    if (!known) {
      known = std::make_shared<const Method>(std::move(method));
    }
    plan.method = known;
  }

  /// A watched metric decides where a run ends, so all that it depends on enters the id.
  void append_watch(const Method& method) {
    if (const std::string& name = method.watched_name; !name.empty() && name != default_watch) {
      const InstrumentCall* call = method.instruments.source_of(name);
      append_field(identity_, "train.watch", name);
      identity_ += call == nullptr ? "" : method.instruments.meaning_of(*call);
    }
  }

  void note_instruments(std::size_t cell, const Method& method) {
    method.instruments.for_each_call([&](const InstrumentCall& call) {
      if (applied_.insert({call.kind, call.text}).second) {
        note_fingerprint(registry_.load(call.kind, call.name));
      }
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

  std::shared_ptr<const RecordLayout> shared(const RecordLayout& layout) {
    auto& alike = distinct_layouts_[{layout.epochs.size(), layout.epochs.back()}];
    const auto found =
        std::ranges::find_if(alike, [&](const auto& known) { return *known == layout; });
    return found != alike.end() ? *found
                                : alike.emplace_back(std::make_shared<const RecordLayout>(layout));
  }

  const Plan& plan_;
  const Grid& grid_;
  const Registry& registry_;
  const DataCache& data_;
  const StartSource& start_source_;
  std::size_t threads_;
  std::map<std::string, std::string>& fingerprints_;
  PluginChooser chooser_;
  CellMemo<std::shared_ptr<const PluginChoice>> choices_;
  CellMemo<CellPlan> plans_;
  std::vector<Check> checks_;
  std::size_t next_check_ = 0;
  std::size_t checks_made_ = 0;
  /// That a checked cell records.
  std::size_t most_ticks_ = 1;
  std::string identity_;
  std::set<std::pair<Kind, std::string>> applied_;
  /// Each with the first cell that leaves it out, and why.
  std::map<std::pair<Kind, std::string>, std::pair<std::size_t, InputError>> left_out_;
  std::set<std::string> watches_checked_;
  std::map<std::tuple<const TrainedRuns*, const DatasetFacts*, std::string>,
           std::shared_ptr<const Start>>
      starts_;
  std::unordered_map<std::uint64_t, std::shared_ptr<const Method>> methods_;
  std::map<std::pair<std::size_t, std::int64_t>, std::vector<std::shared_ptr<const RecordLayout>>>
      distinct_layouts_;
};

}  // namespace

Plan::Plan(const Grid& grid, const Registry& registry, const DataCache& data,
           const StartSource& starts, std::size_t threads)
    : grid_(&grid), registry_(&registry), data_(&data) {
  Planner planner(*this, starts, threads > 0 ? threads : usable_cores(), fingerprints_);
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
