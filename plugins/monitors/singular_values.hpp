#pragma once

#include <algorithm>

#include <trellis/monitor.hpp>

/// One QL step on a symmetric tridiagonal matrix: it chases a rotation with Wilkinson's shift from
/// row `last` up to row 0.
class QlStep {
 public:
  QlStep(double* diagonal, double* beside, std::size_t last)
      : diagonal_(diagonal), beside_(beside), last_(last), row_(last) {
    const double ratio = (diagonal[1] - diagonal[0]) / (2 * beside[0]);
    lead_ = diagonal[last] - diagonal[0] +
            beside[0] / (ratio + std::copysign(std::sqrt(ratio * ratio + 1), ratio));
  }

  [[nodiscard]] bool has_rows() const { return row_ > 0; }

  void rotate() {
    const std::size_t row = --row_;
    const double bulge = sine_ * beside_[row];
    const double kept = cosine_ * beside_[row];
    const double length = beside_[row + 1] = std::sqrt(bulge * bulge + lead_ * lead_);
    sine_ = length == 0 ? 0 : bulge / length;
    cosine_ = length == 0 ? 1 : lead_ / length;
    const double lower = diagonal_[row + 1] - moved_;
    const double mixed = (diagonal_[row] - lower) * sine_ + cosine_ * (2 * kept);
    moved_ = sine_ * mixed;
    diagonal_[row + 1] = lower + moved_;
    lead_ = cosine_ * mixed - kept;
  }

  void finish() {
    while (has_rows()) {
      rotate();
    }
    diagonal_[0] -= moved_;
    beside_[0] = lead_;
    beside_[last_] = 0;
  }

 private:
  double* diagonal_;
  double* beside_;
  std::size_t last_;
  std::size_t row_;
  double lead_;
  double sine_ = 1;
  double cosine_ = 1;
  double moved_ = 0;
};

/// The singular values of a bidiagonal matrix. The tridiagonal one with a zero diagonal and its
/// interleaved elements beside that has the eigenvalues ±σ.
class SingularValues {
 public:
  explicit SingularValues(trellis::Values elements)
      : negligible_(0x1p-53 * trellis::norm(elements)), beside_(std::move(elements)) {
    beside_.push_back(0);
    diagonal_.resize(beside_.size(), std::isfinite(negligible_) ? 0 : trellis::undefined);
  }

  /// Each rotation waits for the square root and the division of the one before, so two matrices
  /// take hardly longer than one.
  [[gnu::flatten]] static void step_together(SingularValues& one, SingularValues& other) {
    while (one.has_step() && other.has_step()) {
      QlStep first = one.next_step();
      QlStep second = other.next_step();
      while (first.has_rows() && second.has_rows()) {
        first.rotate();
        second.rotate();
      }
      first.finish();
      second.finish();
    }
  }

  /// Takes the steps that are left. The values are NaN if an element was not finite.
  [[gnu::flatten]] trellis::Values finish() && {
    while (has_step()) {
      next_step().finish();
    }
    if (std::isfinite(trellis::norm(diagonal_))) {
      std::ranges::sort(diagonal_, std::greater());
    }
    diagonal_.resize(diagonal_.size() / 2);
    return std::move(diagonal_);
  }

 private:
  bool has_step() {
    constexpr int most_steps = 60;
    for (; first_ < beside_.size(); ++first_, steps_ = 0) {
      if (steps_ < most_steps && std::abs(beside_[first_]) > negligible_) {
        return true;
      }
    }
    return false;
  }

  QlStep next_step() {
    ++steps_;
    std::size_t last = first_;
    while (std::abs(beside_[last]) > negligible_) {
      ++last;
    }
    return {&diagonal_[first_], &beside_[first_], last - first_};
  }

  double negligible_;
  trellis::Values beside_;
  trellis::Values diagonal_;
  /// The first row whose eigenvalue is not found yet, and the steps that it has had.
  std::size_t first_ = 0;
  int steps_ = 0;
};
