#pragma once

#include <array>
#include <utility>

#include <trellis/interface/formula.hpp>
#include <trellis/simd/partial.hpp>
#include <trellis/simd/symbol.hpp>

namespace trellis {

/// Calls `visit(at, count)` for each vector of a block. `at` points into each of the first `Count`
/// operands, and `count` numbers there may be written.
template <std::size_t Count, class T, class Visit>
TRELLIS_INLINE void for_each_vector(const MapBlock<T>& given, Visit visit) {
  using V = Vec<T>;
  const MapBlock<T> block = given;  // copies, which no store can change
  std::array<MapOperand<T>, Count> operands;
  std::array<std::size_t, Count> steps;
  std::array<V, Count> repeated;
  const bool is_lone = block.width == 1;
  const std::size_t step = is_lone ? V::size : block.width;
  const std::size_t length = block.columns * block.width;
  TRELLIS_UNROLL
  for (std::size_t index = 0; index < Count; ++index) {
    operands[index] = block.operands[index];
    steps[index] = operands[index].repeats ? 0 : step;
  }
  for (std::size_t lane = 0; lane < block.width; lane += V::size) {
    for (std::size_t row = 0; row < block.rows; ++row) {
      std::array<T*, Count> at;
      TRELLIS_UNROLL
      for (std::size_t index = 0; index < Count; ++index) {
        at[index] = operands[index].data + std::ptrdiff_t(row) * operands[index].row_stride + lane;
        if (is_lone && operands[index].repeats) {
          repeated[index] = *at[index];
          at[index] = reinterpret_cast<T*>(&repeated[index]);
        }
      }
      for (std::size_t done = 0; done < length; done += step) {
        visit(at, length - done);
        TRELLIS_UNROLL
        for (std::size_t index = 0; index < Count; ++index) {
          at[index] += steps[index];
        }
      }
    }
  }
}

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
    for_each_vector<Arity + 1>(block, [&](const auto& at, std::size_t count) {
      Vec<T>(function(Vec<T>::load(at[Index])...)).store_up_to(at[Arity], count);
    });
  }

  /// One pass of the formula for each argument. The compiler works out their common values once.
  template <class T, std::size_t... Index>
  TRELLIS_KERNEL void slopes(const MapBlock<T>& given, std::index_sequence<Index...>) const {
    using V = Vec<T>;
    const Function function = function_;
    std::array<MapOperand<T>, 2 * Arity + 1> operands;
    std::copy_n(given.operands, operands.size(), operands.begin());
    const std::array wanted{operands[Arity + 1 + Index].data != nullptr...};
    const std::array adds{operands[Arity + 1 + Index].adds...};
    ((operands[Arity + 1 + Index] = operands[wanted[Index] ? Arity + 1 + Index : Arity]), ...);
    const MapBlock<T> block{given.rows, given.columns, given.width, operands.data()};
    for_each_vector<2 * Arity + 1>(block, [&](const auto& at, std::size_t count) {
      const std::array x{V::load(at[Index])...};
      const V above = V::load(at[Arity]);
      const auto by = [&]<std::size_t Chosen>() {
        return Partial<V>(function(Partial<V>({x[Index], 1}, Index == Chosen)...)).slope;
      };
      const std::array below{above * by.template operator()<Index>()...};
      TRELLIS_UNROLL
      for (std::size_t index = 0; index < Arity; ++index) {
        if (T* const to = at[Arity + 1 + index]; wanted[index]) {
          (adds[index] ? V::load(to) + below[index] : below[index]).store_up_to(to, count);
        }
      }
    });
  }

  Function function_;
};

}  // namespace trellis
