#pragma once

#include <concepts>
#include <cstdint>
#include <cstring>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "store/file.hpp"
#include "store/manifest.hpp"

/// The bytes of unfinished work: parts and checkpoints. `fields` lists each type's members once,
/// for both directions.
namespace trellis::store {

template <class T, class Wanted>
concept MaybeConst = std::same_as<std::remove_const_t<T>, Wanted>;

/// Copied as it lies in memory, which has no padding.
template <class T>
concept Flat = std::has_unique_object_representations_v<T> || std::is_floating_point_v<T> ||
               std::same_as<T, bool>;

void fields(auto& io, MaybeConst<Metric> auto& it) { io(it.name, it.better, it.has_trajectory); }
void fields(auto& io, MaybeConst<Output> auto& it) { io(it.name, it.values); }
void fields(auto& io, MaybeConst<Column> auto& it) { io(it.name, it.categories); }
void fields(auto& io, MaybeConst<KeyColumn> auto& it) {
  io(it.key, it.is_numeric, it.values, it.codes);
}
void fields(auto& io, MaybeConst<StoredDataset> auto& it) {
  auto& schema = it.schema;
  io(it.content_hash, schema.task, schema.features, schema.targets, schema.inputs, schema.outputs,
     schema.two_values, schema.picture_width);
}
void fields(auto& io, MaybeConst<RecordLayout> auto& it) {
  io(it.metrics, it.trajectories, it.ranking, it.epochs, it.has_weight_history, it.is_float32);
}
void fields(auto& io, MaybeConst<Manifest> auto& it) {
  io(it.attributes, it.columns, it.seeds, it.cells, it.layouts, it.datasets, it.runs, it.ids);
}
void fields(auto& io, MaybeConst<Checkpoint> auto& it) {
  auto& record = it.record;
  io(record.id, record.code, record.status, record.message, record.layout, record.metrics,
     record.trajectories, record.weights, record.outputs, it.step, it.seconds, it.state);
}

class Encoder {
 public:
  void operator()(const auto&... values) { (put(values), ...); }

  std::string bytes;

 private:
  void put(const Flat auto& value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  void put(const std::string& text) {
    put(text.size());
    bytes += text;
  }
  template <class T>
  void put(const std::vector<T>& values) {
    put(values.size());
    if constexpr (Flat<T>) {
      bytes.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
    } else {
      for (const T& value : values) {
        put(value);
      }
    }
  }
  void put(const Attributes& attributes) {
    put(attributes.size());
    for (const auto& [name, text] : attributes) {
      (*this)(name, text);
    }
  }
  void put(const std::shared_ptr<const RecordLayout>& layout) { put(*layout); }
  void put(const auto& value) { fields(*this, value); }
};

std::string encode(const auto& value) {
  Encoder out;
  out(value);
  return std::move(out.bytes);
}

class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : rest_(bytes) {}

  void operator()(auto&... values) { (get(values), ...); }
  template <class T>
  T next() {
    T value{};
    get(value);
    return value;
  }
  std::string_view take(std::size_t count, std::size_t size_of_each = 1) {
    if (count > rest_.size() / size_of_each) {
      throw std::runtime_error("unfinished results were written in another format");
    }
    const auto taken = rest_.substr(0, count * size_of_each);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  [[nodiscard]] std::size_t left() const { return rest_.size(); }

 private:
  void get(Flat auto& value) { std::memcpy(&value, take(sizeof value).data(), sizeof value); }
  void get(std::string& text) { text = take(next<std::size_t>()); }
  template <class T>
  void get(std::vector<T>& values) {
    const auto count = next<std::size_t>();
    if constexpr (Flat<T>) {
      const auto taken = take(count, sizeof(T));
      values.resize(count);
      taken.copy(reinterpret_cast<char*>(values.data()), taken.size());
    } else {
      values.resize(count);
      for (T& value : values) {
        get(value);
      }
    }
  }
  void get(Attributes& attributes) {
    for (auto count = next<std::size_t>(); count > 0; --count) {
      get(attributes[next<std::string>()]);
    }
  }
  void get(std::shared_ptr<const RecordLayout>& layout) {
    layout = std::make_shared<const RecordLayout>(next<RecordLayout>());
  }
  void get(auto& value) { fields(*this, value); }

  std::string_view rest_;
};

/// A block is its size, its checksum and its content, so a torn or damaged one is recognised.
inline constexpr std::size_t block_header = 16;

/// An encoder with room for the header, which `seal_block` fills in.
inline Encoder start_block() { return {std::string(block_header, '\0')}; }
std::string seal_block(Encoder block);

struct Block {
  /// Where the next one starts.
  std::uint64_t end = 0;
  bool is_intact = false;
  std::string content;
};

/// Nothing if the file ends before the block does.
std::optional<Block> read_block(const File& file, std::uint64_t position);

}  // namespace trellis::store
