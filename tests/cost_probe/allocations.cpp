// Preloaded into the program. It keeps the process's id and its number of allocations in the file
// `probe`, and lets a test trace it.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>

extern "C" void* __libc_malloc(std::size_t size);

namespace {

std::atomic<std::uint64_t>* figures = nullptr;

[[gnu::constructor]] void start() {
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  const std::size_t size = 2 * sizeof *figures;
  const int file = open("probe", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (file >= 0 && ftruncate(file, size) == 0) {
    figures = static_cast<std::atomic<std::uint64_t>*>(
        mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
    figures[0] = getpid();
  }
}

}  // namespace

extern "C" void* malloc(std::size_t size) {
  if (figures != nullptr) {
    ++figures[1];
  }
  return __libc_malloc(size);
}
