// The sessions of one model or chain, so that several Python threads can run it at once.
#pragma once

#include <memory>
#include <vector>

#include "runtime/session.h"

namespace quench::python {

/// How many times this process and its ancestors have forked since the first call.
uint64_t forkCount();

/// Holds sessions for as many runs as there have ever been at once. It has no lock, which a `fork`
/// could leave held for ever: its callers hold the GIL.
class SessionPool {
 public:
  using Models = std::vector<std::shared_ptr<const runtime::Model>>;
  /// One for each model. They share a workspace, and so their workers.
  using Sessions = std::vector<std::unique_ptr<runtime::Session>>;

  SessionPool(Models models, runtime::SessionOptions options)
      : models_(std::move(models)), options_(std::move(options)) {}
  SessionPool(const SessionPool&) = delete;
  SessionPool& operator=(const SessionPool&) = delete;
  ~SessionPool() { abandonInherited(); }

  Result<Sessions> take();
  void giveBack(Sessions sessions) { idle_.push_back(std::move(sessions)); }

 private:
  Result<Sessions> create() const;
  void abandonInherited();

  Models models_;
  runtime::SessionOptions options_;
  std::vector<Sessions> idle_;
  uint64_t forks_ = forkCount();
};

}  // namespace quench::python
