#pragma once

#include <cstddef>
#include <functional>

namespace trellis {

/// Calls `work` with each index below `count`, in a TBB arena of `threads` threads, even if there
/// are fewer cores.
void for_each_on_threads(std::size_t count, std::size_t threads,
                         const std::function<void(std::size_t)>& work);

/// The same for pieces of work that take microseconds. If they are few, no thread is woken.
void share_small_tasks(std::size_t count, std::size_t threads,
                       const std::function<void(std::size_t)>& work);

}  // namespace trellis
