// The perceptron rule (Rosenblatt 1958). After each sample:
//   w ← w + lr (target - output) x,   b ← b + lr (target - output)
// With a pocket (Gallant 1990), the run's weights are those with the fewest training errors so far,
// judged after every update, and the rule goes on with a copy of its own.
#include <trellis/feed.hpp>
#include <trellis/interface/classical.hpp>
#include <trellis/lanes.hpp>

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
      Flag{"train.shuffle", true, "Take the rows in a new order each epoch"}};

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

  explicit PerceptronRule(const Trainee<T>& trainee)
      : host_(*trainee.host),
        model_(trainee.template get<ThresholdUnits>()),
        width_(trainee.width()),
        rows_(trainee.train_rows()),
        inputs_(trainee.schema->inputs),
        outputs_(trainee.schema->outputs),
        weights_(trainee.plan->weights),
        has_pocket_(trainee.settings.flag("pocket")),
        feed_(trainee),
        judging_feed_(trainee),
        order_(trainee, trainee.settings.flag("train.shuffle")),
        rates_(trainee.per_lane("lr")),
        mistakes_(width_),
        responses_(block * outputs_ * width_) {
    for (const Lane<T>& lane : trainee.lanes) {
      tables_.push_back((*lane.data)[Split::train].inputs.data());
    }
  }

  void start(const State<T>& state) override {
    if (has_pocket_) {
      std::copy_n(state.weights, weights_ * width_, state.optimizer);
      std::fill_n(pocket_errors(state), width_, elementary::infinity);
      fill_pocket(state, first_lanes(width_));
    }
  }

  TRELLIS_KERNEL Outcome epoch(const State<T>& state, std::int64_t done, LaneMask active) override {
    T* weights = has_pocket_ ? state.optimizer : state.weights;
    const std::uint32_t* order = order_.of_epoch(done);
    std::ranges::fill(mistakes_, 0);
    for (std::size_t first = 0; first < rows_; first += fetched) {
      const std::size_t count = std::min(fetched, rows_ - first);
      // A lone run reads its rows where they lie.
      const bool is_lone = width_ == 1 && order != nullptr;
      const Block<T> rows =
          feed_.block(Split::train, is_lone ? Batch{} : Batch{first, count, order});
      for (std::size_t next = 0; next < count; ++next) {
        const std::size_t row = is_lone ? order[first + next] : next;
        if (order != nullptr && first + next + fetched < rows_) {
          prefetch(order + first + next + fetched);
        }
        const LaneMask changed = active & learn(weights, rows.inputs + row * inputs_ * width_,
                                                rows.targets + row * outputs_ * width_);
        if (changed != 0) {
          fill_pocket(state, changed);
        }
      }
      if (first > 0 && first % rows_per_poll == 0) {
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

  /// Asks the cache for a row of each lane, which it could not foresee in a shuffled order.
  void prefetch(const std::uint32_t* order) const {
    for (const T* table : tables_) {
      const T* row = table + *order * inputs_;
      for (std::size_t input = 0; input < inputs_; input += buffer_alignment / sizeof(T)) {
        __builtin_prefetch(row + input);
      }
      order += rows_;
    }
  }

  /// One sample. Returns the lanes whose new weights must be judged for the pocket.
  LaneMask learn(T* weights, const T* inputs, const T* targets) {
    model_.respond(weights, inputs, 1, responses_.data());
    LaneMask changed = 0;
    for_each_group<T>(width_, [&](const LaneGroup<T>& group) {
      V is_wrong = 0;
      for (std::size_t unit = 0; unit < outputs_; ++unit) {
        const V error =
            group.load(targets + unit * width_) - group.load(&responses_[unit * width_]);
        const auto errs = error != 0;
        if (!any(errs)) {
          continue;
        }
        is_wrong = select(errs, 1, is_wrong);
        const V step = group.load(rates_.data()) * error;
        group.for_each(
            inputs_, [&](V& w, const V& x) { w = select(errs, w + step * x, w); },
            weights + unit * inputs_ * width_, inputs);
        if (weights_ > inputs_ * outputs_) {
          T* bias = weights + (inputs_ * outputs_ + unit) * width_;
          group.store(select(errs, group.load(bias) + step, group.load(bias)), bias);
        }
      }
      group.store(group.load(mistakes_.data()) + is_wrong, mistakes_.data());
      changed |= has_pocket_ ? group.lanes_where(is_wrong > 0) : 0;
    });
    return changed;
  }

  /// Counts the errors of `lanes` only for as long as they may still beat their pocket.
  [[gnu::noinline]] void fill_pocket(const State<T>& state, LaneMask lanes) {
    std::array<double, most_lanes> errors{};
    for (std::size_t first = 0; first < rows_ && lanes != 0; first += block) {
      const std::size_t count = std::min(block, rows_ - first);
      const Block<T> rows = judging_feed_.block(Split::train, {first, count});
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
  Feed<T> feed_;
  Feed<T> judging_feed_;
  RowOrder<T> order_;
  Buffer<T> rates_;
  Buffer<T> mistakes_;
  Buffer<T> responses_;
  std::vector<const T*> tables_;
};
TRELLIS_SOLVER(PerceptronRule, "perceptron_rule")
