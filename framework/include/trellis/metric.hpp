// A metric is a struct that says what it `judges` and which way is `better`, and has one of
//
//   double operator()(const Predictions& predictions, parameters...) const;
//   auto of_sample(const auto& sample, const auto& units, parameters...) const;
//
// The second form is the mean of a term for each row. It runs in vectors and holds no outputs.
// `from_sum(sum, rows, outputs)` may take the place of the mean.
#pragma once

#include <cmath>

#include <trellis/interface/scoring.hpp>
#include <trellis/lanes.hpp>
#include <trellis/plain_arguments.hpp>
#include <trellis/portable_maths.hpp>
#include <trellis/running_sum.hpp>
#include <trellis/sample.hpp>

namespace trellis {

/// What the scaled outputs and targets of a `Sample` stand for.
template <class T>
struct TargetUnits {
  /// What turns an error of that output into the target's own units.
  [[nodiscard]] Vec<T> scale(std::size_t output) const {
    return Vec<T>::load(scales + output * stride);
  }
  /// Halfway between the values of a target that has two.
  [[nodiscard]] Vec<T> threshold() const { return Vec<T>::load(thresholds); }

  const T* scales;
  const T* thresholds;
  std::size_t stride;
};

TRELLIS_HOOK(SampleTermHook, of_sample);
TRELLIS_HOOK(FromSumHook, from_sum);

template <class Author>
concept JudgesPredictions = PlainFormulaOf<Author, double, Unchanging<Author>, const Predictions&>;
template <class Author>
concept JudgesSamples = PlainFormulaOf<Author, Vec<double>, SampleTermHook<Author>,
                                       const Sample<double>&, const TargetUnits<double>&> &&
                        AbsentOrTakes<FromSumHook<Author>, Vec<double>, std::size_t, std::size_t>;
template <class Author>
concept DescribesMetric = requires {
  Judges{Author::judges};
  Better{Author::better};
};
template <class Author>
concept MetricFormula =
    (JudgesPredictions<Author> || JudgesSamples<Author>)&&DescribesMetric<Author>;

template <class Author>
struct MetricContract : PluginContract<Author, MetricFormula<Author>> {
  static_assert(JudgesPredictions<Author> || JudgesSamples<Author>,
                "a metric needs a public `double operator()(const Predictions& predictions, ...) "
                "const`, or `of_sample`, with one more argument for each entry of `parameters`");
  static_assert(DescribesMetric<Author>,
                "a metric needs a `static constexpr Judges judges` and a `static constexpr Better "
                "better`");
};

template <class Author, class T>
class FormulaRowSum final : public RowSum<T> {
 public:
  FormulaRowSum(const Pack<T>& pack, const Settings& arguments)
      : width_(pack.width()),
        stride_(std::max(width_, Vec<T>::size)),
        outputs_(pack.schema->outputs_per_position()),
        arguments_(arguments),
        walk_(width_, outputs_),
        units_((outputs_ + 1) * stride_),
        terms_(width_) {
    const auto& two = pack.schema->two_values;
    for (std::size_t lane = 0; lane < stride_; ++lane) {
      const Scaling& scaling = pack.lanes[lane % width_].data->target_scaling;
      units_[lane] = two.empty() ? 0 : scaling.apply(0, (two[0] + two[1]) / 2);
      for (std::size_t output = 0; output < outputs_; ++output) {
        units_[(output + 1) * stride_ + lane] = scaling.scale.empty() ? 1 : scaling.scale[output];
      }
    }
  }

  TRELLIS_KERNEL void take(const T* outputs, const T* targets, std::size_t first,
                           std::size_t count) override {
    if (first == 0) {
      terms_.restart();
    }
    T* const terms = terms_.room_for(count);
    walk_(outputs, targets, nullptr, count,
          [terms, units = units_.data(), stride = stride_, &arguments = arguments_](
              const Sample<T>& sample, std::size_t lane, std::size_t place) {
            const TargetUnits<T> own{units + stride + lane, units + lane, stride};
            Vec<T>(arguments.call(SampleTermHook<Author>{}, sample, own)).store(terms + place);
          });
  }

  void report(std::size_t rows, double* values) override {
    using Wide = Vec<double>;
    const auto finish = [&](const Wide& sum) -> Wide {
      if constexpr (FromSumHook<Author>::is_absent) {
        return sum / rows;
      } else {
        return Author{}.from_sum(sum, rows, outputs_);
      }
    };
    std::array<T, most_lanes> sums;
    terms_.total(1, sums.data());
    std::copy_n(sums.begin(), width_, values);
    if (width_ == 1) {
      *values = finish(Wide(sums[0])).numbers()[0];  // a masked store would stall its reader
    }
    for (std::size_t lane = 0; lane + Wide::size <= width_; lane += Wide::size) {
      finish(Wide::load(values + lane)).store(values + lane);
    }
  }

 private:
  std::size_t width_;
  /// A lone run's numbers fill a vector.
  std::size_t stride_;
  std::size_t outputs_;
  PlainArguments<Author> arguments_;
  SampleWalk<T> walk_;
  /// The thresholds, and then each output's scales.
  Buffer<T> units_;
  RunningSum<T> terms_;
};

template <class Author>
class MetricOf final : public MetricPlugin {
 public:
  MetricOf() {
    declare<Author>();
    judges = Author::judges;
    better = Author::better;
    sums_rows = JudgesSamples<Author>;
  }

  [[nodiscard]] Function bind(const Settings& arguments) const override {
    if constexpr (JudgesPredictions<Author>) {
      return [given = PlainArguments<Author>(arguments)](const Predictions& predictions) -> double {
        return given.call(Author{}, predictions);
      };
    }
    return {};
  }
  [[nodiscard]] std::unique_ptr<RowSum<float>> create(const Pack<float>& pack,
                                                      const Settings& arguments) const override {
    return row_sum(pack, arguments);
  }
  [[nodiscard]] std::unique_ptr<RowSum<double>> create(const Pack<double>& pack,
                                                       const Settings& arguments) const override {
    return row_sum(pack, arguments);
  }

 private:
  template <class T>
  static std::unique_ptr<RowSum<T>> row_sum(const Pack<T>& pack, const Settings& arguments) {
    if constexpr (JudgesSamples<Author>) {
      return std::make_unique<FormulaRowSum<Author, T>>(pack, arguments);
    }
    return nullptr;
  }
};

}  // namespace trellis

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names of types
#define TRELLIS_METRIC(Author, name) \
  TRELLIS_PLUGIN(::trellis::MetricContract<Author>::Export<::trellis::MetricOf<Author>>, name)
// NOLINTEND(bugprone-macro-parentheses)
