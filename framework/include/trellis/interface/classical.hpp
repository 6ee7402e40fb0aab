#pragma once

#include <trellis/interface/optimizer.hpp>

/// What perceptrons, associative memories and tour networks offer their optimizers.
namespace trellis {

/// One layer, whose weights are [output][input] and then a bias an output, if it has any.
template <class T>
class ThresholdUnits {
 public:
  static constexpr std::string_view offer_name = "single layer of threshold units";
  virtual ~ThresholdUnits() = default;

  /// [sample][output][lane] for [sample][input][lane]. A right output equals its target exactly.
  virtual void respond(const T* weights, const T* inputs, std::size_t samples, T* outputs) = 0;
};

/// An offer without methods: the weights are one matrix, [input][output], that maps the training
/// inputs to their targets.
inline constexpr std::string_view associative_memory = "associative memory";

/// An associative memory whose outputs are its next inputs. Its matrix must be symmetric, and its
/// pack has one lane.
template <class T>
class Recall {
 public:
  static constexpr std::string_view offer_name = "recall of stored patterns";
  virtual ~Recall() = default;

  /// Sets the units to the probes. From here on the weights must stay as they are.
  virtual void present_probes(const State<T>& state) = 0;
  /// Updates every unit once.
  virtual Outcome sweep(const State<T>& state, std::int64_t done) = 0;
};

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
