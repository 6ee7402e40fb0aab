// Hopfield and Tank's network for the travelling salesman (1985): a unit V[city][position] in
// [0, 1]. The distances fix its couplings, so what is stored as its weights is V; an optimizer is
// its dynamics. A tour counts only if V rounds to a permutation: nothing is repaired.
#include <fmt/format.h>

#include <trellis/lanes.hpp>
#include <trellis/product.hpp>

#include "../shared/tours.hpp"

using namespace trellis;

template <class T>
class HopfieldTsp final : public Model<T>, public Tours<T> {
 public:
  using V = Vec<T>;

  static constexpr auto help =
      "A Hopfield network for the travelling salesman, with one unit per city and position";

  static ModelPlan plan(const Problem& problem) {
    if (problem.schema->task_name != tour_task_name) {
      throw InputError("model.type",
                       fmt::format("the model hopfield_tsp needs distances between cities, which "
                                   "the dataset {} does not hold",
                                   problem.settings.text("dataset.type")));
    }
    const std::size_t cities = problem.schema->outputs;
    // Beyond this a vector of runs no longer fits the first cache, and a run fills vectors alone.
    constexpr std::size_t most_cities_in_lanes = 20;
    return {
        .weights = cities * cities,
        .scratch = 2 * cities * cities,
        .layers = {{.inputs = cities, .outputs = cities}},
        .offers = {{std::string(Tours<T>::offer_name)}},
        .metrics = {{"valid", Better::higher, false}, {"tour_length", Better::lower, false}},
        .ranking = "tour_length",
        .pass_cost = cities * cities * cities / 20.0,
        .lanes = cities <= most_cities_in_lanes ? sizeof(Register<float>) / problem.real_bytes : 1,
        .least_fill = 0.6};
  }

  explicit HopfieldTsp(const Pack<T>& pack)
      : pack_(pack),
        width_(pack.width()),
        cities_(pack.schema->outputs),
        couplings_(cities_ * cities_ * width_),
        neighbours_(couplings_.size()) {
    for (std::size_t lane = 0; lane < width_ && !rows_of(lane).targets.empty(); ++lane) {
      const Buffer<T>& distances = rows_of(lane).targets;
      const T largest = std::max(std::ranges::max(distances), std::numeric_limits<T>::min());
      // A Hopfield network's couplings are symmetric, whether the distances are or not.
      for (std::size_t at = 0; at < distances.size(); ++at) {
        const T back = distances[at % cities_ * cities_ + at / cities_];
        couplings_[at * width_ + lane] = (distances[at] + back) / 2 / largest;
      }
    }
  }

  void start(const State<T>& state) override {
    std::fill_n(state.weights, couplings_.size(), T{1} / cities_);
  }

  TRELLIS_KERNEL void neighbour_costs(const T* units, T* costs) override {
    const std::size_t row = cities_ * width_;
    const std::size_t last = couplings_.size() - row;
    // In order, so that a vector that runs past one part is overwritten by the next.
    const auto add = [sums = neighbours_.data(), units](std::size_t first, std::size_t end,
                                                        std::size_t before, std::size_t after) {
      for (; first < end; first += V::size, before += V::size, after += V::size) {
        (V::load(units + before) + V::load(units + after)).store(sums + first);
      }
    };
    add(0, row, last, row);
    add(row, last, 0, 2 * row);
    add(last, last + row, last - row, 0);
    multiply<T>({.rows = cities_,
                 .columns = cities_,
                 .depth = cities_,
                 .left = {neighbours_.data(), cities_},
                 .right = {couplings_.data(), cities_},
                 .result = costs},
                width_);
  }

  void measure(const State<T>& state, double* metrics) override {
    for (std::size_t lane = 0; lane < width_; ++lane) {
      const std::vector<std::size_t> tour = tour_of(state.weights, lane);
      double length = 0;
      for (std::size_t stop = 0; stop < tour.size(); ++stop) {
        length += rows_of(lane).targets[tour[stop] * cities_ + tour[(stop + 1) % cities_]];
      }
      metrics[lane] = tour.empty() ? 0 : 1;
      metrics[width_ + lane] = tour.empty() ? elementary::not_a_number : length;
    }
  }

  /// The cities in order, counted from 1 as in TSPLIB; nothing if the tour is not valid.
  std::vector<Output> outputs(const State<T>& state, std::size_t lane) override {
    Output tour{"tour"};
    for (const std::size_t city : tour_of(state.weights, lane)) {
      tour.values.push_back(city + 1);
    }
    return {tour};
  }

  std::vector<Figure> figures(const T* weights, std::span<const Output> /*outputs*/) override {
    Figure units{.title = "The units: a row for each position, a column for each city",
                 .columns = 1};
    units.rasters = {{"V", Raster::Palette::heat, cities_, {weights, weights + cities_ * cities_}}};
    if (pack_.schema->inputs != 2) {
      return {units};
    }
    const std::vector<std::size_t> tour = tour_of(weights, 0);
    Figure map{.title = tour.empty() ? "No valid tour" : "The tour",
               .x_label = pack_.schema->features[0].name,
               .y_label = pack_.schema->features[1].name,
               .series = {{"cities"}},
               .is_map = true};
    const auto add = [&](std::size_t city) {
      map.series.back().x.push_back(rows_of(0).inputs[2 * city]);
      map.series.back().y.push_back(rows_of(0).inputs[2 * city + 1]);
    };
    for (std::size_t city = 0; city < cities_; ++city) {
      add(city);
      const Words& names = pack_.schema->row_names;
      map.series.back().labels.push_back(names.empty() ? std::to_string(city + 1) : names[city]);
    }
    if (!tour.empty()) {
      map.series.push_back({"tour", true});
      std::ranges::for_each(tour, add);
      add(tour[0]);
    }
    return {map, units};
  }

  void* offer(std::string_view name) override { return as_offer<Tours<T>>(this, name); }

 private:
  [[nodiscard]] const Samples<T>& rows_of(std::size_t lane) const {
    return (*pack_.lanes[lane].data)[Split::train];
  }

  /// The city at each position, or nothing unless V rounds to a permutation.
  std::vector<std::size_t> tour_of(const T* units, std::size_t lane) const {
    std::vector<std::size_t> tour;
    units += lane;
    for (std::size_t position = 0; position < cities_; ++position) {
      for (std::size_t city = 0; city < cities_; ++city, units += width_) {
        if (*units > 0.5) {
          if (std::ranges::count(tour, city) > 0) {
            return {};
          }
          tour.push_back(city);
        }
      }
      if (tour.size() != position + 1) {
        return {};
      }
    }
    return tour;
  }

  Pack<T> pack_;
  std::size_t width_;
  std::size_t cities_;
  Buffer<T> couplings_;
  Buffer<T> neighbours_;
};
TRELLIS_MODEL(HopfieldTsp, "hopfield_tsp")
