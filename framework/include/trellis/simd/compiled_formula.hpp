#pragma once

#include <array>
#include <utility>

#include <trellis/interface/formula.hpp>
#include <trellis/simd/map_walk.hpp>
#include <trellis/simd/partial.hpp>
#include <trellis/simd/symbol.hpp>

namespace trellis {

/// A generic `Function` of `Arity` numbers, with its derivatives, in both precisions.
template <class Function, std::size_t Arity>
class CompiledFormula final : public MapFormula {
 public:
  explicit CompiledFormula(Function function) : function_(std::move(function)) {}

  void apply(const MapBlock<float>& block) const override { values(block, arguments); }
  void apply(const MapBlock<double>& block) const override { values(block, arguments); }
  void differentiate(const MapBlock<float>& block) const override { slopes(block, arguments); }
  void differentiate(const MapBlock<double>& block) const override { slopes(block, arguments); }

  [[nodiscard, gnu::cold]] Term trace(const Term* terms) const override {
    return [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      return traced(function_, Symbol(terms[Index])...);
    }(arguments);
  }
  [[nodiscard, gnu::cold]] Term trace_slope(const Term* terms, std::size_t chosen) const override {
    return [&]<std::size_t... Index>(std::index_sequence<Index...>) -> Term {
      if constexpr (std::is_invocable_v<const Function&, Repeated<Partial<Symbol>, Index>...>) {
        return slope_by(chosen, function_, std::array{Symbol(terms[Index])...}, arguments).term;
      } else {
        throw Untraceable();
      }
    }(arguments);
  }

 private:
  static constexpr std::make_index_sequence<Arity> arguments{};

  template <class Number, std::size_t>
  using Repeated = Number;

  template <class V, std::size_t... Index>
  TRELLIS_INLINE static V slope_by(std::size_t chosen, const Function& function,
                                   const std::array<V, Arity>& x, std::index_sequence<Index...>) {
    return Partial<V>(function(Partial<V>({x[Index], 1}, Index == chosen)...)).slope;
  }

  template <class T, std::size_t... Index>
  TRELLIS_KERNEL void values(const MapBlock<T>& block, std::index_sequence<Index...>) const {
    const Function function = function_;
    MapWalk<T, Arity, Arity + 1> walk(block);
    walk.for_each_pair_of_rows(
        [&] { walk.for_each_column([&] { walk.store(Arity, function(walk.load(Index)...)); }); });
  }

  /// One pass of the formula for each argument. The compiler works out their common values once.
  template <class T, std::size_t... Index>
  TRELLIS_KERNEL void slopes(const MapBlock<T>& block, std::index_sequence<Index...>) const {
    using V = Vec<T, 2>;
    constexpr std::size_t inputs = Arity + 1;
    const Function function = function_;
    const std::array writes{block.operands[inputs + Index].write...};
    MapWalk<T, inputs, inputs + Arity> walk(block);
    const auto write = [&](MapWrite how, std::size_t to, const V& below, V& row_sum) {
      how == MapWrite::add_row ? void(row_sum += below) : walk.write(to, how, below);
    };
    walk.for_each_pair_of_rows([&] {
      std::array row_sums{writes[Index] == MapWrite::add_row ? walk.load(inputs + Index) : V(0)...};
      walk.for_each_column([&] {
        const std::array x{walk.load(Index)...};
        const V above = walk.load(Arity);
        const std::array below{above * slope_by(Index, function, x, arguments)...};
        (write(writes[Index], inputs + Index, below[Index], row_sums[Index]), ...);
      });
      ((writes[Index] == MapWrite::add_row ? walk.store(inputs + Index, row_sums[Index]) : void()),
       ...);
    });
  }

  Function function_;
};

}  // namespace trellis
