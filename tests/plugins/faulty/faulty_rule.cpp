// Gradient descent with one of the slips that `trellis check` must find.
#include <trellis/interface/descent.hpp>
#include <trellis/interface/offers.hpp>

using namespace trellis;

template <class T>
class FaultyRule final : public Optimizer<T> {
 public:
  static inline const Parameters parameters{
      Choice{"slip",
             {"none", "leak", "static", "member", "normalise", "precision", "throw"},
             "What it does wrong"},
      epochs_parameter()};

  static OptimizerPlan plan(const Problem& problem, const ModelPlan& model) {
    require<Gradients>(problem, model);
    return {.epochs = problem.settings.integer("train.epochs"), .epoch_cost = model.pass_cost};
  }

  explicit FaultyRule(const TrainingPack<T>& pack)
      : pack_(pack),
        slip_(pack.settings.text("slip")),
        gradient_(padded(pack.plan->weights) * pack.width()) {}

  Outcome epoch(const State<T>& state, std::int64_t /*done*/, LaneMask /*active*/) override {
    static int epochs_of_all_runs = 0;
    for (const Lane<T>& lane : pack_.lanes) {
      if (slip_ == "throw" && lane.seed == 2) {
        throw std::runtime_error("seed 2 is unlucky");
      }
    }
    pack_.template get<Gradients>().gradient(state.weights, {.count = pack_.train_rows()},
                                             loss_.data(), gradient_.data());
    const double rate = slip_ == "leak"        ? 0.01 / (1 + loss_[0])
                        : slip_ == "static"    ? 0.01 / ++epochs_of_all_runs
                        : slip_ == "member"    ? 0.01 / ++epochs_
                        : slip_ == "precision" ? 0.1 / sizeof(T)
                                               : 0.01;
    const bool normalises = slip_ == "normalise";
    for (std::size_t at = 0; at < pack_.plan->weights * pack_.width(); ++at) {
      state.weights[at] -= rate * gradient_[at] / (normalises ? std::abs(gradient_[at]) : 1);
    }
    return {};
  }

 private:
  TrainingPack<T> pack_;
  std::string slip_;
  Buffer<T> gradient_;
  Buffer<T> loss_{most_lanes};
  int epochs_ = 0;
};
TRELLIS_SOLVER(FaultyRule, "faulty_rule")
