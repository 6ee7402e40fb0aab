#pragma once

#include <array>
#include <variant>

#include <trellis/settings.hpp>

namespace trellis {

/// A formula in the one language that grids, `--where`, datasets and activations share.
/// One thread at a time may evaluate it.
class Expression {
 public:
  using Function = std::variant<std::monostate, double (*)(double), double (*)(double, double)>;
  /// The values of `names()` as a grid spells them. An empty one does not apply.
  using Operands = std::span<const std::string_view>;

  struct Node {
    /// As it is written, such as `sin` or `+`; or `-x`, `+x`, `!x`, `?:`. Empty for a leaf.
    std::string_view operation;
    std::size_t arity = 0;
    /// Earlier nodes.
    std::array<std::size_t, 3> operands{};
    Function function;
    /// Whether `value` holds: for a name, and for what depends on no name.
    bool is_known = true;
    mutable double value = 0;
  };

  /// The formula of numbers that a plugin's key holds.
  Expression(const Settings& settings, std::string_view key);
  /// A formula over a grid, whose names are full keys. It knows words, and takes numbers for the
  /// decimals that they spell. A variable among `keys` hides the constant `pi` or `e`.
  Expression(std::string_view text, std::span<const std::string> keys);

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  /// The words that it holds in quotes.
  [[nodiscard]] const std::vector<std::string>& words() const { return words_; }
  /// For evaluating it on other types of number. The first nodes are the names.
  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }
  [[nodiscard]] std::size_t root() const { return root_; }

  /// Its value for these values of `names()`.
  double operator()(std::span<const double> values) const;
  [[nodiscard]] bool holds(Operands operands) const;
  /// Its number, rounded, or its word; empty if it has neither.
  [[nodiscard]] std::string text(Operands operands, bool is_whole) const;

 private:
  void parse(std::string_view text, std::span<const std::string> keys, bool is_of_grid);
  [[nodiscard]] double compute(const Node& node) const;
  [[nodiscard]] double evaluate(Operands operands) const;

  std::vector<std::string> names_;
  std::vector<std::string> words_;
  std::vector<Node> nodes_;
  std::size_t root_ = 0;
  /// Whether it is only a name, whose value then passes unchanged.
  bool is_name_ = false;
};

}  // namespace trellis
