// What perceptrons and their rules agree on.
#pragma once

#include <trellis/interface/optimizer.hpp>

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

}  // namespace trellis
