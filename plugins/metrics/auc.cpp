// The share of pairs of a positive and a negative row in which the positive one has the higher
// output, a tie counting half. That is the area under the ROC curve.
#include "ranked_rows.hpp"

struct Auc {
  static constexpr auto help = "The area under the ROC curve; undefined where a class has no row";
  static constexpr auto judges = trellis::Judges::classes;
  static constexpr auto better = trellis::Better::higher;

  double operator()(const trellis::Predictions& of) const {
    return of.over_classes([&](std::size_t label) {
      const auto [positives, negatives] = RankedRows(of, label);
      RisingCount beaten(negatives);
      RisingCount matched(negatives);
      double halves = 0;
      for (const double output : positives) {
        halves += beaten(output, std::less()) + matched(output, std::less_equal());
      }
      const double pairs = static_cast<double>(positives.size()) * negatives.size();
      return pairs == 0 ? trellis::undefined : halves / (2 * pairs);
    });
  }
};
TRELLIS_METRIC(Auc, "auc")
