#pragma once

#include <algorithm>

#include <trellis/interface/descent.hpp>
#include <trellis/interface/offers.hpp>

namespace trellis {

/// A rule's work on one parameter group. The `State` that it is given is that group's part.
template <class T>
class GroupRule {
 public:
  virtual ~GroupRule() = default;

  virtual void start(const State<T>& state) = 0;
  /// Applies the gradient, and returns the lanes that are no longer finite.
  virtual LaneMask step(const State<T>& state, std::int64_t number) = 0;
  /// Called only for a rule that watches the loss.
  virtual void after_epoch(const State<T>& state, std::int64_t done) = 0;
  /// The values of its own real parameter `name`, or null.
  virtual Buffer<T>* argument(std::string_view name) = 0;
};

/// What a `GroupRule` is made from. All that it refers to outlives the rule.
template <class T>
struct GroupInputs {
  /// Its `lr` and `weight_decay` are the group's.
  const Pack<T>& pack;
  const ParameterGroup& parameters;
  const T* gradient;
  /// [lane]
  const T* loss;
};

template <class T>
using GroupRuleMaker = std::unique_ptr<GroupRule<T>> (*)(const GroupInputs<T>&);

/// The epoch that all gradient rules share: batches, the schedule, clipping and weight decay.
template <class T>
TRELLIS_SHARED std::unique_ptr<Optimizer<T>> make_descent(const TrainingPack<T>& pack,
                                                          const RuleTraits& traits,
                                                          GroupRuleMaker<T> make_rule);

}  // namespace trellis
