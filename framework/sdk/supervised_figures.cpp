#include <algorithm>
#include <limits>
#include <numeric>

#include <trellis/random.hpp>
#include <trellis/supervision.hpp>

#include "sdk/class_names.hpp"

namespace trellis {
namespace {

constexpr std::size_t most_points = 500;
constexpr std::size_t most_rows_counted = 10'000;
constexpr std::size_t most_positions_counted = 64'000;
constexpr std::size_t most_outputs_held = 1'000'000;
constexpr std::size_t most_characters_confused = 200;
constexpr std::size_t pictures_shown = 8;
constexpr std::size_t curve_points = 301;
constexpr std::size_t raster_side = 96;

/// Draws in the data's own units, from a sample of its rows.
class Painter {
 public:
  template <class T>
  Painter(const Schema& schema, const Data<T>& data, const Predictor& predict)
      : schema_(schema),
        input_(data.input_scaling),
        target_(data.target_scaling),
        predict_(predict),
        has_classes_(Scores(schema).has_accuracy),
        has_class_indices_(data[Split::train].targets.size() <
                           data[Split::train].rows * schema.outputs),
        is_continuous_(!data.holds_tokens && !has_class_indices_),
        is_plane_(is_continuous_ && schema.inputs == 2 && schema.features.size() == 2) {
    const std::size_t most =
        has_classes_ && !is_plane_
            ? std::min(most_rows_counted, divide_up(most_positions_counted, schema.positions))
            : most_points;
    const std::size_t width = has_class_indices_ ? schema.positions : schema.outputs;
    // Drawn at random, since every n-th row may be of one class.
    Random random(0, Stream::analysis);
    for (std::size_t split = 0; split < splits.size(); ++split) {
      const Samples<T>& all = data.samples[split];
      std::vector<std::uint32_t> chosen(all.rows);
      random.permute(chosen);
      chosen.resize(std::min(all.rows, most));
      std::ranges::sort(chosen);
      for (const std::size_t row : chosen) {
        const T* inputs = all.inputs.data() + row * schema.inputs;
        const T* targets = all.targets.data() + row * width;
        rows_[split].inputs.insert(rows_[split].inputs.end(), inputs, inputs + schema.inputs);
        rows_[split].targets.insert(rows_[split].targets.end(), targets, targets + width);
      }
    }
  }

  [[nodiscard]] Figure paint() const {
    if (is_plane_) {
      return has_classes_ ? regions() : surface();
    }
    if (has_class_indices_ &&
        (schema_.positions > 1 || schema_.outputs > most_characters_confused)) {
      return accuracy_by_position();
    }
    if (has_classes_) {
      return confusions();
    }
    if (schema_.picture_width > 0 && schema_.outputs == schema_.inputs) {
      return reconstructions();
    }
    return is_continuous_ && schema_.inputs == 1 ? curve() : predictions();
  }

 private:
  struct Rows {
    std::vector<double> inputs;
    std::vector<double> targets;
  };

  [[nodiscard]] std::vector<double> input_column(const Rows& rows, std::size_t input) const {
    return column(rows.inputs, schema_.inputs, input, input_);
  }
  [[nodiscard]] std::vector<double> first_output(const std::vector<double>& outputs) const {
    return column(outputs, schema_.outputs, 0, target_);
  }
  static std::vector<double> column(const std::vector<double>& table, std::size_t columns,
                                    std::size_t index, const Scaling& scaling) {
    std::vector<double> values;
    for (std::size_t at = index; at < table.size(); at += columns) {
      values.push_back(scaling.undo(index, table[at]));
    }
    return values;
  }

  [[nodiscard]] std::vector<double> classes(const std::vector<double>& outputs) const {
    std::vector<double> found;
    const auto& two = schema_.two_values;
    const std::size_t width = schema_.outputs_per_position();
    for (const double* row = outputs.data(); row < outputs.data() + outputs.size(); row += width) {
      found.push_back(two.empty()
                          ? std::max_element(row, row + width) - row
                          : static_cast<int>(target_.undo(0, *row) >= (two[0] + two[1]) / 2));
    }
    return found;
  }

  [[nodiscard]] std::vector<double> actual_classes(const Rows& rows) const {
    return has_class_indices_ ? rows.targets : classes(rows.targets);
  }

  [[nodiscard]] std::vector<double> predicted_classes(const Rows& rows) const {
    const std::size_t piece = divide_up(most_outputs_held, schema_.outputs) * schema_.inputs;
    std::vector<double> found;
    for (std::size_t first = 0; first < rows.inputs.size(); first += piece) {
      const auto inputs =
          std::span(rows.inputs).subspan(first, std::min(piece, rows.inputs.size() - first));
      std::ranges::copy(classes(predict_(inputs)), std::back_inserter(found));
    }
    return found;
  }

  /// The least and the greatest value of an input, moved apart by `margin` of their distance.
  [[nodiscard]] std::pair<double, double> extent(std::size_t input, double margin) const {
    double low = std::numeric_limits<double>::infinity();
    double high = -low;
    for (const Rows& rows : rows_) {
      for (const double value : input_column(rows, input)) {
        low = std::min(low, value);
        high = std::max(high, value);
      }
    }
    const double space = high > low ? margin * (high - low) : 1;
    return {low - space, high + space};
  }

  /// Adds the points `(x(rows), y(rows))` of each split that has rows.
  void add_splits(Figure& figure, auto x, auto y) const {
    for (std::size_t split = 0; split < splits.size(); ++split) {
      if (const Rows& rows = rows_[split]; !rows.targets.empty()) {
        figure.series.push_back({std::string(split_names[split]), false, x(rows), y(rows)});
      }
    }
  }

  [[nodiscard]] Figure curve() const {
    Figure figure{"The fitted curve", schema_.features[0].name, schema_.targets[0].name};
    const auto [low, high] = extent(0, 0);
    Series fitted{"network", true};
    std::vector<double> inputs;
    for (std::size_t point = 0; point < curve_points; ++point) {
      fitted.x.push_back(low + (high - low) * point / (curve_points - 1));
      inputs.push_back(input_.apply(0, fitted.x.back()));
    }
    fitted.y = first_output(predict_(inputs));
    figure.series.push_back(fitted);
    add_splits(
        figure, [&](const Rows& rows) { return input_column(rows, 0); },
        [&](const Rows& rows) { return first_output(rows.targets); });
    return figure;
  }

  [[nodiscard]] Figure predictions() const {
    const std::string& name = schema_.targets[0].name;
    Figure figure{"Predictions against targets", name, "predicted " + name};
    add_splits(
        figure, [&](const Rows& rows) { return first_output(rows.targets); },
        [&](const Rows& rows) { return first_output(predict_(rows.inputs)); });
    const auto [low, high] = std::ranges::minmax(figure.series[0].x);
    figure.series.push_back({"exact", true, {low, high}, {low, high}});
    return figure;
  }

  /// An empty plot of the two inputs, and the outputs over it.
  [[nodiscard]] std::pair<Figure, std::vector<double>> plane(std::string title,
                                                             double margin) const {
    Figure figure{std::move(title), schema_.features[0].name, schema_.features[1].name};
    const auto [left, right] = extent(0, margin);
    const auto [bottom, top] = extent(1, margin);
    figure.limits = {left, right, bottom, top};
    std::vector<double> inputs;
    for (std::size_t line = 0; line < raster_side; ++line) {
      for (std::size_t cell = 0; cell < raster_side; ++cell) {
        inputs.push_back(input_.apply(0, left + (right - left) * (cell + 0.5) / raster_side));
        inputs.push_back(input_.apply(1, top - (top - bottom) * (line + 0.5) / raster_side));
      }
    }
    return {figure, predict_(inputs)};
  }

  [[nodiscard]] Figure regions() const {
    auto [figure, outputs] = plane("Decision regions", 0.2);
    figure.rasters = {{"class", Raster::Palette::classes, raster_side, classes(outputs)}};
    for (const std::string& name : class_names(schema_)) {
      figure.series.push_back({name});
    }
    const auto x = input_column(rows_[0], 0);
    const auto y = input_column(rows_[0], 1);
    const auto labels = classes(rows_[0].targets);
    for (std::size_t row = 0; row < labels.size(); ++row) {
      Series& series = figure.series.at(static_cast<std::size_t>(labels[row]));
      series.x.push_back(x[row]);
      series.y.push_back(y[row]);
    }
    return figure;
  }

  [[nodiscard]] Figure surface() const {
    auto [figure, outputs] = plane("The fitted surface", 0.02);
    figure.rasters = {
        {schema_.targets[0].name, Raster::Palette::heat, raster_side, first_output(outputs)}};
    figure.series = {{"train", false, input_column(rows_[0], 0), input_column(rows_[0], 1)}};
    return figure;
  }

  [[nodiscard]] Figure confusions() const {
    Figure figure{
        "Confusion matrix: the share of each true class (row) by predicted class (column)"};
    const std::size_t count = class_names(schema_).size();
    for (std::size_t split = 0; split < splits.size(); ++split) {
      const auto actual = actual_classes(rows_[split]);
      const auto predicted = predicted_classes(rows_[split]);
      Raster shares{std::string(split_names[split]), Raster::Palette::heat, count,
                    std::vector<double>(count * count)};
      std::vector<double> members(count);
      for (const double label : actual) {
        ++members.at(static_cast<std::size_t>(label));
      }
      for (std::size_t row = 0; row < actual.size(); ++row) {
        const auto label = static_cast<std::size_t>(actual[row]);
        shares.values.at(label * count + static_cast<std::size_t>(predicted[row])) +=
            1 / members[label];
      }
      if (!actual.empty()) {
        figure.rasters.push_back(shares);
      }
    }
    figure.columns = figure.rasters.size();
    return figure;
  }

  [[nodiscard]] Figure accuracy_by_position() const {
    Figure figure{"Accuracy at each position", "position", "accuracy"};
    const std::size_t positions = schema_.positions;
    std::vector<double> numbers(positions);
    std::iota(numbers.begin(), numbers.end(), 1);
    const auto accuracies = [&](const Rows& rows) {
      const auto predicted = predicted_classes(rows);
      const double hit = static_cast<double>(positions) / predicted.size();
      std::vector<double> shares(positions);
      for (std::size_t at = 0; at < predicted.size(); ++at) {
        shares[at % positions] += predicted[at] == rows.targets[at] ? hit : 0;
      }
      return shares;
    };
    add_splits(
        figure, [&](const Rows& /*rows*/) { return numbers; }, accuracies);
    for (Series& series : figure.series) {
      series.is_line = positions > 1;
    }
    return figure;
  }

  [[nodiscard]] Figure reconstructions() const {
    const Rows& rows = rows_[rows_.back().targets.empty() ? 0 : rows_.size() - 1];
    const std::size_t size = schema_.outputs;
    Figure figure{"Pictures and their reconstructions"};
    figure.columns = std::min(pictures_shown, rows.targets.size() / size);
    const auto outputs = predict_(std::span(rows.inputs).first(figure.columns * size));
    for (const auto& [name, values] : {std::pair{"target", &rows.targets}, {"output", &outputs}}) {
      for (std::size_t picture = 0; picture < figure.columns; ++picture) {
        Raster& raster =
            figure.rasters.emplace_back(Raster{name, Raster::Palette::ink, schema_.picture_width});
        for (std::size_t pixel = 0; pixel < size; ++pixel) {
          const double shade = target_.undo(pixel, (*values)[picture * size + pixel]);
          raster.values.push_back(std::clamp(2 * shade - 1, -1.0, 1.0));
        }
      }
    }
    return figure;
  }

  const Schema& schema_;
  const Scaling& input_;
  const Scaling& target_;
  const Predictor& predict_;
  bool has_classes_;
  /// A stored schema does not say so.
  bool has_class_indices_;
  /// Whether the model takes inputs that lie between those of the data.
  bool is_continuous_;
  bool is_plane_;
  std::array<Rows, splits.size()> rows_;
};

}  // namespace

template <class T>
std::vector<Figure> supervised_figures(const Schema& schema, const Data<T>& data,
                                       const Predictor& predict) {
  return {Painter(schema, data, predict).paint()};
}

template std::vector<Figure> supervised_figures(const Schema&, const Data<float>&,
                                                const Predictor&);
template std::vector<Figure> supervised_figures(const Schema&, const Data<double>&,
                                                const Predictor&);

}  // namespace trellis
