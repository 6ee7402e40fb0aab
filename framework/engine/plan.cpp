#include "engine/plan.hpp"

#include <algorithm>
#include <iterator>
#include <set>

#include <fmt/format.h>

#include "engine/checked_cell.hpp"
#include "engine/fields.hpp"
#include "engine/recording.hpp"
#include "engine/resources.hpp"
#include "grid/cell_memo.hpp"
#include "grid/threads.hpp"

namespace trellis {
namespace {

std::shared_ptr<const Method> whole(const MethodOutline& outline, const Plan& plan) {
  if (outline.whole) {
    return outline.whole;
  }
  const Settings settings = plan.grid().settings(outline.cell);
  const auto dataset = plan.data().facts(settings);
  const auto method =
      std::make_shared<Method>(first_problem(settings, *dataset, plan), dataset->rarer_class);
  method->vector_lanes = outline.footprint.vector_lanes;
  return method;
}

/// Equal where the same calls are asked for, and the same of them apply.
std::uint64_t usage_of(const Instruments& instruments) {
  std::string usage;
  instruments.for_each_call(
      [&](const InstrumentCall& call) { append_field(usage, kind_name(call.kind), call.text); });
  for (const auto& [call, reason] : instruments.left_out) {
    append_field(usage, call.key, call.text);
  }
  return hash_of(usage).low;
}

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
    identity_ += plan.outline->watch_field;
    plan.identity = hash_of(identity_);
    return plan;
  }

  /// Makes `plan` record all that `other`, which is the same run, asks for.
  void merge_recording(CellPlan& plan, const CellPlan& other) {
    Method method = *whole(*plan.outline, plan_);
    method.merge(*whole(*other.outline, plan_));
    std::vector<std::int64_t> epochs;
    std::ranges::set_union(plan.layout->epochs, other.layout->epochs, std::back_inserter(epochs));
    plan.layout = shared(
        std::make_shared<const RecordLayout>(layout_of(method, std::move(epochs), registry_)));
    plan.shape = shape_with(plan.shape, method.instruments);
    plan.outline = shared(plan.shape, std::make_shared<const MethodOutline>(
                                          outline_of(plan.outline->cell, std::move(method), true)));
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
  /// A cell that is checked ahead of its turn. It holds little, since memory is freed fastest by
  /// the thread that has just used it.
  struct Check {
    std::size_t cell = 0;
    std::shared_ptr<const PluginChoice> choices;
    std::exception_ptr error;
    /// With an outline of its own; and with a layout of its own if that is new.
    CellPlan plan;
    Settings::ReadLog axes_read;
    std::uint64_t usage = 0;
    /// Empty if the watched metric is always defined.
    std::string watch_key;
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
    constexpr std::size_t cells_a_thread = 512;
    constexpr std::size_t most_ticks_held = 1'000'000;
    const std::size_t count =
        1 + std::min({checks_made_ / 4, cells_a_thread * threads_, most_ticks_held / most_ticks_});
    checks_.clear();
    next_check_ = 0;
    for (const std::size_t cell :
         plans_.unknown_cells(first, std::min(first + count, grid_.cells))) {
      Check& check = checks_.emplace_back(Check{cell});
      try {
        check.choices = choices_of(cell);
      } catch (const InputError&) {
        check.error = std::current_exception();
      }
    }
    share_small_tasks(checks_.size(), threads_, [&](std::size_t index) {
      Check& check = checks_[index];
      try {
        if (!check.error) {
          make(check);
        }
      } catch (...) {
        check.error = std::current_exception();  // for its turn, so that the first fault is named
      }
    });
  }

  void make(Check& check) const {
    constexpr std::size_t most_methods_kept = 1000;
    const auto keys_read = std::make_shared<Settings::ReadLog>();
    const Settings settings = grid_.settings(check.cell, keys_read);
    auto [plan, method, layout] = check_cell(check.cell, settings, *check.choices, plan_);
    check.usage = usage_of(method.instruments);
    check.watch_key = may_be_undefined(method) ? watch_key_of(method, settings) : "";
    check.axes_read = plans_.axes_among(*keys_read);
    plan.layout = known_like(layout);
    if (!plan.layout) {
      plan.layout = std::make_shared<const RecordLayout>(std::move(layout));
    }
    const bool keeps = outlines_.size() < most_methods_kept ||
                       (check.choices->has_start && !settings.is(start_key, "none"));
    plan.outline =
        std::make_shared<const MethodOutline>(outline_of(check.cell, std::move(method), keeps));
    check.plan = std::move(plan);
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
    CellPlan& plan = check.plan;
    if (usages_noted_.insert(check.usage).second) {
      note_instruments(cell, *whole(*plan.outline, plan_));
    }
    if (!check.watch_key.empty() && watches_checked_.insert(check.watch_key).second) {
      check_watch(cell, plan);
    }
    plan.outline = shared(plan.shape, plan.outline);
    plan.layout = shared(plan.layout);
    most_ticks_ = std::max(most_ticks_, plan.layout->epochs.size());
    if (check.choices->has_start) {
      plan.start = start_of(cell, plan, check.axes_read);
    }
    return plans_.keep(cell, check.axes_read, std::move(plan));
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

  /// Equal where the same is watched on data that is split in the same way.
  [[nodiscard]] std::string watch_key_of(const Method& method, const Settings& settings) const {
    std::string key = method.watched_name + method.instruments.signature();
    for (const auto& entry : settings.values()) {
      if (is_of_data(grid_.column(entry.first).role) || entry.first == "train.loss") {
        append_field(key, entry.first, settings.read(entry));
      }
    }
    return key;
  }

  /// Looks at the rows of every seed.
  void check_watch(std::size_t cell, const CellPlan& plan) const {
    const Settings settings = grid_.settings(cell);
    const Method method = *whole(*plan.outline, plan_);
    const Problem problem = first_problem(settings, *plan.dataset, plan_);
    const std::size_t seeds = data_.is_same_for_all_seeds(settings) ? 1 : grid_.seeds.size();
    for (const std::uint64_t seed : std::span(grid_.seeds).first(seeds)) {
      check_watch_defined(method, problem,
                          *data_.prepare<double>(settings, seed, method.model.takes_tokens), seed);
    }
  }

  std::shared_ptr<const Start> start_of(std::size_t cell, const CellPlan& plan,
                                        Settings::ReadLog& axes_read) {
    const auto keys_read = std::make_shared<Settings::ReadLog>();
    const Settings settings = grid_.settings(cell, keys_read);
    const auto trained =
        settings.is(start_key, "none") ? nullptr : start_source_(settings, grid_.seeds);
    std::ranges::copy(plans_.axes_among(*keys_read), std::back_inserter(axes_read));
    if (!trained) {
      return nullptr;
    }
    auto& known = starts_[{trained.get(), plan.dataset.get(), plan.outline->tensors_hash}];
    if (!known) {
      known = std::make_shared<const Start>(trained, whole(*plan.outline, plan_)->model,
                                            plan.dataset->schema);
    }
    return known;
  }

  std::shared_ptr<const MethodOutline> shared(std::uint64_t shape,
                                              const std::shared_ptr<const MethodOutline>& outline) {
    return outlines_.try_emplace(shape, outline).first->second;
  }

  [[nodiscard]] std::shared_ptr<const RecordLayout> known_like(const RecordLayout& layout) const {
    const auto [first, end] = layouts_.equal_range({layout.epochs.size(), layout.epochs.back()});
    const auto found = std::find_if(first, end, [&](const auto& known) {
      return known.second.get() == &layout || *known.second == layout;
    });
    return found == end ? nullptr : found->second;
  }

  std::shared_ptr<const RecordLayout> shared(const std::shared_ptr<const RecordLayout>& layout) {
    if (auto known = known_like(*layout)) {
      return known;
    }
    layouts_.emplace(std::pair(layout->epochs.size(), layout->epochs.back()), layout);
    return layout;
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
  std::set<std::uint64_t> usages_noted_;
  std::set<std::string> watches_checked_;
  std::map<std::tuple<const TrainedRuns*, const DatasetFacts*, std::uint64_t>,
           std::shared_ptr<const Start>>
      starts_;
  std::unordered_map<std::uint64_t, std::shared_ptr<const MethodOutline>> outlines_;
  /// By their numbers of ticks and their last ones.
  std::multimap<std::pair<std::size_t, std::int64_t>, std::shared_ptr<const RecordLayout>> layouts_;
};

}  // namespace

Plan::Plan(const Grid& grid, const Registry& registry, const DataCache& data,
           const StartSource& starts, std::size_t threads)
    : grid_(&grid), registry_(&registry), data_(&data) {
  Planner planner(*this, starts, thread_count(threads), fingerprints_);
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
      if (cells_[cell].outline->counts_steps != cells_[0].outline->counts_steps) {
        throw InputError(
            "train." + cells_[cell].layout->unit,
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

std::shared_ptr<const Method> Plan::method(std::size_t cell) const {
  return whole(*cells_[cell].outline, *this);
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
