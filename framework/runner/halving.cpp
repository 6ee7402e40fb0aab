#include "runner/halving.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "records/coverage.hpp"
#include "runner/brackets.hpp"
#include "runner/run.hpp"
#include "runner/wording.hpp"
#include "store/rung_records.hpp"

namespace trellis::runner {
namespace {

/// The checkpoints of runs that wait at a rung. Most are never needed, so they stay in memory
/// while they are few and recent. Any thread may call it.
class WaitingRuns {
 public:
  WaitingRuns(store::ResultsWriter& writer, std::chrono::duration<double> interval)
      : writer_(&writer), interval_(interval) {}

  void add(std::vector<Checkpoint> checkpoints) {
    constexpr std::size_t most_numbers = 1 << 24;
    const std::scoped_lock lock(mutex_);
    for (Checkpoint& checkpoint : checkpoints) {
      numbers_ += checkpoint.state.size() + checkpoint.record.trajectories.size();
      for (const Output& output : checkpoint.record.outputs) {
        numbers_ += output.values.size();
      }
      const RunId id = checkpoint.record.id;
      held_.insert_or_assign(id, std::move(checkpoint));
    }
    if (numbers_ > most_numbers || std::chrono::steady_clock::now() - saved_at_ >= interval_) {
      save();
    }
  }

  std::optional<Checkpoint> take(const RunId& id) {
    const std::scoped_lock lock(mutex_);
    auto found = held_.extract(id);
    return found ? std::optional(std::move(found.mapped())) : writer_->checkpoint(id);
  }

  // These two only while nothing trains.
  void forget(const RunId& id) { held_.erase(id); }
  void save() {
    std::vector<Checkpoint> all;
    for (auto& [id, checkpoint] : std::exchange(held_, {})) {
      all.push_back(std::move(checkpoint));
    }
    writer_->save(all);
    numbers_ = 0;
    saved_at_ = std::chrono::steady_clock::now();
  }

 private:
  store::ResultsWriter* writer_;
  std::chrono::duration<double> interval_;
  std::mutex mutex_;
  std::map<RunId, Checkpoint> held_;
  /// Those that have come since the last saving.
  std::size_t numbers_ = 0;
  std::chrono::steady_clock::time_point saved_at_ = std::chrono::steady_clock::now();
};

/// Runs are known by the first row that has their id.
class Halving {
 public:
  Halving(store::ResultsWriter& writer, const Plan& plan, const Options& options)
      : writer_(writer),
        plan_(plan),
        options_(options),
        index_(writer.reuse().index),
        ids_(index_.manifest().ids),
        brackets_(index_.manifest()),
        rungs_(writer.rungs_folder(), index_),
        waiting_(writer, options.checkpoint_interval),
        standings_(ids_.size()) {}

  std::size_t train() {
    read_stored_runs();
    writer_.begin();
    std::size_t pruned = 0;
    for (std::size_t rung = brackets_.first_rung(); rung > 0; --rung) {
      const std::vector<std::size_t> runs = distinct(brackets_.runs_at(rung));
      train_to(rung, those_of(runs, [&](std::size_t run) {
                 return !has_ended_by(rung, run) &&
                        !rungs_.has(ids_[run], brackets_.tick(run, rung));
               }));
      judge(rung, runs);
      pruned += end_losers(rung, runs);
    }
    train_to(0, those_of(distinct(brackets_.runs_left()),
                         [&](std::size_t run) { return standings_[run].lacks_record; }));
    return pruned;
  }

 private:
  struct Result {
    Status status = Status::finished;
    double value = 0;
  };
  struct Standing {
    bool lacks_record = false;
    /// Where it has ended by itself, if that is known, and how.
    std::optional<std::int64_t> end;
    Result result;
  };

  static std::vector<std::size_t> those_of(std::vector<std::size_t> runs, auto holds) {
    std::erase_if(runs, std::not_fn(holds));
    return runs;
  }

  [[nodiscard]] std::vector<std::size_t> distinct(std::vector<std::size_t> runs) const {
    for (std::size_t& run : runs) {
      run = index_.first_row_of(ids_[run], run);
    }
    std::ranges::sort(runs);
    runs.erase(std::unique(runs.begin(), runs.end()), runs.end());
    return runs;
  }

  [[nodiscard]] Result result_of(const Record& record, std::size_t run) const {
    return {record.status, final_value(record, brackets_.metric(run).name)};
  }

  void note_end(const Record& record, std::size_t run) {
    standings_[run].end = record.status == Status::failed ? 0 : last_tick(record);
    standings_[run].result = result_of(record, run);
  }

  [[nodiscard]] bool has_ended_by(std::size_t rung, std::size_t run) const {
    return standings_[run].end && *standings_[run].end <= brackets_.tick(run, rung);
  }

  /// Only before the writer begins, as it then reads them too.
  void read_stored_runs() {
    for (const std::size_t run : writer_.reuse().to_train) {
      standings_[run].lacks_record = true;
    }
    Record record;
    for (const std::size_t run : distinct(index_.stored_rows())) {
      index_.read(run, record);
      if (!standings_[run].lacks_record) {
        note_end(record, run);
      } else if (record.status == Status::pruned && !rungs_.has(record.id, last_tick(record))) {
        rungs_.add({&record, 1});
      }
    }
  }

  /// Rung 0 is the end.
  void train_to(std::size_t rung, const std::vector<std::size_t>& runs) {
    if (runs.empty()) {
      return;
    }
    const std::size_t rungs = brackets_.first_rung();
    options_.listener->note(fmt::format(
        "{}: {}\n",
        rung == 0 ? "To the end" : fmt::format("To rung {} of {}", rungs + 1 - rung, rungs),
        count_text(runs.size(), "run")));
    Training callbacks{
        .finished = [&](std::vector<Record> records) { take(std::move(records)); },
        .checkpointed = [&](const std::vector<Checkpoint>& saved) { writer_.save(saved); },
        .resume = [&](const RunId& id) { return waiting_.take(id); },
        .paused = [&](std::vector<Checkpoint> saved) { waiting_.add(std::move(saved)); }};
    if (rung > 0) {
      callbacks.prune_at = [&](std::size_t run) { return brackets_.tick(run, rung); };
    }
    train_with(options_, plan_, runs, callbacks, [&] {
      waiting_.save();
      writer_.sync();
    });
  }

  void take(std::vector<Record> records) {
    std::vector<Record> at_rung;
    std::vector<Record> ended;
    for (Record& record : records) {
      if (record.status == Status::pruned) {
        at_rung.push_back(std::move(record));
        continue;
      }
      const std::size_t run = index_.first_row_of(record.id);
      note_end(record, run);
      if (std::exchange(standings_[run].lacks_record, false)) {
        ended.push_back(std::move(record));
      }
    }
    rungs_.add(at_rung);
    writer_.add(ended);
  }

  void judge(std::size_t rung, std::span<const std::size_t> runs) {
    std::vector<Status> statuses(ids_.size());
    analysis::Scores scores{{}, std::vector<double>(ids_.size()), statuses};
    for (const std::size_t run : runs) {
      const Result result = has_ended_by(rung, run)
                                ? standings_[run].result
                                : result_of(rungs_.read(ids_[run], brackets_.tick(run, rung)), run);
      statuses[run] = result.status;
      scores.values[run] = result.value;
    }
    for (std::size_t row = 0; row < ids_.size(); ++row) {
      const std::size_t run = index_.first_row_of(ids_[row], row);
      statuses[row] = statuses[run];
      scores.values[row] = scores.values[run];
    }
    brackets_.prune(rung, std::move(scores));
  }

  /// Stores as pruned those of `runs` that no setting needs any more, and returns their number.
  std::size_t end_losers(std::size_t rung, std::span<const std::size_t> runs) {
    constexpr std::size_t batch_numbers = 1 << 20;
    std::vector<std::size_t> losers;
    std::ranges::set_difference(runs, distinct(brackets_.runs_left()), std::back_inserter(losers));
    std::size_t pruned = 0;
    std::vector<Record> batch;
    std::size_t numbers = 0;
    for (const std::size_t run : losers) {
      waiting_.forget(ids_[run]);
      if (std::exchange(standings_[run].lacks_record, false)) {
        const Record& record =
            batch.emplace_back(rungs_.read(ids_[run], brackets_.tick(run, rung)));
        numbers += record.metrics.size() + record.trajectories.size() + record.weights.size();
        ++pruned;
        if (numbers >= batch_numbers || record.layout->has_weight_history) {
          writer_.add(std::exchange(batch, {}));
          numbers = 0;
        }
      }
    }
    writer_.add(batch);
    return pruned;
  }

  store::ResultsWriter& writer_;
  const Plan& plan_;
  const Options& options_;
  const store::RunIndex& index_;
  const std::vector<RunId>& ids_;
  Brackets brackets_;
  store::RungRecords rungs_;
  WaitingRuns waiting_;
  std::vector<Standing> standings_;
};

}  // namespace

std::size_t train_by_halving(store::ResultsWriter& writer, const Plan& plan,
                             const Options& options) {
  return Halving(writer, plan, options).train();
}

}  // namespace trellis::runner
