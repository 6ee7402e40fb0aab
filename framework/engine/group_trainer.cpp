#include "engine/group_trainer.hpp"

#include <algorithm>
#include <limits>
#include <list>
#include <map>
#include <optional>

#include "engine/pack_trainer.hpp"

namespace trellis {
namespace {

/// How long a pack trains before its worker hands on records and looks for a cancellation.
constexpr auto time_slice = std::chrono::milliseconds(100);

template <class T>
class GroupTrainer {
 public:
  GroupTrainer(const Plan& plan, const RunGroup& group, const Training& training, const Host& host)
      : plan_(plan), group_(group), training_(training), host_(host), runs_(group.runs.size()) {}

  void train() {
    // A pack's runs agree in their step, in where they are pruned and, as grouped rows may split
    // unevenly, in their sizes.
    std::map<std::tuple<SplitSizes, bool, std::int64_t, std::int64_t>, Runs> compatible_runs;
    const auto prepared = prepare_together();
    for (std::size_t place = 0; place < runs_.size(); ++place) {
      Run<T>& run = runs_[place];
      run.index = group_.runs[place];
      reset(run);
      try {
        prepare(run, place > 0 ? &runs_[place - 1] : nullptr);
      } catch (const std::exception& error) {
        fail(run, error);
        continue;
      }
      resume(run);
      compatible_runs[{sizes_of(run), run.progress.state.empty(), run.progress.step,
                       pruning_tick(run)}]
          .push_back(&run);
    }
    for (const auto& entry : compatible_runs) {
      train_together(entry.second, group_.widest);
    }
    // A plugin's exception may be one lane's fault: alone, each run shows whether it is its own.
    for (Run<T>* run : std::exchange(to_retry_, {})) {
      reset(*run);
      train_together({run}, 1);
    }
  }

 private:
  using Runs = std::vector<Run<T>*>;
  using Packs = std::list<PackTrainer<T>>;

  static SplitSizes sizes_of(const Run<T>& run) {
    const auto& samples = run.lane.data->samples;
    return {{samples[0].rows, samples[1].rows, samples[2].rows}};
  }

  [[nodiscard]] std::int64_t pruning_tick(const Run<T>& run) const {
    return training_.prune_at ? training_.prune_at(run.index) : 0;
  }

  void reset(Run<T>& run) const {
    const CellPlan& cell = plan_.of_run(run.index);
    run.progress = {
        .record = {.id = plan_.id(run.index), .code = cell.code, .layout = cell.layout}};
  }

  /// Runs that continue others keep their scaling, and so have none to fit.
  [[nodiscard]] std::vector<std::shared_ptr<void>> prepare_together() const {
    const Grid& grid = plan_.grid();
    const CellPlan& first = plan_.of_run(group_.runs[0]);
    if (runs_.size() == 1 ||
        !plan_.data().shares_inputs(grid.settings(grid.cell_of(group_.runs[0])))) {
      return {};
    }
    std::vector<SeededSettings> runs;
    for (const std::size_t run : group_.runs) {
      if (!plan_.of_run(run).start) {
        runs.push_back({grid.settings(grid.cell_of(run)), grid.seed_of(run)});
      }
    }
    return plan_.data().template prepare_together<T>(runs, first.outline->takes_tokens);
  }

  void prepare(Run<T>& run, const Run<T>* before) {
    const Grid& grid = plan_.grid();
    const std::size_t cell = grid.cell_of(run.index);
    const bool is_same_cell =
        before != nullptr && before->lane.data && grid.cell_of(before->index) == cell;
    const CellPlan& planned = plan_.cells()[cell];
    run.start = planned.start.get();
    run.seed_place = run.index % grid.seeds.size();
    run.lane.seed = grid.seed_of(run.index);
    run.lane.settings = is_same_cell ? before->lane.settings : grid.settings(cell);
    if (!is_same_cell) {
      shares_data_ = !planned.start && plan_.data().is_same_for_all_seeds(run.lane.settings);
    }
    run.lane.data =
        is_same_cell && shares_data_
            ? before->lane.data
            : plan_.data().template prepare<T>(
                  run.lane.settings, run.lane.seed, planned.outline->takes_tokens,
                  planned.start ? std::optional(planned.start->input_scaling(run.seed_place))
                                : std::nullopt);
  }

  void resume(Run<T>& run) const {
    const Record& wanted = run.progress.record;
    auto saved = training_.resume ? training_.resume(wanted.id) : std::nullopt;
    if (saved && saved->record.code == wanted.code && *saved->record.layout == *wanted.layout) {
      saved->record.layout = wanted.layout;
      run.progress = std::move(*saved);
    }
  }

  /// Trains the packs side by side, so that their survivors can be merged.
  void train_together(const Runs& runs, std::size_t widest) {
    const CellPlan& cell = plan_.of_run(runs[0]->index);
    const Settings& settings = runs[0]->lane.settings;
    const Problem problem =
        problem_of(settings, cell.dataset->schema, sizes_of(*runs[0]), plan_.registry());
    const auto planned = plan_.method(plan_.grid().cell_of(runs[0]->index));
    std::optional<Method> own;
    if (problem.sizes != planned->sizes) {  // the plan saw another seed's split
      try {
        own.emplace(*planned).plan(problem);
        if (own->metrics() != cell.layout->metrics) {
          throw std::runtime_error("with this seed, one of the splits is empty");
        }
      } catch (const std::exception& error) {
        std::ranges::for_each(runs, [&](Run<T>* run) { fail(*run, error); });
        return;
      }
    }
    const Method& method = own ? *own : *planned;
    const std::int64_t tick = pruning_tick(*runs[0]);
    const std::int64_t last_step =
        tick == 0 ? std::numeric_limits<std::int64_t>::max()
                  : tick * (method.counts_steps ? 1 : method.optimizer.steps_per_epoch);
    if (runs[0]->progress.step >= last_step) {
      std::ranges::for_each(runs, [&](Run<T>* run) { reset(*run); });
    }
    Packs packs = pack(runs, method, problem, widest);
    // Long enough to pay for repacking.
    const auto least_steps = static_cast<std::int64_t>(1 + 20'000 / (method.step_cost() + 1));
    for (std::int64_t until = runs[0]->progress.step; !packs.empty();) {
      until = std::min(until + std::max(least_steps, until / 8), last_step);
      for (auto next = packs.begin(); next != packs.end();) {
        if (is_cancelled(training_)) {
          checkpoint(packs);
          return;
        }
        if (!advance(*next, until, last_step)) {
          next = packs.erase(next);
        } else if (next->has_reached(until)) {
          ++next;
        }
        if (Clock::now() - checkpointed_ >= training_.checkpoint_interval) {
          checkpoint(packs);
        }
      }
      repack(packs, method, problem, widest);
    }
  }

  Packs pack(const Runs& runs, const Method& method, const Problem& problem,
             std::size_t widest) const {
    Packs packs;
    for (auto first = runs.begin(); first != runs.end();) {
      const auto left = static_cast<std::size_t>(runs.end() - first);
      const std::size_t width = pack_width(footprint_of(method), left, widest);
      const auto end = first + std::min(left, width);
      packs.emplace_back(Runs(first, end), width, method, problem, host_);
      first = end;
    }
    return packs;
  }

  /// Repacks if that saves an eighth of the work.
  void repack(Packs& packs, const Method& method, const Problem& problem,
              std::size_t widest) const {
    const auto work_of = [&](std::size_t width) {
      return width > 1 ? width : 1 / std::max(method.model.least_fill, 1.0 / most_lanes);
    };
    Runs runs;
    double work = 0;
    for (const PackTrainer<T>& trainer : packs) {
      std::ranges::copy(trainer.unfinished(), std::back_inserter(runs));
      work += work_of(trainer.width());
    }
    double least_work = 0;
    for (std::size_t left = runs.size(); left > 0;) {
      const std::size_t width = pack_width(footprint_of(method), left, widest);
      least_work += work_of(width);
      left -= std::min(left, width);
    }
    if (least_work < work * 7 / 8) {
      std::ranges::for_each(packs, &PackTrainer<T>::save);
      packs = pack(runs, method, problem, widest);
    }
  }

  /// Returns whether the pack still has runs.
  bool advance(PackTrainer<T>& trainer, std::int64_t until, std::int64_t last_step) {
    Runs unfinished;
    std::vector<Checkpoint> paused;
    try {
      trainer.advance(until, Clock::now() + time_slice);
      if (trainer.has_reached(last_step) && !trainer.unfinished().empty()) {
        if (training_.paused) {
          add_checkpoints(trainer, paused);
        }
        trainer.prune();
      }
      unfinished = trainer.unfinished();
    } catch (const std::exception& error) {
      for (Run<T>* run : trainer.unfinished()) {
        trainer.width() == 1 ? fail(*run, error) : to_retry_.push_back(run);
      }
    }
    if (!paused.empty()) {
      training_.paused(std::move(paused));
    }
    const Runs ended = trainer.take_ended();
    std::vector<Record> records;
    records.reserve(ended.size());
    for (Run<T>* run : ended) {
      report(*run, 1);
      records.push_back(std::move(run->progress.record));
    }
    if (!records.empty()) {
      training_.finished(std::move(records));
    }
    for (Run<T>* run : unfinished) {
      const std::int64_t tick = pruning_tick(*run);
      report(*run,
             static_cast<double>(trainer.tick()) / (tick > 0 ? tick : run->layout().epochs.back()));
    }
    if (training_.cost_done != nullptr) {
      *training_.cost_done += std::exchange(unreported_cost_, 0);
    }
    return !unfinished.empty();
  }

  static void add_checkpoints(PackTrainer<T>& trainer, std::vector<Checkpoint>& checkpoints) {
    trainer.save();
    for (const Run<T>* run : trainer.unfinished()) {
      if (!run->progress.state.empty()) {
        checkpoints.push_back(run->progress);
      }
    }
  }

  void checkpoint(Packs& packs) {
    checkpointed_ = Clock::now();
    if (!training_.checkpointed) {
      return;
    }
    std::vector<Checkpoint> checkpoints;
    for (PackTrainer<T>& trainer : packs) {
      add_checkpoints(trainer, checkpoints);
    }
    if (!checkpoints.empty()) {
      training_.checkpointed(std::move(checkpoints));
    }
  }

  void fail(Run<T>& run, const std::exception& error) {
    reset(run);
    Record& record = run.progress.record;
    record.status = Status::failed;
    record.message = error.what();
    record.metrics.assign(record.layout->metrics.size(), std::numeric_limits<double>::quiet_NaN());
    report(run, 1);
    training_.finished({std::move(record)});
  }

  void report(Run<T>& run, double share_done) {
    unreported_cost_ +=
        (share_done - std::exchange(run.share_done, share_done)) * plan_.of_run(run.index).cost;
  }

  const Plan& plan_;
  const RunGroup& group_;
  const Training& training_;
  const Host& host_;
  std::vector<Run<T>> runs_;
  double unreported_cost_ = 0;
  bool shares_data_ = false;
  Runs to_retry_;
  Clock::time_point checkpointed_ = Clock::now();
};

}  // namespace

void train_group(const Plan& plan, const RunGroup& group, const Training& training,
                 const Host& host) {
  if (plan.of_run(group.runs[0]).layout->is_float32) {
    GroupTrainer<float>(plan, group, training, host).train();
  } else {
    GroupTrainer<double>(plan, group, training, host).train();
  }
}

}  // namespace trellis
