#include <unistd.h>

#include <bit>
#include <cmath>
#include <fstream>

#include <gtest/gtest.h>

#include "engine/method.hpp"
#include "engine/train.hpp"
#include "records/coverage.hpp"

namespace trellis {
namespace {

/// All of a record but its times, with one spelling of NaN.
std::vector<std::uint64_t> bits_of(Record record) {
  RecordLayout timeless = *record.layout;
  std::erase_if(timeless.metrics, [](const Metric& it) { return it.role == Metric::Role::time; });
  std::erase(timeless.trajectories, training_seconds_name);
  narrow(record, std::make_shared<const RecordLayout>(timeless));
  record.metrics.push_back(static_cast<double>(record.status));
  std::vector<std::uint64_t> bits;
  for (const auto* values : {&record.metrics, &record.trajectories, &record.weights}) {
    for (const double value : *values) {
      bits.push_back(std::isnan(value) ? 1 : std::bit_cast<std::uint64_t>(value));
    }
  }
  return bits;
}

Experiment experiment_with(const Words& overrides) {
  const auto file = std::filesystem::temp_directory_path() / std::to_string(getpid()) += ".ini";
  std::ofstream(file) << "[dataset]\ntype = spirals\nvalidation = 0.2\n[model]\ntype = mlp\n"
                         "[optimizer]\ntype = adam\nlr = 0.05\n[train]\nbatch = 3\n";
  Experiment experiment = read_experiment(file, overrides);
  std::filesystem::remove(file);
  return experiment;
}

class Resuming : public testing::TestWithParam<Words> {};

TEST_P(Resuming, FromTheMiddleOfAnEpochGivesTheSameBits) {
  const Registry registry;
  const DataCache data(registry);
  const Grid grid = expand(experiment_with(GetParam()), registry, data);
  const Plan plan(grid, registry, data);
  const auto train_one = [&](Training training) {
    Record record;
    training.threads = 1;
    training.finished = [&](std::vector<Record> records) { record = std::move(records.at(0)); };
    train(plan, std::array<std::size_t, 1>{0}, training);
    return record;
  };

  std::vector<Checkpoint> checkpoints;
  const Record unbroken = train_one(
      {.checkpointed = [&](std::vector<Checkpoint> one) { checkpoints.push_back(one[0]); },
       .checkpoint_interval = std::chrono::seconds(0)});
  ASSERT_NE(unbroken.status, Status::failed) << unbroken.message;
  const std::int64_t steps_per_epoch = plan.method(0)->optimizer.steps_per_epoch;
  std::erase_if(checkpoints, [&](const Checkpoint& at) { return at.step % steps_per_epoch == 0; });
  ASSERT_FALSE(checkpoints.empty());
  for (Checkpoint& checkpoint : checkpoints) {
    checkpoint.seconds = 1e6;  // which shows that the run did not start again
    const Record resumed = train_one({.resume = [&](const RunId&) { return checkpoint; }});
    EXPECT_GE(resumed.metrics.back(), 1e6);
    EXPECT_EQ(bits_of(resumed), bits_of(unbroken)) << "from step " << checkpoint.step;
  }
}

INSTANTIATE_TEST_SUITE_P(
    Methods, Resuming,
    testing::Values(
        Words{"train.epochs=20", "optimizer.schedule=cosine", "train.patience=3"},
        Words{"train.epochs=20", "train.record=batch_loss(70) update_norm sharpness dead_units",
              "train.watch=validation_auc", "train.patience=12", "train.measure_rows=20"},
        Words{"train.steps=999", "optimizer.schedule=cosine", "train.patience=200"},
        Words{"train.steps=999", "optimizer.type=bold_driver", "experiment.precision=float32"},
        Words{"train.epochs=20", "optimizer.type=schedule_free_adamw", "train.target_loss=0"},
        Words{"train.epochs=20", "optimizer.type=sgd", "optimizer.lr=1e308", "model.hidden=64x64"},
        Words{"train.epochs=20", "model.type=gaussian_bar", "model.prune_every=1",
              "model.prune=0.1", "model.units=16"}));

}  // namespace
}  // namespace trellis
