#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include <trellis/data.hpp>
#include <trellis/plugin.hpp>

namespace trellis {

/// A pack is runs of one shape, trained together. Its arrays are [element][lane], a lane a run, and
/// no operation may cross lanes. Its width is a power of two: 1, or at least a vector.
inline constexpr std::size_t most_lanes = 64;

/// Bit i stands for lane i.
using LaneMask = std::uint64_t;
constexpr LaneMask lane_bit(std::size_t lane) { return LaneMask{1} << lane; }
constexpr LaneMask first_lanes(std::size_t count) {
  return count >= most_lanes ? ~LaneMask{0} : lane_bit(count) - 1;
}

template <class Visit>
void for_each_lane(LaneMask lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1) {
    visit(static_cast<std::size_t>(std::countr_zero(lanes)));
  }
}

/// Those of `lanes` for which `holds(lane)`.
LaneMask lanes_where(LaneMask lanes, auto holds) {
  LaneMask found = 0;
  for_each_lane(lanes, [&](std::size_t lane) { found |= holds(lane) ? lane_bit(lane) : 0; });
  return found;
}

/// Arrays with an element a weight are this long, so that each starts on a vector of any width.
constexpr std::size_t padded(std::size_t elements) { return round_up(elements, 16); }

/// What is known of a run before it starts. The lanes of a pack agree in all of it, but for their
/// real-valued parameters.
struct Problem {
  /// Seen from the plugin that is asked.
  Settings settings;
  const Schema* schema = nullptr;
  SplitSizes sizes;
  /// The size of a number: 4 or 8.
  std::size_t real_bytes = sizeof(double);
  const Catalog* catalog = nullptr;
  /// Not 0 when a stored run is brought back to predict or to draw: its count of weights. There may
  /// then be no rows, and the files that it started from may be gone.
  std::size_t stored_weights = 0;
  /// That run's outputs, which hold what its model fixed rather than trained.
  std::span<const Output> stored_outputs;

  [[nodiscard]] std::size_t train_rows() const { return sizes[Split::train]; }
  /// The key that says how long the run is.
  [[nodiscard]] const char* length_key() const {
    return settings.has("train.steps") ? "train.steps" : "train.epochs";
  }
  /// The plugin that the key `name` chose.
  template <class Interface>
  [[nodiscard]] const Interface& chosen(std::string_view name) const {
    return catalog->get<Interface>(settings.text(name));
  }
};

/// What the engine does for a plugin in the middle of an epoch. Outside training, there is one
/// thread and nothing to cancel.
class Host {
 public:
  virtual ~Host() = default;

  /// Call it every few milliseconds of a long epoch. It throws if the epoch must be given up.
  virtual void poll() const {}
  /// How many threads `share` would use: more than 1 only while cores have no pack of their own.
  [[nodiscard]] virtual std::size_t threads() const { return 1; }
  /// Calls `work` with 0 ... parts - 1, in parallel.
  virtual void share(std::size_t parts, const std::function<void(std::size_t)>& work) const {
    for (std::size_t part = 0; part < parts; ++part) {
      work(part);
    }
  }
};

template <class T>
struct Lane {
  /// The run's whole settings; `Pack::settings_of` gives the plugin's view.
  Settings settings;
  std::uint64_t seed = 0;
  std::shared_ptr<const Data<T>> data;
};

/// Cheap to copy. What it refers to outlives whatever a plugin makes from it.
template <class T>
struct Pack : Problem {
  /// Spare lanes repeat the last run.
  std::span<const Lane<T>> lanes;
  const Host* host = nullptr;

  [[nodiscard]] std::size_t width() const { return lanes.size(); }
  [[nodiscard]] Settings settings_of(std::size_t lane) const {
    const std::string scope = settings.key("");
    return lanes[lane].settings.under(scope.substr(0, scope.size() - 1));
  }
  /// The pack as a section, or the plugin that the key `name` chose, sees it.
  [[nodiscard]] Pack under(std::string_view name) const {
    Pack view = *this;
    view.settings = settings.under(name);
    return view;
  }
  /// A real parameter as [lane], repeated to fill `length` numbers if that is more.
  template <class Number = T>
  [[nodiscard]] Buffer<Number> per_lane(std::string_view name, double otherwise = 0,
                                        std::size_t length = padded(1)) const {
    const std::string key = settings.key(name);
    Buffer<Number> values(length > width() ? length : width());
    for (std::size_t lane = 0; lane < values.size(); ++lane) {
      if (lane >= width()) {
        values[lane] = values[lane - width()];
      } else if (lane > 0 && &lanes[lane].settings.values() == &lanes[lane - 1].settings.values()) {
        values[lane] = values[lane - 1];
      } else {
        values[lane] = static_cast<Number>(lanes[lane].settings.real_or(key, otherwise));
      }
    }
    return values;
  }
};

/// All that runs carry from one step to the next, each array [element][lane] and zero at first.
///
/// The engine owns it, and between steps may move a run to another lane, pack or process. So a
/// plugin's own members hold only what it can work out again from here.
template <class T>
struct State {
  T* weights = nullptr;
  T* model = nullptr;
  T* optimizer = nullptr;
  /// The optimizer's counts and other numbers that must not be rounded to float.
  double* scalars = nullptr;
};

/// A plugin that makes a `Product` for each pack. Only one thread at a time calls a product.
template <template <class> class Product>
class Factory : public Plugin {
 public:
  [[nodiscard]] virtual std::unique_ptr<Product<float>> create(const Pack<float>& pack) const = 0;
  [[nodiscard]] virtual std::unique_ptr<Product<double>> create(const Pack<double>& pack) const = 0;
};

/// Implements a factory `Interface` by constructing `Made<T>` from the pack.
template <class Interface, template <class> class Product, template <class> class Made>
class PluginFactory : public Interface {
 public:
  [[nodiscard]] std::unique_ptr<Product<float>> create(const Pack<float>& pack) const override {
    return std::make_unique<Made<float>>(pack);
  }
  [[nodiscard]] std::unique_ptr<Product<double>> create(const Pack<double>& pack) const override {
    return std::make_unique<Made<double>>(pack);
  }
};

}  // namespace trellis
