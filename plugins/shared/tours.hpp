// What tour networks, their dynamics and their maps agree on.
#pragma once

#include <trellis/interface/optimizer.hpp>

namespace trellis {

/// A row is a city: its inputs are its coordinates, if any, and its targets its distances.
inline constexpr Task tour_task{3};
inline constexpr std::string_view tour_task_name = "tour";

/// The weights are the units V, as [position][city]: how far a city is at that place in the tour.
template <class T>
class Tours {
 public:
  static constexpr std::string_view offer_name = "units for the positions of cities";
  virtual ~Tours() = default;

  /// costs[p][c] = Σ d(c, k) (V[p - 1][k] + V[p + 1][k]) over cities k, the largest d being 1.
  virtual void neighbour_costs(const T* units, T* costs) = 0;
};

}  // namespace trellis
