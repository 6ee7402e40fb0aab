#include <numbers>

#include <trellis/dataset.hpp>
#include <trellis/table.hpp>

#include "drawn_rows.hpp"
#include "formula.hpp"

using namespace trellis;

namespace {

/// Makes rows whose features are the formula's variables, then the inputs that carry only noise.
class FunctionSampler {
 public:
  explicit FunctionSampler(const Settings& settings)
      : settings_(settings),
        formula_(settings),
        domain_(settings.numbers("domain")),
        variables_(formula_.variables().size()),
        width_(variables_ + settings.count("noise_inputs")) {
    bool is_valid = domain_.size() == 2 || domain_.size() == 2 * variables_;
    for (std::size_t index = 0; is_valid && index < variables_; ++index) {
      is_valid = low(index) < high(index);
    }
    if (!is_valid) {
      throw settings.error("domain", fmt::format("give a low and a high end, as `0 1`, for all "
                                                 "variables or for each of {}",
                                                 fmt::join(formula_.variables(), ", ")));
    }
  }

  [[nodiscard]] std::size_t variables() const { return variables_; }

  void name_columns(Schema& schema) const {
    for (std::size_t index = 0; index < width_; ++index) {
      schema.features.push_back({index < variables_
                                     ? formula_.variables()[index]
                                     : fmt::format("noise{}", index - variables_ + 1)});
    }
    schema.targets = {{"f"}};
  }

  /// `points` along each variable, the last variable moving fastest.
  Rows on_grid(std::string_view key, std::size_t points, bool is_chebyshev) {
    double count = 1;
    for (std::size_t index = 0; index < variables_; ++index) {
      count *= points;
    }
    std::vector<double> nodes;
    return sample(key, count, [&](std::size_t first, std::size_t rows, double* cells) {
      std::size_t repeats = 1;
      for (std::size_t index = variables_; index-- > 0; repeats *= points) {
        // Only the nodes that these rows have, from `node` on and round to the first again.
        const std::size_t node = first / repeats % points;
        nodes.resize(std::min(points, rows / repeats + 2));
        const std::size_t before_end = std::min(nodes.size(), points - node);
        place_nodes(index, is_chebyshev, node, points, std::span(nodes).first(before_end));
        place_nodes(index, is_chebyshev, 0, points, std::span(nodes).subspan(before_end));
        for (std::size_t row = 0, at = 0, left = repeats - first % repeats; row < rows; ++row) {
          cells[row * width_ + index] = nodes[at];
          if (--left == 0) {
            left = repeats;
            at = at + 1 < points ? at + 1 : 0;
          }
        }
      }
    });
  }

  Rows at_random(std::string_view key, std::size_t points, Random& random) {
    std::vector<double> shares;
    return sample(key, points, [&](std::size_t /*first*/, std::size_t rows, double* cells) {
      shares.resize(rows * variables_);
      random.uniform(shares);
      for (std::size_t index = 0; index < variables_; ++index) {
        const double start = low(index);
        const double length = high(index) - start;
        for (std::size_t row = 0; row < rows; ++row) {
          cells[row * width_ + index] = start + length * shares[row * variables_ + index];
        }
      }
    });
  }

  /// Adds a row with fresh noise, at one of the `nodes`, or anywhere if there are none.
  void draw_row(Rows& rows, const Rows& nodes, double noise, Random& random) {
    point_.resize(width_);
    if (nodes.count == 0) {
      draw_point(point_.data(), random);
    } else {
      std::copy_n(&nodes.features[random.below(nodes.count) * width_], variables_, point_.begin());
    }
    for (std::size_t index = variables_; index < width_; ++index) {
      point_[index] = random.uniform(low(0), high(0));
    }
    rows.add(point_,
             std::array{formula_(point_.data()) + (noise > 0 ? noise * random.normal() : 0)});
  }

  Rows at_given_nodes(const DataTable& table) {
    ColumnList columns;
    for (const std::string& name : formula_.variables()) {
      if (const auto found = table.find(name)) {
        columns.push_back(*found);
      }
    }
    if (columns.size() != variables_) {
      columns = table.data_columns();
    }
    if (columns.size() != variables_) {
      throw table.file().error(fmt::format("it has {}, but the formula's variables are {}",
                                           counted(columns.size(), "column"),
                                           fmt::join(formula_.variables(), ", ")));
    }
    const std::vector<double> nodes = table.complete_numbers(columns);
    return sample("nodes", table.rows(), [&](std::size_t first, std::size_t rows, double* cells) {
      for (std::size_t row = 0; row < rows; ++row) {
        std::copy_n(&nodes[(first + row) * variables_], variables_, cells + row * width_);
      }
    });
  }

  void draw_noise_inputs(Rows& rows, Random& random) const {
    std::vector<double> column(width_ > variables_ ? rows.count : 0);
    for (std::size_t index = variables_; index < width_; ++index) {
      random.uniform(column, low(0), high(0));
      for (std::size_t row = 0; row < rows.count; ++row) {
        rows.features[row * width_ + index] = column[row];
      }
    }
  }

 private:
  [[nodiscard]] double low(std::size_t index) const { return domain_[2 * index % domain_.size()]; }
  [[nodiscard]] double high(std::size_t index) const {
    return domain_[(2 * index + 1) % domain_.size()];
  }

  void draw_point(double* point, Random& random) const {
    for (std::size_t index = 0; index < variables_; ++index) {
      point[index] = random.uniform(low(index), high(index));
    }
  }

  /// The roots of the Chebyshev polynomial, ascending; as sines they are exactly symmetric.
  [[nodiscard]] double chebyshev_node(std::size_t index, double node, double nodes) const {
    const double root = portable::sin(std::numbers::pi * (2 * node + 1 - nodes) / (2 * nodes));
    return (low(index) + high(index)) / 2 + root * (high(index) - low(index)) / 2;
  }

  /// Some of the `points` nodes of a variable, from the `first` on.
  void place_nodes(std::size_t index, bool is_chebyshev, std::size_t first, std::size_t points,
                   std::span<double> nodes) const {
    if (is_chebyshev) {
      std::ranges::generate(nodes, [&] { return chebyshev_node(index, first++, points); });
    } else {
      grid_points(low(index), high(index), first, points, nodes);
    }
  }

  /// `place(first, rows, cells)` writes the variables of some rows, which then stay in the cache.
  Rows sample(std::string_view key, double count, auto place) {
    check_dataset_size(settings_, key, count, width_ + 1);
    const auto total = static_cast<std::size_t>(count);
    const std::size_t most = std::max<std::size_t>(FormulaColumns::height, 16'384 / width_);
    Rows rows;
    rows.reserve(total, width_, 1);
    while (rows.count < total) {
      const std::size_t first = rows.count;
      rows.count = std::min(first + most, total);
      rows.features.resize(rows.count * width_);
      rows.targets.resize(rows.count);
      double* const cells = &rows.features[first * width_];
      place(first, rows.count - first, cells);
      formula_.evaluate(cells, width_, std::span(rows.targets).subspan(first));
    }
    return rows;
  }

  Settings settings_;
  Formula formula_;
  std::vector<double> domain_;
  std::size_t variables_;
  std::size_t width_;
  std::vector<double> point_;
};

}  // namespace

struct Function {
  static constexpr auto help = "Samples of a formula, with a dense, noise-free test set";
  static inline const Words placements{"grid", "chebyshev", "random"};
  static inline const Parameters parameters{
      Text{"formula", no_default, "A formula of x, y and z, or of x1, x2 ..."}.required(),
      Text{"domain", "-1 1",
           "The lower and upper bound: one pair for all variables, or a pair for each",
           Parameter::Type::numbers},
      Path{"nodes", "How the training points are placed, or a table that lists them"}.or_words(
          placements),
      Integer{"points", 21,
              "The number of training points per variable, or in total if they are random",
              at_least_one}
          .when("nodes", placements),
      Real{"noise", 0, "Standard deviation of the Gaussian noise on the training targets",
           non_negative},
      Integer{
          "noise_inputs", 0, "The number of extra inputs that hold only uniform noise", {0, 1e4}},
      Integer{
          "test_points", no_default,
          "The number of test points per variable: by default 101, 33 or 11 for one, two or three "
          "variables. With more variables, the total number of random points: by default 1000",
          non_negative}};

  static void read(Dataset& data, const Settings& settings) {
    FunctionSampler sampler(settings);
    sampler.name_columns(data.schema);
    if (settings.is("nodes", "grid") || settings.is("nodes", "chebyshev")) {
      data.rows =
          sampler.on_grid("points", settings.count("points"), settings.is("nodes", "chebyshev"));
    } else if (!settings.is("nodes", "random")) {
      const DataTable table(settings, "nodes", true);
      data.rows = sampler.at_given_nodes(table);
      data.notes = table.notes();
    }

    // Every seed is tested on the same points.
    Random fixed(0, Stream::data, 1);
    constexpr std::array usual{101, 33, 11, 1000};
    const auto points = static_cast<std::size_t>(
        settings.real_or("test_points", usual[std::min(sampler.variables(), usual.size()) - 1]));
    data.test = sampler.variables() < usual.size()
                    ? sampler.on_grid("test_points", points, false)
                    : sampler.at_random("test_points", points, fixed);
    sampler.draw_noise_inputs(data.test, fixed);
  }

  static void generate(Dataset& data, const Settings& settings, Random& random) {
    FunctionSampler sampler(settings);
    const double noise = settings.real("noise");
    if (settings.flag("stream")) {
      if (data.rows.count > 0 && noise == 0 && settings.count("noise_inputs") == 0) {
        throw settings.error(
            "stream", "fixed nodes without noise give no fresh samples; set `nodes = random`");
      }
      data.draw = [sampler, noise, nodes = std::make_shared<const Rows>(data.rows)](
                      Rows& rows, std::uint64_t, Random& own) mutable {
        sampler.draw_row(rows, *nodes, noise, own);
      };
    }
    if (settings.is("nodes", "random")) {
      data.rows = sampler.at_random("points", settings.count("points"), random);
    }
    if (noise > 0) {
      add_noise(data.rows.targets, noise, random);
    }
    sampler.draw_noise_inputs(data.rows, random);
  }
};

TRELLIS_DATASET(Function, "function")
