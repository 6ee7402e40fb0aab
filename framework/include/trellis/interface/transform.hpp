#pragma once

#include <bitset>

#include <trellis/descent.hpp>

/// A transform wraps any gradient rule; transform.hpp says how to write one.
namespace trellis {

/// When a transform is called. All but `start` come in every step, in this order.
enum class Stage : std::uint8_t { start, probe, gradient, update, weights };
inline constexpr std::size_t stage_count = 5;

/// What a transform works on in one stage. The arrays are [weight][lane].
template <class T>
struct StageArrays {
  T* weights = nullptr;
  T* gradient = nullptr;
  /// Only in `Stage::update`.
  T* update = nullptr;
  /// Its own part of `State::optimizer`.
  T* state = nullptr;
  /// The rule's learning rate, as [lane].
  const T* rates = nullptr;
};

template <class T>
class Transform {
 public:
  virtual ~Transform() = default;

  /// Returns the lanes in which it wrote a number that is not finite.
  virtual LaneMask apply(Stage stage, const StageArrays<T>& arrays, std::int64_t number) = 0;
};

class TransformPlugin : public Plugin {
 public:
  static constexpr Kind kind = Kind::transform;

  /// Throws an InputError if the arguments of its call do not suit.
  virtual void check(const Settings& settings) const = 0;
  /// Its random numbers are those of `draws`, which no other transform of the run has.
  [[nodiscard]] virtual std::unique_ptr<Transform<float>> create(const GroupInputs<float>& inputs,
                                                                 std::uint64_t draws) const = 0;
  [[nodiscard]] virtual std::unique_ptr<Transform<double>> create(const GroupInputs<double>& inputs,
                                                                  std::uint64_t draws) const = 0;

  [[nodiscard]] bool acts_in(Stage stage) const { return stages[static_cast<std::size_t>(stage)]; }

  std::bitset<stage_count> stages;
  /// It declares its state as a rule does.
  RuleTraits traits;
  /// The index of the weight state that is measured and stored in place of the weights.
  std::optional<std::size_t> measured;
};

/// One call of `optimizer.transforms`.
struct PlannedTransform {
  const TransformPlugin* plugin = nullptr;
  /// Its arguments are the keys under this, seen from the optimizer.
  std::string scope;
  /// That view, for the run that was planned.
  Settings settings;
  std::uint64_t draws = 0;
  /// All the weights, with the transform's own elements of `State::optimizer`.
  ParameterGroup parameters;
};

/// A run's transforms, in the order written.
struct TransformPlan {
  /// Their state follows that of the rule, whose `groups` are given. Throws an InputError if they
  /// do not fit.
  TransformPlan(const Problem& problem, const ModelPlan& model, const RuleTraits& rule,
                std::span<const ParameterGroup> groups);

  /// How many of them act in `stage`.
  [[nodiscard]] std::size_t count(Stage stage) const;

  std::vector<PlannedTransform> transforms;
  /// Where the trained weights lie in `State::optimizer`, if others are measured.
  std::optional<std::size_t> trained_offset;
  std::size_t state_end = 0;
};

/// The key `optimizer.transforms`.
const Parameter& transforms_parameter();

}  // namespace trellis
