#include "engine/train.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <thread>

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include "engine/flush_denormals.hpp"
#include "engine/group_trainer.hpp"
#include "engine/resources.hpp"
#include "grid/threads.hpp"

namespace trellis {
namespace {

constinit thread_local std::span<const std::size_t> current_runs;

/// Workers that take groups in turn, and help the others once there are none left.
class WorkerPool final : public Host {
 public:
  WorkerPool(const Plan& plan, const Training& training, std::span<const RunGroup> groups,
             std::size_t threads, std::size_t workers)
      : plan_(plan), training_(training), groups_(groups), idle_(threads - workers) {}

  void work() {
    const FlushDenormals flush;
    try {
      for (std::size_t group = next_group_++; group < groups_.size() && !is_cancelled(training_);
           group = next_group_++) {
        current_runs = groups_[group].runs;
        train_group(plan_, groups_[group], training_, *this);
      }
    } catch (const Cancelled&) {
      // The step is lost; the run's last checkpoint stands.
    }
    current_runs = {};
    ++idle_;
  }

  /// A step gets a moment to end by itself, since only then can its runs be checkpointed.
  void poll() const override {
    if (!is_cancelled(training_)) {
      return;
    }
    const auto now = std::chrono::steady_clock::now();
    TimePoint first_seen{};
    if (!cancelled_at_.compare_exchange_strong(first_seen, now) && now - first_seen > grace) {
      throw Cancelled{};
    }
  }

  [[nodiscard]] std::size_t threads() const override { return 1 + idle_; }

  void share(std::size_t parts, const std::function<void(std::size_t)>& work) const override {
    if (parts == 1) {
      work(0);
      return;
    }
    std::atomic<double> delegated = 0;
    const auto do_part = [&, runs = current_runs,
                          owner = std::this_thread::get_id()](std::size_t part) {
      if (std::this_thread::get_id() == owner) {
        work(part);
        return;
      }
      const FlushDenormals flush;
      current_runs = runs;
      const double start = cpu_seconds();
      work(part);
      delegated += cpu_seconds() - start;
    };
    // Isolated, so that a waiting worker does not start on the queue of groups, and so that another
    // worker's exception cancels none of the parts.
    tbb::task_group_context context(tbb::task_group_context::isolated);
    tbb::this_task_arena::isolate([&] {
      tbb::parallel_for(std::size_t{0}, parts, do_part, tbb::static_partitioner{}, context);
    });
    delegated_seconds += delegated;
  }

 private:
  using TimePoint = std::chrono::steady_clock::time_point;
  static constexpr auto grace = std::chrono::milliseconds(500);

  const Plan& plan_;
  const Training& training_;
  std::span<const RunGroup> groups_;
  std::atomic<std::size_t> next_group_ = 0;
  std::atomic<std::size_t> idle_;
  mutable std::atomic<TimePoint> cancelled_at_{TimePoint{}};
};

}  // namespace

bool is_cancelled(const Training& training) {
  return tbb::is_current_task_group_canceling() ||
         (training.cancelled != nullptr && *training.cancelled);
}

void train(const Plan& plan, std::span<const std::size_t> runs, const Training& training) {
  if (runs.empty()) {
    return;
  }
  const std::size_t threads = thread_count(training.threads);
  std::vector<std::size_t> sorted(runs.begin(), runs.end());
  const std::vector<RunGroup> groups = group_runs(plan, sorted, threads);

  // Runs too large to be in memory together take turns, with every core on each.
  const double most_bytes = std::ranges::max(groups, {}, &RunGroup::bytes).bytes;
  rusage used{};
  getrusage(RUSAGE_SELF, &used);
  const double spare_bytes = memory_limit() - 1024.0 * used.ru_maxrss;
  const auto fitting = static_cast<std::size_t>(std::max(1.0, spare_bytes / (most_bytes + 1)));
  const std::size_t workers = std::min({threads, groups.size(), fitting});

  WorkerPool pool(plan, training, groups, threads, workers);
  for_each_on_threads(workers, threads, [&](std::size_t /*worker*/) { pool.work(); });
}

std::span<const std::size_t> runs_in_service() noexcept { return current_runs; }

}  // namespace trellis
