#pragma once

#include <trellis/product.hpp>
#include <trellis/random.hpp>
#include <trellis/simd/transpose.hpp>

#include "../shared/tours.hpp"
#include "../shared/unit_walk.hpp"

namespace trellis {

/// The base of the dynamics of a tour network. Its matrices are [position][city][lane].
template <class T>
class TourDynamics : public Optimizer<T> {
 protected:
  explicit TourDynamics(const TrainingPack<T>& pack)
      : pack_(pack),
        model_(pack.template get<Tours>()),
        width_(pack.width()),
        cities_(pack.schema->outputs),
        units_(cities_ * cities_),
        steps_(pack.settings.count("steps")),
        walk_(cities_, width_),
        costs_(units_ * width_),
        city_sums_(walk_.size()),
        position_sums_(walk_.size()),
        ones_(walk_.size()),
        turned_(width_ == 1 ? units_ : 0) {
    std::ranges::fill(ones_, 1);
  }

  /// The matrix as [city][position]; valid until the next call.
  MatrixView<T> turn(const T* matrix) {
    if (width_ > 1) {
      return {matrix, 1, cities_};
    }
    transpose(cities_, cities_, matrix, turned_.data());
    return {turned_.data(), cities_};
  }

  /// The sum of the matrix's rows, each times its factor.
  void add_rows(MatrixView<T> matrix, const T* factors, T* sums) const {
    multiply<T>({.rows = 1,
                 .columns = cities_,
                 .depth = cities_,
                 .left = {factors},
                 .right = matrix,
                 .result = sums},
                width_);
  }

  void find_sums(const T* units) {
    add_rows({units, cities_}, ones_.data(), city_sums_.data());
    add_rows(turn(units), ones_.data(), position_sums_.data());
  }

  void poll_at(std::size_t step) const {
    if (step > 0 && step % 16 == 0) {
      pack_.host->poll();
    }
  }

  /// Writes a metric from `of_group`, which gives a vector for each `LaneGroup`.
  template <class OfGroup>
  void report(double* metric, OfGroup of_group) const {
    std::array<T, most_lanes> values{};
    for_each_group<T>(
        width_, [&](const LaneGroup<T>& group) { group.store(of_group(group), values.data()); });
    std::copy_n(values.begin(), width_, metric);
  }

  TrainingPack<T> pack_;
  Tours<T>& model_;
  std::size_t width_;
  std::size_t cities_;
  std::size_t units_;
  std::size_t steps_;
  UnitWalk<T> walk_;
  Buffer<T> costs_;
  Buffer<T> city_sums_;
  Buffer<T> position_sums_;

 private:
  Buffer<T> ones_;
  Buffer<T> turned_;
};

}  // namespace trellis
