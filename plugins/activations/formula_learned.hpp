#pragma once

#include <trellis/simd/compiled_formula.hpp>

#include "formula_operations.hpp"
#include "formula_program.hpp"

namespace formula {

/// The formula of x, a, b and c, for when some of the three are learned. Each operation runs over a
/// chunk of vectors before the next starts, and again only for a wanted slope that it has.
class Learned final : public trellis::MapFormula {
 public:
  template <class T>
  using Block = trellis::MapBlock<T>;

  explicit Learned(const trellis::Settings& settings) : program_(settings, arity) {
    for (const Step& step : program_.steps) {
      Code& code = codes_.emplace_back();
      if (codes_.size() <= arity) {
        code.variables = 1U << (codes_.size() - 1);
      } else if (!step.operation.empty()) {
        with_operation(step.operation, [&]<class Function>(Function) {
          code.kernels = {kernel<Function, float>, kernel<Function, double>};
        });
        for (const std::size_t operand : step.operands) {  // an unused one is x
          code.variables |= codes_[operand].variables;
        }
      }
    }
  }

  void apply(const Block<float>& block) const override { values(block); }
  void apply(const Block<double>& block) const override { values(block); }
  void differentiate(const Block<float>& block) const override { slopes(block); }
  void differentiate(const Block<double>& block) const override { slopes(block); }

  [[nodiscard, gnu::cold]] trellis::Term trace(const trellis::Term* arguments) const override {
    std::vector<trellis::Dual<trellis::Symbol>> numbers;
    for (const Step& step : program_.steps) {
      using trellis::Symbol;
      numbers.emplace_back(numbers.size() < arity ? Symbol(arguments[numbers.size()])
                                                  : Symbol(step.number));
      if (!step.operation.empty()) {
        with_operation(step.operation, [&](auto function) {
          const auto [p, q, r] = step.operands;
          numbers.back() = function(numbers[p], numbers[q], numbers[r]);
        });
      }
    }
    return numbers[program_.result].value.term;
  }

 private:
  static constexpr std::size_t arity = variable_names.size();
  static constexpr std::size_t chunk = 8;
  template <class T>
  using Pair = trellis::Vec<T, 2>;

  /// A step's numbers, as `Partial` has them.
  template <class T>
  struct Chunk {
    std::array<Pair<T>, chunk> values;
    std::array<Pair<T>, chunk> slopes;
    bool varies = false;

    [[nodiscard]] trellis::Partial<Pair<T>> operator[](std::size_t at) const {
      return {{values[at], slopes[at]}, varies};
    }
  };

  template <class T>
  using Kernel = void (*)(const Chunk<T>& p, const Chunk<T>& q, const Chunk<T>& r, Chunk<T>& to,
                          std::size_t count);

  struct Code {
    std::tuple<Kernel<float>, Kernel<double>> kernels;
    /// A bit for each variable that it depends on.
    unsigned variables = 0;
  };

  template <class Function, class T>
  TRELLIS_KERNEL static void kernel(const Chunk<T>& p, const Chunk<T>& q, const Chunk<T>& r,
                                    Chunk<T>& __restrict to, std::size_t count) {
    for (std::size_t at = 0; at < count; ++at) {
      const auto y = Function{}(p[at], q[at], r[at]);
      to.values[at] = y.value;
      to.slopes[at] = y.slope;
      to.varies = y.varies;
    }
  }

  /// Works out the steps for which `is_due(code)`, with their slopes by the variable `chosen`.
  template <class T>
  void run(Chunk<T>* steps, std::size_t count, std::size_t chosen, auto is_due) const {
    for (std::size_t index = 0; index < codes_.size(); ++index) {
      steps[index].varies = index == chosen;
      if (const auto function = std::get<Kernel<T>>(codes_[index].kernels);
          function != nullptr && is_due(codes_[index])) {
        const auto [p, q, r] = program_.steps[index].operands;
        function(steps[p], steps[q], steps[r], steps[index], count);
      }
    }
  }

  /// Calls `visit(steps, places)` for each chunk, once the variables hold its numbers. One more
  /// step, after the others, holds the result's gradient if there is one.
  template <std::size_t Operands, class T>
  void for_each_chunk(const Block<T>& block, auto visit) const {
    thread_local std::vector<Chunk<T>> memory;
    memory.resize(std::max(memory.size(), codes_.size() + 1));
    Chunk<T>* const steps = memory.data();
    for (std::size_t index = 0; index < codes_.size(); ++index) {
      if (index < arity) {
        steps[index].slopes.fill(1);
      } else if (program_.steps[index].operation.empty()) {
        steps[index].values.fill(program_.steps[index].number);
      }
    }
    constexpr std::size_t loaded = std::min(arity + 1, Operands - 1);
    trellis::MapWalk<T, loaded, Operands> walk(block);
    std::array<decltype(walk), chunk> places;
    std::size_t count = 0;
    walk.for_each_pair_of_rows([&] {
      walk.for_each_column([&] {
        TRELLIS_UNROLL
        for (std::size_t index = 0; index < loaded; ++index) {
          steps[index < arity ? index : codes_.size()].values[count] = walk.load(index);
        }
        places[count] = walk;
        if (++count == chunk) {
          visit(steps, std::span(places).first(std::exchange(count, 0)));
        }
      });
    });
    visit(steps, std::span(places).first(count));
  }

  /// A comparison must not hide a divergence.
  template <class T>
  auto result(const Chunk<T>* steps, std::size_t at) const {
    const auto x = steps[0][at];
    return select(is_nan(x), x, steps[program_.result][at]);
  }

  template <class T>
  TRELLIS_KERNEL void values(const Block<T>& block) const {
    for_each_chunk<arity + 1>(block, [&](Chunk<T>* steps, auto places) {
      run(steps, places.size(), codes_.size(), [](const Code&) { return true; });
      for (std::size_t at = 0; at < places.size(); ++at) {
        places[at].store(arity, result(steps, at).value);
      }
    });
  }

  template <class T>
  TRELLIS_KERNEL void slopes(const Block<T>& block) const {
    for_each_chunk<2 * arity + 1>(block, [&](Chunk<T>* steps, auto places) {
      bool has_values = false;
      for (std::size_t chosen = 0; chosen < arity; ++chosen) {
        const std::size_t to = arity + 1 + chosen;
        const trellis::MapWrite how = block.operands[to].write;
        if (how == trellis::MapWrite::drop) {
          continue;
        }
        run(steps, places.size(), chosen,
            [&](const Code& code) { return !has_values || (code.variables >> chosen & 1U) != 0; });
        has_values = true;
        for (std::size_t at = 0; at < places.size(); ++at) {
          const Pair<T> below = steps[codes_.size()].values[at] * result(steps, at).slope;
          places[at].write(to, how, below);
        }
      }
    });
  }

  Program program_;
  std::vector<Code> codes_;
};

}  // namespace formula
