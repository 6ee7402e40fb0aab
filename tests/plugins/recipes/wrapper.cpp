// A solver that leaves everything to the optimizer that its key `inner` names.
#include <trellis/interface/optimizer.hpp>

using namespace trellis;

template <class T>
class Wrapper final : public Optimizer<T> {
 public:
  static inline const Parameters parameters{
      PluginName{"inner", Kind::optimizer, "sgd", "The optimizer that does the work"}};

  static OptimizerPlan plan(Problem problem, const ModelPlan& model) {
    const auto& inner = problem.chosen<OptimizerPlugin>("inner");
    problem.settings = problem.settings.under("inner");
    return inner.plan(problem, model);
  }

  explicit Wrapper(const TrainingPack<T>& pack)
      : inner_(pack.template chosen<OptimizerPlugin>("inner").create(
            TrainingPack<T>{pack.under("inner"), pack.model, pack.plan})) {}

  Outcome epoch(const State<T>& state, std::int64_t done, LaneMask active) override {
    return inner_->epoch(state, done, active);
  }

 private:
  std::unique_ptr<Optimizer<T>> inner_;
};
TRELLIS_SOLVER(Wrapper, "wrapper")
