#pragma once

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <stdexcept>
#include <string_view>

#include <trellis/initialiser.hpp>

/// An initialiser that misbehaves as the environment variable FICKLE says.
template <int tenths>
struct Fickle {
  void operator()(const trellis::LayerStart& layer) const {
    const std::string_view mood = variable("FICKLE");
    if (mood == "throw") {
      throw std::runtime_error("out of sorts");
    }
    if (mood == "segfault") {
      std::raise(SIGSEGV);
    }
    if (mood == "abort") {
      std::abort();
    }
    if (mood == "overflow") {
      descend(1'000'000'000);
    }
    while (mood == "stall shard 1" && variable("SLURM_ARRAY_TASK_ID") == "1") {
      ::pause();
    }
    layer.uniform(layer.matrix, tenths / 10.0);
  }

  static std::string_view variable(const char* name) {
    const char* value = std::getenv(name);
    return value == nullptr ? "" : value;
  }

  static int descend(int depth) {
    const volatile int here = depth;
    const volatile int below = depth == 0 ? 0 : descend(depth - 1);
    return here - below;
  }
};
