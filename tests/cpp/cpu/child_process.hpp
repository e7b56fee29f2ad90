// Runs part of a test in a forked child.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

namespace restride::testing {

/// What `body` returns (0 to 255) in a forked child, or -1 if the child crashes or hangs.
int result_in_child(const auto& body) {
  constexpr unsigned kPatienceSeconds = 60;
  const pid_t child = fork();
  if (child == 0) {
    alarm(kPatienceSeconds);
    _exit(body());
  }
  int status = 0;
  return waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

}  // namespace restride::testing
