// As torch.optim.lr_scheduler.ReduceLROnPlateau with mode="min", stepped after each epoch.
#include <limits>

#include <trellis/schedule.hpp>

using namespace trellis;

namespace {

template <class T>
class PlateauSchedule final : public WarmedSchedule<T> {
 public:
  static constexpr auto help =
      "Lowers the rate when the validation loss, or else the training loss, stops falling";
  static inline const Parameters parameters{
      Real{"factor", 0.1, "The rate is multiplied by this", below_one},
      Integer{"patience", 10, "The rate falls after more epochs than this without a better loss",
              non_negative},
      Real{"threshold", 1e-4, "By how much a loss must be lower to count as better", non_negative},
      Choice{
          "threshold_mode", {"rel", "abs"}, "Whether `threshold` is a fraction of the best loss"},
      Integer{"cooldown", 0, "Epochs after a reduction that do not count", non_negative},
      Real{"min_lr", 0, "The lowest rate", non_negative},
      Real{"eps", 1e-8, "A smaller reduction than this is left out", non_negative}};

  /// The rows of the state.
  enum Number : std::uint8_t { has_begun, rate, best, waited, cooling, number_count };

  explicit PlateauSchedule(const Pack<T>& pack)
      : WarmedSchedule<T>(pack),
        patience_(pack.settings.real("patience")),
        cooldown_(pack.settings.real("cooldown")),
        is_relative_(pack.settings.is("threshold_mode", "rel")),
        first_rate_(pack.template per_lane<double>(rate_key(pack.settings))),
        factor_(pack.template per_lane<double>("factor")),
        threshold_(pack.template per_lane<double>("threshold")),
        min_lr_(pack.template per_lane<double>("min_lr")),
        eps_(pack.template per_lane<double>("eps")) {}

  void rates(std::int64_t epoch, const double* state, T* rates) override {
    if (!this->warms_up(epoch, rates)) {
      const double* now = state[has_begun] != 0 ? state + rate * this->width_ : first_rate_.data();
      this->set_rates(rates, [&](std::size_t lane) { return now[lane]; });
    }
  }

  void after_pass(std::int64_t epoch, std::int64_t length, const T* loss, double* state) override {
    for (std::size_t lane = 0; epoch > this->warmup_ && lane < this->width_; ++lane) {
      const auto own = [&](Number number) -> double& {
        return state[number * this->width_ + lane];
      };
      if (std::exchange(own(has_begun), 1) == 0) {
        own(rate) = first_rate_[lane];
        own(best) = std::numeric_limits<double>::infinity();
      }
      const double threshold = threshold_[lane];
      const bool is_better =
          loss[lane] < (is_relative_ ? own(best) * (1 - threshold) : own(best) - threshold);
      own(best) = is_better ? loss[lane] : own(best);
      own(waited) = is_better ? 0 : own(waited) + length;
      if (own(cooling) > 0) {
        own(cooling) -= length;
        own(waited) = 0;
      }
      if (own(waited) > patience_) {
        const double lower = std::max(own(rate) * factor_[lane], min_lr_[lane]);
        own(rate) = own(rate) - lower > eps_[lane] ? lower : own(rate);
        own(cooling) = cooldown_;
        own(waited) = 0;
      }
    }
  }

 private:
  double patience_;
  double cooldown_;
  bool is_relative_;
  Buffer<double> first_rate_;
  Buffer<double> factor_;
  Buffer<double> threshold_;
  Buffer<double> min_lr_;
  Buffer<double> eps_;
};

struct PlateauPlugin final : ScheduleFactory<PlateauSchedule> {
  PlateauPlugin() { state = PlateauSchedule<double>::number_count; }
};

}  // namespace

TRELLIS_PLUGIN(PlateauPlugin, "plateau")
