#pragma once

#include <functional>
#include <list>

#include <trellis/initialiser.hpp>

#include "graph/network.hpp"

namespace trellis {

/// Draws the first weights of the runs that have the same settings, which it reads only once.
class FirstWeights {
 public:
  /// It refers to the network. `settings` are `with_arguments`.
  FirstWeights(const Network& network, const Settings& settings);
  // Its steps point into it.
  FirstWeights(const FirstWeights&) = delete;
  FirstWeights& operator=(const FirstWeights&) = delete;

  /// In stored order, and valid until the next call. A vector load may run past their end.
  const Buffer<double>& draw(std::uint64_t seed);

 private:
  void add_initialiser(const InitialiserPlugin& plugin, const Settings& settings,
                       const std::function<bool(const DeclaredTensor&)>& is_chosen,
                       std::span<double> own);
  void add_scaling(std::size_t layer, double scale);
  std::span<double> values_of(const DeclaredTensor& tensor);

  const Network& network_;
  Buffer<double> weights_;
  bool are_zero_ = true;
  Random random_{0, Stream::weights};
  std::list<Settings> settings_;
  std::vector<std::function<void()>> steps_;
};

/// One run's first state.
std::vector<double> first_state(const Network& network, const Settings& settings,
                                std::uint64_t seed);

}  // namespace trellis
