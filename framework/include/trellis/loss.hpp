#pragma once

#include <trellis/arguments.hpp>
#include <trellis/interface/loss.hpp>
#include <trellis/maths.hpp>
#include <trellis/sample.hpp>

namespace trellis {

/// Applies an author's loss, which has a `reduction` and one of two forms:
/// - `operator()(output, target, parameters...)`, summed over outputs and derived by dual numbers;
/// - `of_sample(sample, scale, parameters...)`, which returns a sample's loss and sets `scale`
///   times its derivatives as the sample's results.
///
/// It may have a `task`, a `square_factor(settings)`, and `predict(sample)`.
template <class Author, class T>
class FormulaLoss final : public Loss<T> {
 public:
  using V = Vec<T>;

  explicit FormulaLoss(const Pack<T>& pack)
      : walk_(pack.width(), pack.schema->outputs), arguments_(pack) {}

  TRELLIS_KERNEL void evaluate(const T* outputs, const T* targets, std::size_t samples, T scale,
                               T* losses, T* slopes) override {
    const auto of_sample = [scale = V(scale)](const Sample<T>& sample, const auto&... parameters) {
      const Author author;
      if constexpr (requires { author.of_sample(sample, scale, parameters...); }) {
        return author.of_sample(sample, scale, parameters...);
      } else {
        V total = 0;
        for (std::size_t index = 0; index < sample.size; ++index) {
          const Dual<V> loss =
              author(Dual<V>(sample.output(index), 1), sample.target(index), parameters...);
          total += loss.value;
          sample.set_result(index, scale * loss.slope);
        }
        return total;
      }
    };
    walk_(outputs, targets, slopes, samples,
          [&](const Sample<T>& sample, std::size_t lane, std::size_t place) {
            arguments_.template call<V>(of_sample, lane, sample).store(losses + place);
          });
  }

  void predict(T* outputs, std::size_t samples) override {
    if constexpr (requires(Sample<T> sample) { Author{}.predict(sample); }) {
      walk_(outputs, outputs, outputs, samples,
            [](const Sample<T>& sample, std::size_t, std::size_t) { Author{}.predict(sample); });
    }
  }

 private:
  SampleWalk<T> walk_;
  Arguments<T, Author> arguments_;
};

template <class Author>
struct LossOf {
  template <class T>
  using Made = FormulaLoss<Author, T>;

  struct Type final : PluginFactory<LossPlugin, Loss, Made> {
    Type() {
      this->template declare<Author>();
      this->reduction = Author::reduction;
      if constexpr (requires { Author::task; }) {
        this->task = Author::task;
      }
    }

    [[nodiscard]] double square_factor(const Settings& settings) const override {
      if constexpr (requires { Author::square_factor(settings); }) {
        return Author::square_factor(settings);
      } else {
        return 0;
      }
    }
  };
};

/// The squared error times Numerator / Denominator, with a `margin`.
template <int Numerator, int Denominator>
struct SquaredError {
  static constexpr double factor = static_cast<double>(Numerator) / Denominator;
  static constexpr Task task = Task::regression;
  static inline const std::tuple parameters{
      Real{"margin", 0, "Errors smaller than this count as zero", non_negative}};

  static double square_factor(const Settings& settings) {
    return settings.real("margin") == 0 ? factor : 0;
  }

  auto of_sample(const auto& sample, auto scale, auto margin) const {
    decltype(scale) total = 0;
    for (std::size_t index = 0; index < sample.size; ++index) {
      const auto difference = sample.output(index) - sample.target(index);
      const auto error = select(abs(difference) < margin, 0, difference);
      total = fma(error, error, total);
      sample.set_result(index, 2 * factor * scale * error);
    }
    return factor * total;
  }
};

}  // namespace trellis

#define TRELLIS_LOSS(Author, name) TRELLIS_PLUGIN(::trellis::LossOf<Author>::Type, name)
