// The area under the ROC curve, with one of the slips that `trellis check` must find.
#include <trellis/metric.hpp>

using namespace trellis;

struct FaultyMetric {
  static constexpr auto judges = Judges::classes;
  static constexpr auto better = Better::higher;
  static inline const std::tuple parameters{Choice{
      "slip", {"none", "upside_down", "ties", "class_one", "divides"}, "What it does wrong"}};

  double operator()(const Predictions& of, const std::string& slip) const {
    return of.over_classes([&](std::size_t label) {
      double wins = 0;
      double pairs = 0;
      for (std::size_t own = 0; own < of.rows; ++own) {
        for (std::size_t other = 0; of.actual[own] == label && other < of.rows; ++other) {
          const double lead = of.output(own, label) - of.output(other, label);
          const double tie = slip == "ties" ? own < other : 0.5;
          wins += of.actual[other] == label ? 0 : lead > 0 ? 1 : lead == 0 ? tie : 0;
          pairs += of.actual[other] == label ? 0 : 1;
        }
      }
      return slip == "upside_down" ? 1 - wins / pairs
             : slip == "class_one" ? wins / pairs + ones(of) / 100
             : slip == "divides"   ? (wins + 1) / pairs
                                   : wins / pairs;
    });
  }

  static double ones(const Predictions& of) {
    return static_cast<double>(std::ranges::count(of.predicted, 1U)) / of.rows;
  }
};
TRELLIS_METRIC(FaultyMetric, "faulty_metric")
