// The perceptron rule (Rosenblatt 1958). After each sample:
//   w ← w + lr (target - output) x,   b ← b + lr (target - output)
// With a pocket (Gallant 1990), the run's weights are those with the fewest training errors so far,
// judged after every update, and the rule continues with a copy of its own.
#include <trellis/batches.hpp>
#include <trellis/lanes.hpp>

#include "../shared/threshold_units.hpp"

using namespace trellis;

template <class T>
class PerceptronRule final : public Optimizer<T> {
 public:
  using V = Vec<T>;

  static constexpr auto help = "Corrects threshold units after each mistake, until none is left";
  static inline const Parameters parameters{
      Real{"lr", 1, "Learning rate", positive},
      Flag{"pocket", false, "Keep the weights with the fewest training errors seen"},
      epochs_parameter(1000),
      Flag{"train.shuffle", true, "Shuffle the training rows in each epoch"}};

  static OptimizerPlan plan(const Problem& problem, const ModelPlan& model) {
    require<ThresholdUnits>(problem, model);
    const bool has_pocket = problem.settings.flag("pocket");
    return {.epochs = problem.settings.integer("train.epochs"),
            .state = has_pocket ? model.weights : 0,
            .scalars = 2,
            .scratch = problem.train_rows(),
            .metrics = {{"updates"}},
            .epoch_cost = model.pass_cost * (2 + (has_pocket ? problem.train_rows() / 8 : 0)),
            .ends_early = true};
  }

  explicit PerceptronRule(const TrainingPack<T>& pack)
      : host_(*pack.host),
        model_(pack.template get<ThresholdUnits>()),
        width_(pack.width()),
        rows_(pack.train_rows()),
        inputs_(pack.schema->inputs),
        outputs_(pack.schema->outputs),
        weights_(pack.plan->weights),
        has_pocket_(pack.settings.flag("pocket")),
        loader_(pack),
        judging_loader_(pack),
        order_(pack, pack.settings.flag("train.shuffle")),
        rates_(pack.per_lane("lr")),
        mistakes_(width_),
        responses_(block * outputs_ * width_) {
    for (const Lane<T>& lane : pack.lanes) {
      tables_.push_back(&(*lane.data)[Split::train]);
    }
  }

  void start(const State<T>& state) override {
    if (has_pocket_) {
      std::copy_n(state.weights, weights_ * width_, state.optimizer);
      std::fill_n(pocket_errors(state), width_, elementary::infinity);
      fill_pocket(state, first_lanes(width_));
    }
  }

  Outcome epoch(const State<T>& state, std::int64_t done, LaneMask active) override {
    T* weights = has_pocket_ ? state.optimizer : state.weights;
    const std::uint32_t* order = order_.of_epoch(done);
    std::ranges::fill(mistakes_, 0);
    for (std::size_t first = 0; first < rows_; first += rows_per_poll) {
      const Batch rows{first, std::min(rows_per_poll, rows_ - first), order};
      width_ == 1 ? learn_alone(state, weights, rows)
                  : learn_in_lanes(state, weights, rows, active);
      if (first > 0) {
        host_.poll();
      }
    }
    Outcome outcome{.diverged = lanes_not_finite(weights, weights_, width_),
                    .why_converged = "an epoch had no mistake"};
    for_each_lane(active, [&](std::size_t lane) {
      state.scalars[lane] += mistakes_[lane];
      outcome.converged |= mistakes_[lane] == 0 ? lane_bit(lane) : 0;
    });
    return outcome;
  }

  void measure(const State<T>& state, std::int64_t /*done*/, double* metrics) override {
    std::copy_n(state.scalars, width_, metrics);
  }

 private:
  static constexpr std::size_t block = 32;
  static constexpr std::size_t fetched = 4;
  static constexpr std::size_t rows_per_poll = 256;

  [[nodiscard]] double* pocket_errors(const State<T>& state) const {
    return state.scalars + width_;
  }

  /// Asks the cache for the row at `place`, which it could not foresee in a shuffled order.
  void prefetch(const Batch& rows, std::size_t lane, std::size_t place) const {
    if (rows.order != nullptr && place < rows_) {
      const std::size_t row = rows.order[lane * rows_ + place];
      const T* inputs = &tables_[lane]->inputs[row * inputs_];
      for (std::size_t input = 0; input < inputs_; input += buffer_alignment / sizeof(T)) {
        __builtin_prefetch(inputs + input);
      }
      __builtin_prefetch(&tables_[lane]->targets[row * outputs_]);
    }
  }

  /// A lone run reads its rows where they lie.
  [[gnu::noinline]] TRELLIS_KERNEL void learn_alone(const State<T>& state, T* weights, Batch rows) {
    const T* inputs = tables_[0]->inputs.data();
    const T* targets = tables_[0]->targets.data();
    for (std::size_t place = rows.first; place < rows.first + rows.count; ++place) {
      prefetch(rows, 0, place + fetched);
      const std::size_t row = rows.order == nullptr ? place : rows.order[place];
      learn(state, weights, {inputs + row * inputs_, targets + row * outputs_}, 1, 1);
    }
  }

  [[gnu::noinline]] TRELLIS_KERNEL void learn_in_lanes(const State<T>& state, T* weights,
                                                       Batch rows, LaneMask active) {
    for (std::size_t place = rows.first, end = place + rows.count; place < end;) {
      const std::size_t count = std::min(fetched, end - place);
      Block<T> samples = loader_.block(Split::train, {place, count, rows.order});
      for (const std::size_t last = place + count; place < last; ++place) {
        for (std::size_t lane = 0; lane < width_; ++lane) {
          prefetch(rows, lane, place + fetched);
        }
        learn(state, weights, samples, width_, active);
        samples = {samples.inputs + inputs_ * width_, samples.targets + outputs_ * width_};
      }
    }
  }

  void learn(const State<T>& state, T* weights, Block<T> sample, std::size_t width,
             LaneMask active) {
    model_.respond(weights, sample.inputs, 1, responses_.data());
    LaneMask changed = 0;
    for_each_group<T>(width, [&](const LaneGroup<T>& group) {
      V is_wrong = 0;
      for (std::size_t unit = 0; unit < outputs_; ++unit) {
        const V error =
            group.load(sample.targets + unit * width) - group.load(&responses_[unit * width]);
        const auto errs = error != 0;
        if (!any(errs)) {
          continue;
        }
        is_wrong = select(errs, 1, is_wrong);
        const V step = group.load(rates_.data()) * error;
        // Adding a step of 0 could change the sign of a zero.
        const auto correct = [&](V& w, const V& x) {
          w = width == 1 ? w + step * x : select(errs, w + step * x, w);
        };
        group.for_each(inputs_, correct, weights + unit * inputs_ * width, sample.inputs);
        if (weights_ > inputs_ * outputs_) {
          T* place = weights + (inputs_ * outputs_ + unit) * width;
          V bias = group.load(place);
          correct(bias, 1);
          group.store(bias, place);
        }
      }
      group.store(group.load(mistakes_.data()) + is_wrong, mistakes_.data());
      changed |= has_pocket_ ? group.lanes_where(is_wrong > 0) & active : 0;
    });
    if (changed != 0) {
      fill_pocket(state, changed);
    }
  }

  /// Counts the errors of `lanes` only for as long as they may still beat their pocket.
  [[gnu::noinline]] void fill_pocket(const State<T>& state, LaneMask lanes) {
    std::array<double, most_lanes> errors{};
    for (std::size_t first = 0; first < rows_ && lanes != 0; first += block) {
      const std::size_t count = std::min(block, rows_ - first);
      const Block<T> rows = judging_loader_.block(Split::train, {first, count});
      model_.respond(state.optimizer, rows.inputs, count, responses_.data());
      for_each_lane(lanes, [&](std::size_t lane) {
        std::size_t wrong_rows = 0;
        for (std::size_t row = 0, at = lane; row < count; ++row) {
          bool is_wrong = false;
          for (std::size_t unit = 0; unit < outputs_; ++unit, at += width_) {
            is_wrong |= responses_[at] != rows.targets[at];
          }
          wrong_rows += is_wrong ? 1 : 0;
        }
        errors[lane] += wrong_rows;
        lanes &= errors[lane] < pocket_errors(state)[lane] ? lanes : ~lane_bit(lane);
      });
    }
    for_each_lane(lanes, [&](std::size_t lane) {
      pocket_errors(state)[lane] = errors[lane];
      for (std::size_t at = lane; at < weights_ * width_; at += width_) {
        state.weights[at] = state.optimizer[at];
      }
    });
  }

  const Host& host_;
  ThresholdUnits<T>& model_;
  std::size_t width_;
  std::size_t rows_;
  std::size_t inputs_;
  std::size_t outputs_;
  std::size_t weights_;
  bool has_pocket_;
  BatchLoader<T> loader_;
  BatchLoader<T> judging_loader_;
  RowOrder<T> order_;
  Buffer<T> rates_;
  Buffer<T> mistakes_;
  Buffer<T> responses_;
  std::vector<const Samples<T>*> tables_;
};
TRELLIS_SOLVER(PerceptronRule, "perceptron_rule")
