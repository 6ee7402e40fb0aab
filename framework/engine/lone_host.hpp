#pragma once

#include <trellis/interface/pack.hpp>

namespace trellis {

/// For a pack outside training: one thread, and nothing to cancel.
class LoneHost final : public Host {
 public:
  void poll() const override {}
  [[nodiscard]] std::size_t threads() const override { return 1; }
  void share(std::size_t parts, const std::function<void(std::size_t)>& work) const override {
    for (std::size_t part = 0; part < parts; ++part) {
      work(part);
    }
  }
};

}  // namespace trellis
