// The mean, over the positive rows, of the precision with that row's output as the threshold.
#include "ranked_rows.hpp"

struct AveragePrecision {
  static constexpr auto help =
      "The area under the precision-recall curve, in steps; undefined without positive rows";
  static constexpr auto judges = trellis::Judges::classes;
  static constexpr auto better = trellis::Better::higher;

  double operator()(const trellis::Predictions& of) const {
    return of.over_classes([&](std::size_t label) {
      const auto [positives, negatives] = RankedRows(of, label);
      RisingCount missed(positives);
      RisingCount rejected(negatives);
      double sum = 0;
      for (const double threshold : positives) {
        const double hits = positives.size() - missed(threshold, std::less());
        sum += hits / (hits + negatives.size() - rejected(threshold, std::less()));
      }
      return positives.empty() ? trellis::undefined : sum / positives.size();
    });
  }
};
TRELLIS_METRIC(AveragePrecision, "average_precision")
