#include "driver/execution/child_process.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace quench::driver {
namespace {

/// Each message ends in a NUL, and an empty one says that the work is done.
void sendTo(int pipe, std::string_view message) {
  std::string bytes(message);
  std::ranges::replace(bytes, '\0', ' ');
  bytes += '\0';
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t count = write(pipe, rest.data(), rest.size());
    if (count < 0 && errno != EINTR) {
      _exit(1);
    }
    rest.remove_prefix(std::max<ssize_t>(count, 0));
  }
}

/// An exception must not unwind into the child's copy of the caller.
[[noreturn]] void beChild(int pipe, const std::function<void(const Messenger&)>& work) noexcept {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit noCore{0, 0};
  setrlimit(RLIMIT_CORE, &noCore);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  work([pipe](std::string_view message) { sendTo(pipe, message); });
  std::fflush(nullptr);
  sendTo(pipe, "");
  _exit(0);
}

enum class Ending : uint8_t { done, closed, silent };

Ending listenTo(int pipe, const Messenger& receive,
                std::optional<std::chrono::milliseconds> patience) {
  std::string pending;
  std::array<char, 4096> chunk;
  while (true) {
    pollfd readable{pipe, POLLIN, 0};
    const int ready = poll(&readable, 1, patience ? static_cast<int>(patience->count()) : -1);
    if (ready == 0) {
      return Ending::silent;
    }
    const ssize_t count = ready < 0 ? -1 : read(pipe, chunk.data(), chunk.size());
    if (count == 0 || (count < 0 && errno != EINTR)) {
      return Ending::closed;
    }
    pending.append(chunk.data(), std::max<ssize_t>(count, 0));
    for (size_t end = pending.find('\0'); end != std::string::npos; end = pending.find('\0')) {
      if (end == 0) {
        return Ending::done;
      }
      receive(std::string_view(pending).substr(0, end));
      pending.erase(0, end + 1);
    }
  }
}

}  // namespace

Result<std::optional<Mishap>> runInChild(const std::function<void(const Messenger& send)>& work,
                                         const Messenger& receive,
                                         std::optional<std::chrono::seconds> patience) {
  std::array<int, 2> ends{};
  QUENCH_REQUIRE(pipe2(ends.data(), O_CLOEXEC) == 0, "cannot make a pipe: ", std::strerror(errno));
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    close(ends[0]);
    beChild(ends[1], work);
  }
  const int forkError = errno;
  close(ends[1]);
  const Ending ending = child > 0 ? listenTo(ends[0], receive, patience) : Ending::closed;
  close(ends[0]);
  QUENCH_REQUIRE(child > 0, "cannot start a process: ", std::strerror(forkError));

  // A child that is dying already keeps its own status.
  kill(child, SIGKILL);
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (ending == Ending::done) {
    return std::nullopt;
  }
  if (ending == Ending::silent && patience) {
    return Mishap{text("did not return within ", patience->count(), " s"), true};
  }
  return Mishap{WIFSIGNALED(status) ? text("crashed (", strsignal(WTERMSIG(status)), ")")
                                    : text("ended the process with status ", WEXITSTATUS(status))};
}

void runHere(const std::function<void(const Messenger& send)>& work, const Messenger& receive) {
  std::fflush(stdout);
  const int output = dup(STDOUT_FILENO);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  work(receive);
  std::fflush(stdout);
  dup2(output, STDOUT_FILENO);
  close(output);
}

}  // namespace quench::driver
