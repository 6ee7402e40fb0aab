#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <span>
#include <utility>

namespace trellis {

/// The bytes of the widest vector of any CPU level.
inline constexpr std::size_t buffer_alignment = 64;

/// Zeroed, aligned memory with at least one spare vector after `bytes`, for `std::free`.
void* allocate_zeroed(std::size_t bytes);

/// A fixed array of numbers, zero at first. It is aligned for any vector, and a vector load that
/// starts inside it may run past its end.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t size)
      : memory_(static_cast<T*>(allocate_zeroed(size * sizeof(T)))), size_(size) {}
  Buffer(Buffer&& other) noexcept { *this = std::move(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    std::swap(memory_, other.memory_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Buffer() { std::free(memory_); }

  /// Makes room for `size` numbers; what it held is lost if it has to grow.
  T* reserve(std::size_t size) {
    if (size > size_) {
      *this = Buffer(size);
    }
    return data();
  }

  [[nodiscard]] T* data() { return memory_; }
  [[nodiscard]] const T* data() const { return memory_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  T& operator[](std::size_t index) { return data()[index]; }
  const T& operator[](std::size_t index) const { return data()[index]; }
  [[nodiscard]] T* begin() { return data(); }
  [[nodiscard]] T* end() { return data() + size_; }
  [[nodiscard]] const T* begin() const { return data(); }
  [[nodiscard]] const T* end() const { return data() + size_; }

 private:
  T* memory_ = nullptr;
  std::size_t size_ = 0;
};

constexpr std::size_t divide_up(std::size_t value, std::size_t step) {
  return (value + step - 1) / step;
}
constexpr std::size_t round_up(std::size_t value, std::size_t step) {
  return divide_up(value, step) * step;
}

}  // namespace trellis
