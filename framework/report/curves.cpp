#include "report/curves.hpp"

#include <algorithm>

#include "analysis/escape.hpp"
#include "analysis/trajectories.hpp"
#include "report/digits.hpp"
#include "report/view.hpp"

namespace trellis::analysis {
namespace {

constexpr std::size_t most_runs_in_a_curve = 1024;
constexpr std::size_t most_trajectory_values = 40'000'000;

/// Points close enough for a logarithmic axis, and at least `stretches` along a linear one.
nlohmann::json thinned(const std::vector<CurvePoint>& curve, std::int64_t stretches, bool is_lone) {
  nlohmann::json kept = nlohmann::json::array();
  if (curve.empty()) {
    return kept;
  }
  const int digits = digits_apart({curve.front().median, curve.back().median}, 4);
  std::int64_t last = 0;
  for (const CurvePoint& point : curve) {
    if (!kept.empty() && &point != &curve.back() &&
        point.epoch - last < std::min(last * 10, curve.back().epoch) / stretches) {
      continue;
    }
    last = point.epoch;
    const int own = digits_apart({point.q1, point.median, point.q3}, digits);
    kept.push_back({last, to_digits(point.median, own)});
    for (const double value : {point.q1, point.q3, point.mean}) {
      if (!is_lone) {
        kept.back().push_back(to_digits(value, own));
      }
    }
  }
  return kept;
}

/// Adds curves to `all`, a whole setting at a time, and returns their size.
std::size_t add_curves(nlohmann::json& all, const Study& study,
                       std::span<const Candidate> candidates, const Words& metrics,
                       std::size_t budget) {
  // Few curves have room for more points.
  constexpr std::size_t bytes_a_stretch = 100;
  const std::size_t wanted = candidates.size() * metrics.size() + 1;
  const auto stretches = static_cast<std::int64_t>(
      std::clamp<std::size_t>(budget / wanted / bytes_a_stretch, 50, 400));
  std::size_t size = 0;
  std::size_t values_read = 0;
  for (const Candidate& candidate : candidates) {
    const auto rows = evenly_spaced(study.settings()[candidate.setting], most_runs_in_a_curve);
    nlohmann::json curves{{"runs", rows.size()}, {"of", nlohmann::json::object()}};
    for (const std::string& metric : metrics) {
      if (study.applies(study.scores(metric), candidate.setting)) {
        curves["of"][metric] =
            thinned(learning_curve(study, metric, rows), stretches, rows.size() == 1);
        values_read += rows.size() * study.results().epochs().size();
      }
    }
    const std::size_t own = json_text(curves).size() + sizeof("\"1000000\":,");
    if (size + own > budget) {
      break;
    }
    size += own;
    all[std::to_string(candidate.setting)].update(curves, true);
    if (values_read > most_trajectory_values) {
      break;
    }
  }
  return size;
}

}  // namespace

nlohmann::json page_curves(const Study& study, std::span<const Candidate> candidates,
                           const Words& metrics, std::size_t budget) {
  Words whole;
  Words components;
  for (const std::string& name : metrics) {
    if (std::ranges::count(study.results().trajectory_names(), name) > 0) {
      (is_component(study.scores(name).metric) ? components : whole).push_back(name);
    }
  }
  auto all = nlohmann::json::object();
  if (!components.empty()) {
    const auto leaders = std::ranges::upper_bound(candidates, Priority::best_of_problem_by_choice,
                                                  {}, &Candidate::priority);
    budget -= add_curves(all, study, {candidates.begin(), leaders}, components, budget / 2);
  }
  add_curves(all, study, candidates, whole, budget);
  return all;
}

}  // namespace trellis::analysis
