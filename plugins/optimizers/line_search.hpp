#pragma once

#include <limits>

#include "solver.hpp"

namespace solvers {

/// One run's search for a step that meets the strong Wolfe conditions (Nocedal and Wright 2006,
/// algorithms 3.5 and 3.6). It names steps and is told what is there, so that a pack can try the
/// steps of all its lanes at once.
class WolfeSearch {
 public:
  struct Point {
    double step;
    double loss;
    double slope;
  };
  enum class Verdict { go_on, found, failed };

  WolfeSearch() = default;
  /// `resolution` is the relative change that the loss's number type can show.
  WolfeSearch(double loss, double slope, double c2, double resolution)
      : origin_{0, loss, slope},
        low_(origin_),
        high_{},
        c2_(c2),
        least_change_(resolution * std::abs(loss)),
        trials_(0),
        is_bracketed_(false),
        is_settling_(false) {}

  /// Takes what is at `step`, and changes that if it is to go on. Where the conditions cannot be
  /// met, as at a kink, it settles for the lowest point.
  Verdict tell(double& step, double loss, double slope) {
    const Point here{step, loss, slope};
    const Point before = low_;
    const bool is_lower = std::isfinite(loss + slope) && loss < low_.loss &&
                          loss <= origin_.loss + c1 * step * origin_.slope;
    if (is_settling_ || (is_lower && std::abs(slope) <= -c2_ * origin_.slope)) {
      return Verdict::found;
    }
    if (!is_lower || slope * (is_bracketed_ ? high_.step - low_.step : 1) >= 0) {
      high_ = is_lower ? low_ : here;
      is_bracketed_ = true;
    }
    low_ = is_lower ? here : low_;

    const double span = is_bracketed_ ? high_.step - low_.step : step - before.step;
    if (++trials_ == most_trials ||
        (is_bracketed_ && std::abs(span * low_.slope) <= least_change_)) {
      is_settling_ = true;
      step = low_.step;
      return step == 0 ? Verdict::failed : is_lower ? Verdict::found : Verdict::go_on;
    }
    if (is_bracketed_) {
      const double share = lowest_share(low_, high_);
      step = low_.step + span * (share > 0.1 ? std::min(share, 0.9) : 0.1);
    } else {
      const double share = lowest_share(before, here);
      step = before.step + span * (share > 1 ? std::clamp(share, 1.1, 10.0) : 10);
    }
    return Verdict::go_on;
  }

  static constexpr double c1 = 1e-4;

 private:
  static constexpr int most_trials = 20;

  /// Where the cubic through two points is lowest, as a share of the way from `a` to `b`; NaN if
  /// nowhere.
  static double lowest_share(const Point& a, const Point& b) {
    const double span = b.step - a.step;
    const double mixed = a.slope + b.slope - 3 * (b.loss - a.loss) / span;
    const double root = std::copysign(std::sqrt(mixed * mixed - a.slope * b.slope), span);
    return 1 - (b.slope + root - mixed) / (b.slope - a.slope + 2 * root);
  }

  Point origin_;
  /// The lowest point so far, and one beyond the step that is sought.
  Point low_;
  Point high_;
  double c2_;
  double least_change_;
  int trials_;
  bool is_bracketed_;
  bool is_settling_;
};

inline Real curvature_parameter(double c2) {
  return {
      "c2", c2,
      "The Wolfe curvature constant: a line search ends once the slope has fallen to this fraction",
      Range{WolfeSearch::c1, 1, true, true}};
}

/// A solver that searches along a direction. If that leads nowhere it tries the gradient's in the
/// next epoch, and only then gives up.
template <class T>
class LineSolver : public GradientSolver<T> {
 protected:
  LineSolver(const TrainingPack<T>& pack, typename Solver<T>::Layout layout)
      : GradientSolver<T>(pack, std::move(layout)), c2_(pack.template per_lane<double>("c2")) {}

  /// Searches from `steps`, and returns the lanes that have found their trial point.
  LaneMask search(const State<T>& state, LaneMask lanes, const T* direction, const Numbers& slopes,
                  Numbers& steps) {
    LaneMask searching = lanes_where(lanes, [&](std::size_t lane) {
      searches_[lane] = {state.optimizer[lane], slopes[lane], c2_[lane],
                         std::numeric_limits<T>::epsilon()};
      return slopes[lane] < 0 && std::isfinite(state.optimizer[lane] + slopes[lane]);
    });
    LaneMask found = 0;
    // A lane that has found its step tries it again while it waits, which keeps its trial point.
    while (searching != 0) {
      this->try_steps(state, searching, steps, direction);
      const Numbers trial_slopes = this->dot(this->trial_gradient_.data(), direction);
      searching = lanes_where(searching, [&](std::size_t lane) {
        const auto verdict =
            searches_[lane].tell(steps[lane], this->trial_loss_[lane], trial_slopes[lane]);
        found |= verdict == WolfeSearch::Verdict::found ? lane_bit(lane) : 0;
        return verdict == WolfeSearch::Verdict::go_on;
      });
    }
    return found;
  }

  /// `stuck` are the lanes that found nothing along their gradient.
  Outcome conclude(const State<T>& state, LaneMask converged, LaneMask stuck,
                   const Numbers& slopes) const {
    return this->outcome_of(converged, stuck, lanes_where(stuck, [&](std::size_t lane) {
                              return !std::isfinite(state.optimizer[lane] + slopes[lane]);
                            }));
  }

 private:
  Buffer<double> c2_;
  std::array<WolfeSearch, most_lanes> searches_;
};

}  // namespace solvers
