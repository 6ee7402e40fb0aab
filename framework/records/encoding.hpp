#pragma once

#include <concepts>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

#include "records/manifest.hpp"

/// Plain values as bytes, for hashes and for unfinished work. `fields` lists each type's members
/// once, for both directions.
namespace trellis {

template <class T, class Wanted>
concept MaybeConst = std::same_as<std::remove_const_t<T>, Wanted>;

/// Copied as it lies in memory, which has no padding.
template <class T>
concept Flat = std::has_unique_object_representations_v<T> || std::is_arithmetic_v<T>;

void fields(auto& io, MaybeConst<Metric> auto& it) {
  io(it.name, it.better, it.has_trajectory, it.quantity, it.split, it.role);
}
void fields(auto& io, MaybeConst<Output> auto& it) { io(it.name, it.values); }
void fields(auto& io, MaybeConst<Column> auto& it) { io(it.name, it.categories); }
void fields(auto& io, MaybeConst<WeightTensor> auto& it) {
  io(it.name, it.shape, it.offset, it.size);
}
void fields(auto& io, MaybeConst<KeyColumn> auto& it) {
  io(it.key, it.is_numeric, it.values, it.codes, it.role, it.is_choice);
}
void fields(auto& io, MaybeConst<Sampling> auto& it) {
  io(it.generates_rows, it.generates_test, it.groups, it.window_stride, it.window_train,
     it.window_test);
}
void fields(auto& io, MaybeConst<StoredDataset> auto& it) {
  auto& schema = it.schema;
  io(it.content_hash, schema.task, schema.task_name, schema.features, schema.targets, schema.inputs,
     schema.outputs, schema.two_values, schema.picture_width, schema.positions, schema.vocabulary,
     it.sampling);
}
void fields(auto& io, MaybeConst<RecordLayout> auto& it) {
  io(it.metrics, it.trajectories, it.ranking, it.epochs, it.has_weight_history, it.is_float32,
     it.unit, it.sources);
}
void fields(auto& io, MaybeConst<Manifest> auto& it) {
  io(it.attributes, it.columns, it.seeds, it.cells, it.layouts, it.datasets, it.tensors, it.runs,
     it.ids);
}
void fields(auto& io, MaybeConst<Checkpoint> auto& it) {
  auto& record = it.record;
  io(record.id, record.code, record.status, record.message, record.layout, record.metrics,
     record.trajectories, record.weights, record.outputs, it.step, it.seconds, it.training_seconds,
     it.state);
}

/// Appends values to `bytes` if that is a string, and takes them from its front if it is a view.
template <class Bytes>
struct Archive {
  static constexpr bool is_reading = std::same_as<Bytes, std::string_view>;

  Bytes bytes;

  void operator()(auto&&... values) { (transfer(values), ...); }
  template <class T>
  T next() {
    T value{};
    transfer(value);
    return value;
  }

  /// Throws unless that many bytes are left to read.
  void require(std::size_t size) const {
    if (size > bytes.size()) {
      throw std::runtime_error("unfinished results were written in another format");
    }
  }

 private:
  void copy(auto* values, std::size_t count) {
    const std::size_t size = count * sizeof *values;
    if constexpr (is_reading) {
      require(size);
      bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(values), size));
    } else {
      bytes.append(reinterpret_cast<const char*>(values), size);
    }
  }

  template <class T>
  void transfer(T& value) {
    if constexpr (Flat<T>) {
      copy(&value, 1);
    } else if constexpr (MaybeConst<T, std::shared_ptr<const RecordLayout>>) {
      if constexpr (is_reading) {
        value = std::make_shared<const RecordLayout>(next<RecordLayout>());
      } else {
        transfer(*value);
      }
    } else if constexpr (MaybeConst<T, Attributes>) {
      std::vector<std::pair<std::string, std::string>> pairs(value.begin(), value.end());
      transfer(pairs);
      if constexpr (is_reading) {
        value = {pairs.begin(), pairs.end()};
      }
    } else if constexpr (requires { value.has_value(); }) {
      auto [is_set, content] =
          std::pair(value.has_value(), value.value_or(typename T::value_type{}));
      (*this)(is_set, content);
      if constexpr (is_reading) {
        value = is_set ? T(content) : T();
      }
    } else if constexpr (requires { value.size(); }) {
      transfer_sequence(value);
    } else if constexpr (requires { value.second; }) {
      (*this)(value.first, value.second);
    } else {
      fields(*this, value);
    }
  }

  template <class Sequence>
  void transfer_sequence(Sequence& values) {
    std::size_t size = values.size();
    copy(&size, 1);
    if constexpr (is_reading) {
      require(size);
      values.resize(size);
    }
    if constexpr (Flat<typename Sequence::value_type>) {
      copy(values.data(), size);
    } else {
      for (auto& value : values) {
        transfer(value);
      }
    }
  }
};

using Encoder = Archive<std::string>;
using Decoder = Archive<std::string_view>;

std::string encode(const auto&... values) {
  Encoder out;
  out(values...);
  return std::move(out.bytes);
}

}  // namespace trellis
