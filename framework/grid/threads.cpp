#include "grid/threads.hpp"

#include <algorithm>

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <trellis/buffer.hpp>

namespace trellis {

void for_each_on_threads(std::size_t count, std::size_t threads,
                         const std::function<void(std::size_t)>& work) {
  const tbb::global_control allowed(tbb::global_control::max_allowed_parallelism, threads);
  tbb::task_arena(static_cast<int>(threads)).execute([&] {
    tbb::parallel_for(std::size_t{0}, count, work, tbb::simple_partitioner{});
  });
}

void share_small_tasks(std::size_t count, std::size_t threads,
                       const std::function<void(std::size_t)>& work) {
  constexpr std::size_t part_size = 8;
  const auto do_part = [&](std::size_t part) {
    for (std::size_t at = part * part_size; at < std::min(count, (part + 1) * part_size); ++at) {
      work(at);
    }
  };
  const std::size_t parts = divide_up(count, part_size);
  if (threads > 1 && parts > 2) {
    for_each_on_threads(parts, threads, do_part);
    return;
  }
  for (std::size_t part = 0; part < parts; ++part) {
    do_part(part);
  }
}

}  // namespace trellis
