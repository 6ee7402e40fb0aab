#pragma once

#include <trellis/arguments.hpp>
#include <trellis/interface/loss.hpp>
#include <trellis/maths.hpp>
#include <trellis/objective.hpp>
#include <trellis/sample.hpp>
#include <trellis/simd/traced_sample.hpp>

namespace trellis {

TRELLIS_HOOK(OfSampleHook, of_sample);
TRELLIS_HOOK(PredictHook, predict);
TRELLIS_HOOK(SquareFactorHook, square_factor);

template <class Author, class V = Vec<double>>
concept MeasuresLoss =
    FormulaOf<Author, V, OfSampleHook<Author>, const Sample<double>&, V> ||
    (OfSampleHook<Author>::is_absent && FormulaOf<Author, Dual<V>, const Author, Dual<V>, V>);
template <class Author>
concept HasReduction = requires { Reduction{Author::reduction}; };
template <class Author>
concept HasLossHooks = AbsentOrTakes<PredictHook<Author>, const Sample<double>&> &&
                       AbsentOrTakes<SquareFactorHook<Author>, const Settings&>;
template <class Author>
concept LossFormula = MeasuresLoss<Author> && HasReduction<Author> && HasLossHooks<Author>;

template <class Author>
struct LossContract : PluginContract<Author, LossFormula<Author>> {
  static_assert(MeasuresLoss<Author>,
                "a loss needs a public `auto operator()(auto output, auto target, ...) const`, or "
                "`of_sample`, with one more argument for each entry of the tuple `parameters`");
  static_assert(HasReduction<Author>, "a loss needs a `static constexpr Reduction reduction`");
  static_assert(
      HasLossHooks<Author>,
      "`predict` must take only (const auto& sample), and `square_factor` only the settings");
};

/// Applies an author's loss, which has a `reduction` and one of two forms:
/// - `operator()(output, target, parameters...)`, summed over outputs and derived by dual numbers;
/// - `of_sample(sample, scale, parameters...)`, which returns a sample's loss and sets `scale`
///   times its derivatives as the sample's results.
///
/// It may have a `task`, a `square_factor(settings)`, and `predict(sample)`. One that is linear in
/// its targets may set `takes_soft_targets`, and then has the key `label_smoothing`.
template <class Author, class T>
class FormulaLoss final : public Loss<T> {
 public:
  using V = Vec<T>;

  explicit FormulaLoss(const Pack<T>& pack)
      : walk_(pack.width(), pack.schema->outputs), arguments_(pack) {}

  TRELLIS_KERNEL void evaluate(const T* outputs, const T* targets, std::size_t samples, T scale,
                               T* losses, T* slopes) override {
    const auto of_sample = [scale = V(scale)](const Sample<T>& sample, const auto&... parameters) {
      if constexpr (requires { OfSampleHook<Author>{}(sample, scale, parameters...); }) {
        return OfSampleHook<Author>{}(sample, scale, parameters...);
      } else {
        V total = 0;
        for (std::size_t index = 0; index < sample.size; ++index) {
          const Dual<V> loss =
              Author{}(Dual<V>(sample.output(index), 1), sample.target(index), parameters...);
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
      if constexpr (requires { requires Author::takes_soft_targets; }) {
        this->template declare<Author>({label_smoothing_parameter()});
      } else {
        this->template declare<Author>();
      }
      this->reduction = Author::reduction;
      if constexpr (requires { Author::task; }) {
        this->task = Author::task;
      }
    }

    [[nodiscard]] double square_factor(const Settings& settings) const override {
      if constexpr (requires { Author{}.square_factor(settings); }) {
        return Author{}.square_factor(settings);
      } else {
        return 0;
      }
    }

    void trace_prediction(Term* outputs, std::size_t count) const override {
      trace_predict<Author>(outputs, count);
    }
  };
};

}  // namespace trellis

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names of types
#define TRELLIS_LOSS(Author, name) \
  TRELLIS_PLUGIN(::trellis::LossContract<Author>::Export<::trellis::LossOf<Author>::Type>, name)
// NOLINTEND(bugprone-macro-parentheses)
