// What tour networks, their dynamics and their maps agree on.
#pragma once

#include <trellis/interface/optimizer.hpp>

namespace trellis {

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
