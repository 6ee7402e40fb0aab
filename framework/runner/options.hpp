#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>

#include "engine/train.hpp"
#include "store/shards.hpp"

namespace trellis::runner {

using Paths = std::vector<std::filesystem::path>;

/// Hears how the work goes. This one stays silent.
class Listener {
 public:
  virtual ~Listener() = default;

  /// Whole lines for people, such as the grid's size and what is reused.
  virtual void note(const std::string& /*lines*/) {}
  /// Called five times a second from another thread. `share` of the work is done, from 0 to 1.
  virtual void progress(std::size_t /*runs_done*/, std::size_t /*runs*/, double /*share*/) {}
  /// Must call `train`. An override can set things up before it and take them down after it.
  virtual void around_training(const Plan& /*plan*/, const std::function<void()>& train) {
    train();
  }
  /// Called on a worker's thread before it trains a run.
  virtual void before_run() {}
};

/// The command line's options. Each function reads those that its command takes.
struct Options {
  /// By default, the file that the command would write.
  std::optional<std::filesystem::path> output;
  /// If set, this is the experiment, with its own overrides, and the given file only names it.
  std::optional<Experiment> experiment;
  /// Each is `SECTION.KEY=VALUE`.
  Words overrides;
  Paths plugin_folders;
  /// Other results files to take finished runs from.
  Paths reused_files;
  std::optional<store::Shard> shard;
  /// Where `verify` and `replay` look first for the data files, by their names.
  std::optional<std::filesystem::path> data_folder;
  /// 0 is every core that this process may use.
  std::size_t threads = 0;
  std::chrono::duration<double> checkpoint_interval = Training().checkpoint_interval;
  /// Once it is true, training saves its checkpoints and throws.
  const std::atomic<bool>* cancelled = nullptr;
  std::shared_ptr<Listener> listener = std::make_shared<Listener>();
};

}  // namespace trellis::runner
