// Where the units of a radial basis network start, and how wide. It is worked out in float64 from a
// run's training inputs and seed alone.
#pragma once

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <trellis/interface/pack.hpp>
#include <trellis/maths.hpp>
#include <trellis/random.hpp>

namespace trellis::rbf {

inline Parameters placement_parameters() {
  return {
      Choice{"centers",
             {"all", "random", "kmeans", "online_kmeans", "given"},
             "How the centres are chosen; `all` puts one on every training row, and interpolates"},
      Integer{"units", 10, "Centres to choose", at_least_one}.when(
          "centers", {"random", "kmeans", "online_kmeans"}),
      Text{"centers.values", no_default, "The centres, one after another, in the data's own units",
           Parameter::Type::numbers}
          .required()
          .when("centers", {"given"}),
      Real{"centers.rate", 0.05,
           "The fraction of its distance to a row that the nearest centre moves", zero_to_one}
          .when("centers", {"online_kmeans"}),
      Integer{"centers.passes", 20, "The number of passes over the rows", {.low = 1, .high = 1e6}}
          .when("centers", {"online_kmeans"}),
      Real{"width", no_default,
           "σ in scaled units: from the largest distance between centres, from each cluster's "
           "spread, or a number",
           positive}
          .or_words({"dmax", "cluster"})
          .when("basis", {"gaussian", "multiquadric", "inverse_multiquadric"})};
}

/// What a stored run keeps under `name`.
inline const std::vector<double>& stored_output(const Problem& problem, std::string_view name) {
  const auto found = std::ranges::find(problem.stored_outputs, name, &Output::name);
  if (found == problem.stored_outputs.end()) {
    throw InputError(fmt::format("the stored run has no {}", name));
  }
  return found->values;
}

inline std::size_t count_units(const Problem& problem) {
  const Settings& settings = problem.settings;
  if (problem.stored_weights > 0) {
    return stored_output(problem, "widths").size();
  }
  if (settings.is("centers", "all")) {
    return problem.train_rows();
  }
  if (settings.is("centers", "given")) {
    const std::size_t numbers = settings.numbers("centers.values").size();
    if (numbers == 0 || numbers % problem.schema->inputs != 0) {
      throw settings.error("centers.values",
                           fmt::format("it has {}, but each centre needs {}",
                                       counted(numbers, "number"), problem.schema->inputs));
    }
    return numbers / problem.schema->inputs;
  }
  if (settings.count("units") > problem.train_rows()) {
    throw settings.error("units",
                         fmt::format("{} centres cannot be chosen from {}", settings.count("units"),
                                     counted(problem.train_rows(), "training sample")));
  }
  return settings.count("units");
}

class Placement {
 public:
  template <class T>
  Placement(const Pack<T>& pack, std::size_t lane, std::size_t units)
      : settings_(pack.settings_of(lane)),
        host_(*pack.host),
        inputs_(pack.schema->inputs),
        rows_(pack.train_rows()),
        units_(units),
        stride_(round_up(rows_, Wide::size)),
        columns_(inputs_ * stride_),
        owners_(stride_),
        squares_(stride_) {
    const Data<T>& data = *pack.lanes[lane].data;
    for (std::size_t row = 0; row < rows_; ++row) {
      for (std::size_t input = 0; input < inputs_; ++input) {
        columns_[input * stride_ + row] = data[Split::train].inputs[row * inputs_ + input];
      }
    }
    place(data.input_scaling, Random(pack.lanes[lane].seed, Stream::model));
  }

  /// [unit][input].
  [[nodiscard]] const std::vector<double>& centres() const { return centres_; }

  std::vector<double> widths() {
    std::vector<double> widths(units_, settings_.real_or("width", 0));
    if (settings_.is("width", "cluster")) {
      assign();
      std::vector<double> sizes(units_);
      for (std::size_t row = 0; row < rows_; ++row) {
        widths[owner(row)] += squares_[row];
        ++sizes[owner(row)];
      }
      for (std::size_t unit = 0; unit < units_; ++unit) {
        widths[unit] = sizes[unit] > 1 ? std::sqrt(widths[unit] / sizes[unit]) : 0;
      }
    }
    if (std::ranges::count(widths, 0) > 0) {
      std::ranges::replace(widths, 0.0, width_by_extent());
    }
    return widths;
  }

 private:
  using Wide = Vec<double, 2>;

  void place(const Scaling& scaling, Random random) {
    if (settings_.is("centers", "given")) {
      for (const double value : settings_.numbers("centers.values")) {
        centres_.push_back(scaling.apply(centres_.size() % inputs_, value));
      }
      return;
    }
    std::vector<std::uint32_t> order(rows_);
    random.permute(order);
    const bool takes_all = settings_.is("centers", "all");
    centres_.resize(units_ * inputs_);
    for (std::size_t unit = 0; unit < units_; ++unit) {
      copy_row(takes_all ? unit : order[unit], &centres_[unit * inputs_]);
    }
    if (settings_.is("centers", "kmeans")) {
      // Exact arithmetic always comes to rest; the limit is for a cycle that rounding makes.
      for (int left = 1000; left > 0 && assign(); --left) {
        move_to_means();
      }
    } else if (settings_.is("centers", "online_kmeans")) {
      for (std::size_t left = settings_.count("centers.passes"); left > 0; --left) {
        random.permute(order);
        move_online(order, settings_.real("centers.rate"));
      }
    }
  }

  void copy_row(std::size_t row, double* to) const {
    for (std::size_t input = 0; input < inputs_; ++input) {
      to[input] = columns_[input * stride_ + row];
    }
  }

  [[nodiscard]] std::size_t owner(std::size_t row) const {
    return static_cast<std::size_t>(owners_[row]) - 1;
  }

  /// Gives each row to its nearest centre, and returns whether any changed hands.
  TRELLIS_KERNEL bool assign() {
    host_.poll();
    bool has_changed = false;
    for (std::size_t row = 0; row < rows_; row += Wide::size) {
      Wide least = elementary::infinity;
      Wide nearest = 1;
      Wide number = 0;
      for (const double *centre = centres_.data(), *end = centre + centres_.size(); centre < end;) {
        const double* column = &columns_[row];
        Wide sum = square(Wide::load(column) - *centre++);
        for (std::size_t input = 1; input < inputs_; ++input) {
          const Wide difference = Wide::load(column += stride_) - *centre++;
          sum = fma(difference, difference, sum);
        }
        number += 1;
        nearest = select(sum < least, number, nearest);
        least = at_most(sum, least);
      }
      // The padding past the last row follows the centres, so it is still once they are.
      has_changed |= any(nearest != Wide::load(&owners_[row]));
      nearest.store(&owners_[row]);
      least.store(&squares_[row]);
    }
    return has_changed;
  }

  /// A centre that owns no row stays where it is.
  void move_to_means() {
    std::vector<double> sums(centres_.size());
    std::vector<double> sizes(units_);
    for (std::size_t row = 0; row < rows_; ++row) {
      const std::size_t unit = owner(row);
      ++sizes[unit];
      for (std::size_t input = 0; input < inputs_; ++input) {
        sums[unit * inputs_ + input] += columns_[input * stride_ + row];
      }
    }
    for (std::size_t at = 0; at < sums.size(); ++at) {
      const double size = sizes[at / inputs_];
      centres_[at] = size > 0 ? sums[at] / size : centres_[at];
    }
  }

  void move_online(std::span<const std::uint32_t> order, double rate) {
    host_.poll();
    std::vector<double> point(inputs_);
    for (const std::uint32_t row : order) {
      copy_row(row, point.data());
      std::size_t nearest = 0;
      double least = elementary::infinity;
      for (std::size_t unit = 0; unit < units_; ++unit) {
        const double sum = square_distance(point.data(), unit);
        nearest = sum < least ? unit : nearest;
        least = std::min(least, sum);
      }
      double* centre = &centres_[nearest * inputs_];
      for (std::size_t input = 0; input < inputs_; ++input) {
        centre[input] += rate * (point[input] - centre[input]);
      }
    }
  }

  [[nodiscard]] double square_distance(const double* point, std::size_t unit) const {
    double sum = 0;
    for (std::size_t input = 0; input < inputs_; ++input) {
      const double difference = point[input] - centres_[unit * inputs_ + input];
      sum += difference * difference;
    }
    return sum;
  }

  /// d_max / √(2 units), or 1 if the centres coincide.
  [[nodiscard]] double width_by_extent() const {
    double largest = 0;
    for (std::size_t unit = 1; unit < units_; ++unit) {
      for (std::size_t other = 0; other < unit; ++other) {
        largest = std::max(largest, square_distance(&centres_[unit * inputs_], other));
      }
    }
    return largest > 0 ? std::sqrt(largest / (2 * units_)) : 1;
  }

  Settings settings_;
  const Host& host_;
  std::size_t inputs_;
  std::size_t rows_;
  std::size_t units_;
  std::size_t stride_;
  /// The training inputs as [input][row], so that a vector spans rows.
  Buffer<double> columns_;
  /// Per row: its nearest centre, counted from 1, and the squared distance to it.
  Buffer<double> owners_;
  Buffer<double> squares_;
  std::vector<double> centres_;
};

}  // namespace trellis::rbf
