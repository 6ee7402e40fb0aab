#include "sdk/value_watch.hpp"

#include <algorithm>

namespace trellis {
namespace {

constinit thread_local ValueWatch* active_watch = nullptr;

}  // namespace

ValueWatch::ValueWatch() { active_watch = this; }

ValueWatch::~ValueWatch() { active_watch = nullptr; }

const std::string& ValueWatch::note(const std::string& value) {
  if (active_watch != nullptr) {
    active_watch->seen_.push_back(&value);
  }
  return value;
}

bool ValueWatch::has_seen(const std::string& value) const {
  return std::ranges::find(seen_, &value) != seen_.end();
}

}  // namespace trellis
