#pragma once

#include <optional>

#include "exporter/onnx_views.hpp"
#include "exporter/trained_network.hpp"

namespace trellis::exporter {

/// What the arrays of a network's graph hold so far, as values of an ONNX graph. Operations see it
/// through `axes`, which are those of their shape in the order wanted.
class ArrayValues {
 public:
  virtual ~ArrayValues() = default;

  virtual OnnxGraph& graph() = 0;
  /// It has size 1 along the axes on which the view does not vary.
  virtual Value read(const View& view, const Shape& shape, const Shape& axes) = 0;
  /// `value` has the axes of size above 1 on which the result varies, or size 1 in their place.
  virtual void write(const Operation& operation, const Value& value) = 0;
};

/// Outside any scan.
class NetworkArrays final : public ArrayValues {
 public:
  /// The names of its weights start with `prefix`.
  NetworkArrays(OnnxGraph& graph, const TrainedNetwork& network, Value inputs, std::string prefix);

  OnnxGraph& graph() override { return *graph_; }
  Value read(const View& view, const Shape& shape, const Shape& axes) override;
  void write(const Operation& operation, const Value& value) override;

  /// All of an array from the element `first` on.
  void set(std::size_t array, const Value& value, std::int64_t first);
  /// The number that a view holds, if that is known and there is only one.
  [[nodiscard]] std::optional<double> known_number(const View& view) const;
  void set_known_number(const Operation& operation, double number);

 private:
  Value stored_value(const Array& array);

  OnnxGraph* graph_;
  const TrainedNetwork* network_;
  Value inputs_;
  std::string prefix_;
  std::map<std::size_t, std::vector<Piece>> pieces_;
  std::map<std::size_t, std::int64_t> first_elements_;
  std::map<std::size_t, double> known_numbers_;
};

/// In the body of a scan, where the first axis of every operation is the time.
class ScanArrays final : public ArrayValues {
 public:
  ScanArrays(NetworkArrays& outer, const Graph& network, std::span<const Operation> operations);

  OnnxGraph& graph() override { return body_; }
  Value read(const View& view, const Shape& shape, const Shape& axes) override;
  void write(const Operation& operation, const Value& value) override;

  /// Adds the scan to the outer graph.
  void close();

 private:
  /// An array that the scan writes, with a place for each step.
  struct Stepped {
    std::int64_t size = 0;
    /// A state has one place more, and a step reads the one before its own.
    std::optional<Value> before;
    std::vector<Piece> pieces;
  };

  Value step_of(const Value& sequence);

  NetworkArrays* outer_;
  OnnxGraph body_;
  std::int64_t length_;
  std::map<std::size_t, Stepped> stepped_;
  std::vector<Value> sequences_;
};

/// The axes of size above 1, without a scan's time. `summed` chooses those on which the result does
/// not vary, instead of those on which it does.
Shape result_axes(const Operation& operation, bool summed = false);
/// `values[axis]` for each of `axes`.
Shape along(const Shape& values, const Shape& axes);

}  // namespace trellis::exporter
