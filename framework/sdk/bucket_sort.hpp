#pragma once

#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

namespace trellis {

/// A stable counting sort by `bucket_of`, which is below `buckets`. Returns each bucket's end.
template <class Item>
std::vector<std::uint32_t> sort_into_buckets(std::vector<Item>& items, std::size_t buckets,
                                             auto bucket_of) {
  std::vector<std::uint32_t> next(buckets);
  for (const Item& item : items) {
    ++next[bucket_of(item)];
  }
  std::exclusive_scan(next.begin(), next.end(), next.begin(), std::uint32_t{0});
  std::vector<Item> sorted(items.size());
  for (const Item& item : items) {
    sorted[next[bucket_of(item)]++] = item;
  }
  items = std::move(sorted);
  return next;
}

}  // namespace trellis
