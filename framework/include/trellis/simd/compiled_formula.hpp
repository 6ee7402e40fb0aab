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

 private:
  static constexpr std::make_index_sequence<Arity> arguments{};

  template <class T, std::size_t... Index>
  TRELLIS_KERNEL void values(const MapBlock<T>& block, std::index_sequence<Index...>) const {
    const Function function = function_;
    walk_map<Arity, Arity + 1>(
        block, [&](const auto& place) { place.store(Arity, function(place.load(Index)...)); });
  }

  /// One pass of the formula for each argument. The compiler works out their common values once.
  template <class T, std::size_t... Index>
  TRELLIS_KERNEL void slopes(const MapBlock<T>& given, std::index_sequence<Index...>) const {
    using V = Vec<T, 2>;
    const Function function = function_;
    std::array<MapOperand<T>, 2 * Arity + 1> operands;
    std::copy_n(given.operands, operands.size(), operands.begin());
    const std::array wanted{operands[Arity + 1 + Index].data != nullptr...};
    const std::array adds{operands[Arity + 1 + Index].adds...};
    ((operands[Arity + 1 + Index] = operands[wanted[Index] ? Arity + 1 + Index : Arity]), ...);
    const MapBlock<T> block{given.rows, given.columns, given.width, operands.data()};
    walk_map<Arity, 2 * Arity + 1>(block, [&](const auto& place) {
      const std::array x{place.load(Index)...};
      const V above = place.load(Arity);
      const auto by = [&]<std::size_t Chosen>() {
        return Partial<V>(function(Partial<V>({x[Index], 1}, Index == Chosen)...)).slope;
      };
      const std::array below{above * by.template operator()<Index>()...};
      TRELLIS_UNROLL
      for (std::size_t index = 0; index < Arity; ++index) {
        if (const std::size_t to = Arity + 1 + index; wanted[index]) {
          place.store(to, adds[index] ? place.load(to) + below[index] : below[index]);
        }
      }
    });
  }

  Function function_;
};

}  // namespace trellis
