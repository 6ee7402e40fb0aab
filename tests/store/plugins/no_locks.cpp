// Preloaded, it acts as a file system whose locks fail or, with LOCAL_LOCKS, exclude nobody.
#include <cerrno>
#include <cstdlib>

extern "C" [[gnu::visibility("default")]] int flock(int /*descriptor*/, int /*operation*/) {
  errno = ENOLCK;
  return std::getenv("LOCAL_LOCKS") != nullptr ? 0 : -1;
}
