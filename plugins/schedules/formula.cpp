// The learning rate as a formula that the user writes.
#include <array>
#include <cmath>

#include <fmt/format.h>

#include <trellis/expression.hpp>
#include <trellis/schedule.hpp>

using namespace trellis;

namespace {

/// The key `expression`, as a function of a run's settings and the epoch.
class RateFormula {
 public:
  /// A run's `lr`, `epochs`, `a`, `b` and `c`.
  using Constants = std::array<double, 5>;

  explicit RateFormula(const Settings& settings)
      : settings_(settings),
        expression_(settings, "expression"),
        counts_steps_(settings.has("train.steps")) {
    for (const std::string& name : expression_.names()) {
      const bool is_of_steps = name == "step" || name == "steps";
      if (is_of_steps && !counts_steps_) {
        throw settings.error("expression",
                             "the run counts epochs; write `epoch` and `epochs`, or "
                             "set train.steps");
      }
      const auto* found = std::ranges::find(names, is_of_steps ? "epoch" + name.substr(4) : name);
      if (found == names.end()) {
        throw settings.error("expression",
                             fmt::format("'{}' is unknown; the names are lr, epoch, epochs, step, "
                                         "steps, a, b and c, and a product needs its `*`",
                                         name));
      }
      places_.push_back(found - names.begin());
    }
    values_.resize(places_.size());
  }

  [[nodiscard]] Constants constants(const Settings& run) const {
    const double length =
        run.real_or("planned_length", run.real(counts_steps_ ? "train.steps" : "train.epochs"));
    return {run.real(rate_key(run)), length - run.real("warmup"), run.real("a"), run.real("b"),
            run.real("c")};
  }

  double operator()(const Constants& constants, std::int64_t epoch) {
    std::ranges::transform(places_, values_.begin(), [&](std::size_t place) {
      return place < constants.size() ? constants[place] : static_cast<double>(epoch);
    });
    const double rate = expression_(values_);
    if (!std::isfinite(rate) || rate < 0) {
      throw settings_.error(
          "expression", fmt::format("it gives the rate {} at {} {}, but a rate must be finite and "
                                    "at least 0",
                                    rate, counts_steps_ ? "step" : "epoch", epoch));
    }
    return rate;
  }

 private:
  static constexpr std::array<std::string_view, 6> names{"lr", "epochs", "a", "b", "c", "epoch"};

  Settings settings_;
  Expression expression_;
  bool counts_steps_;
  /// Per name of the expression, its place among `names`, and its value.
  std::vector<std::size_t> places_;
  std::vector<double> values_;
};

template <class T>
class WrittenSchedule final : public WarmedSchedule<T> {
 public:
  static constexpr auto help = "A learning rate that you write as a formula";
  static constexpr auto free_number = "A number that the formula may use, and the grid may vary";
  static inline const Parameters parameters{
      Text{"expression", no_default,
           "The rate, as a formula of `lr`, `epoch` (from 0) and `epochs`, or of `step` and "
           "`steps`, such as `lr / sqrt(1 + epoch)`"}
          .required(),
      Real{"a", 1, free_number}, Real{"b", 1, free_number}, Real{"c", 1, free_number}};

  explicit WrittenSchedule(const Pack<T>& pack) : WarmedSchedule<T>(pack), formula_(pack.settings) {
    for (std::size_t lane = 0; lane < pack.width(); ++lane) {
      constants_.push_back(formula_.constants(pack.settings_of(lane)));
      repeats_.push_back(lane > 0 && constants_[lane] == constants_[lane - 1]);
    }
  }

  void rates(std::int64_t epoch, const double* /*state*/, T* rates) override {
    if (this->warms_up(epoch, rates)) {
      return;
    }
    epoch -= this->warmup_;
    this->set_rates(rates, [&](std::size_t lane) -> double {
      if (repeats_[lane]) {
        return rates[lane - 1];
      }
      // A run that has ended stays in its pack, where the formula need not hold.
      const double epochs = constants_[lane][1];
      return epoch < epochs ? formula_(constants_[lane], epoch) : 0;
    });
  }

 private:
  RateFormula formula_;
  std::vector<RateFormula::Constants> constants_;
  /// Whether a lane has the constants of the one before, as another seed does.
  std::vector<bool> repeats_;
};

struct WrittenSchedulePlugin final : ScheduleFactory<WrittenSchedule> {
  void check(const Settings& settings) const override {
    RateFormula formula(settings);
    const RateFormula::Constants constants = formula.constants(settings);
    if (const auto epochs = static_cast<std::int64_t>(constants[1]); epochs > 0) {
      formula(constants, 0);
      formula(constants, epochs - 1);
    }
  }
};

}  // namespace

TRELLIS_PLUGIN(WrittenSchedulePlugin, "formula")
