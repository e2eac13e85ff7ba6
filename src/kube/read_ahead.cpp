// cpprestsdk has no hook for its reads, so the program defines recv() itself, and the dynamic linker binds the library
// to this one. No other code in the daemon calls it.
#include "kube/read_ahead.h"

#include <sys/socket.h>

#include <atomic>
#include <cerrno>

namespace labeller::kube {
namespace {

std::atomic<std::size_t> read_ahead = 0;

}  // namespace

void resetReadAhead() { read_ahead = 0; }

}  // namespace labeller::kube

extern "C" [[gnu::visibility("default")]] ssize_t recv(int fd, void* buffer, std::size_t size, int flags) {
  using labeller::kube::read_ahead;
  const ssize_t count = recvfrom(fd, buffer, size, flags, nullptr, nullptr);
  if (count <= 0) return count;
  const std::size_t total = read_ahead += count;
  if (total <= labeller::kube::kMaxReadAhead) return count;
  read_ahead = 0;
  errno = EMSGSIZE;
  return -1;
}
