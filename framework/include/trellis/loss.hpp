#pragma once

#include <trellis/arguments.hpp>
#include <trellis/interface/loss.hpp>
#include <trellis/maths.hpp>
#include <trellis/objective.hpp>
#include <trellis/sample.hpp>
#include <trellis/simd/traced_sample.hpp>

namespace trellis {

TRELLIS_HOOK(OfSampleHook, of_sample);
TRELLIS_HOOK(ErrorHook, error);
TRELLIS_HOOK(PredictHook, predict);
TRELLIS_HOOK(SquareFactorHook, square_factor);

template <class Author, class V = Vec<double>>
concept TakesSamples = FormulaOf<Author, V, OfSampleHook<Author>, const Sample<double>&, V>;
template <class Author, class V = Vec<double>>
concept TakesOutputs = FormulaOf<Author, Dual<V>, const Author, Dual<V>, V>;
template <class Author, class V = Vec<double>>
concept SumsSquares = !TakesOutputs<Author> && FormulaOf<Author, V, ErrorHook<Author>, V, V> &&
                      requires { Author::factor; };
template <class Author>
concept MeasuresLoss = TakesSamples<Author> || (OfSampleHook<Author>::is_absent &&
                                                (TakesOutputs<Author> || SumsSquares<Author>));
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

/// Applies an author's loss, which has a `reduction` and one of three forms:
/// - `operator()(output, target, parameters...)`, summed over outputs and derived by dual numbers;
/// - `error(output, target, parameters...)`, which is output - target or 0; the loss is `factor`
///   times the sum of its squares;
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
    if constexpr (TakesSamples<Author>) {
      walk_(outputs, targets, slopes, samples,
            [&, factor = V(scale)](const Sample<T>& sample, std::size_t lane, std::size_t place) {
              arguments_.template call<V>(OfSampleHook<Author>{}, lane, sample, factor)
                  .store(losses + place);
            });
    } else {
      walk_.sum_terms(outputs, targets, slopes, samples, losses, Terms{arguments_, scale});
    }
  }

  void predict(T* outputs, std::size_t samples) override {
    if constexpr (requires(Sample<T> sample) { Author{}.predict(sample); }) {
      walk_(outputs, outputs, outputs, samples,
            [](const Sample<T>& sample, std::size_t, std::size_t) { Author{}.predict(sample); });
    }
  }

 private:
  /// A loss that is a sum over the outputs, for `SampleWalk::sum_terms`.
  struct Terms {
    [[nodiscard]] Dual<V> term(const V& output, const V& target, std::size_t lane) const {
      if constexpr (SumsSquares<Author>) {
        const V error = arguments.template call<V>(ErrorHook<Author>{}, lane, output, target);
        return {error, 2 * Author::factor * scale * error};
      } else {
        const Dual<V> loss = arguments.template call<V>(Author{}, lane, Dual<V>(output, 1), target);
        return {loss.value, scale * loss.slope};
      }
    }
    static V add(const V& total, const V& term) {
      return SumsSquares<Author> ? fma(term, term, total) : total + term;
    }
    static V loss(const V& total) {
      if constexpr (SumsSquares<Author>) {
        return Author::factor * total;
      } else {
        return total;
      }
    }

    const Arguments<T, Author>& arguments;
    V scale;
  };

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
