#include "python/native/session_pool.h"

#include <pthread.h>

namespace quench::python {

uint64_t forkCount() {
  // Only a new child writes it, when it has one thread.
  static uint64_t count = 0;
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { ++count; });
  return count;
}

Result<SessionPool::Sessions> SessionPool::take() {
  abandonInherited();
  if (idle_.empty()) {
    return create();
  }
  Sessions sessions = std::move(idle_.back());
  idle_.pop_back();
  return sessions;
}

Result<SessionPool::Sessions> SessionPool::create() const {
  runtime::SessionOptions options = options_;
  // A lone session's own workspace may be memory that its device reaches without a copy.
  if (models_.size() > 1) {
    options.sharedWorkspace = std::make_shared<runtime::SharedWorkspace>();
  }
  Sessions sessions;
  for (const std::shared_ptr<const runtime::Model>& model : models_) {
    QUENCH_ASSIGN(sessions.emplace_back(), runtime::Session::create(model, options));
  }
  return sessions;
}

/// A child has its parent's sessions without their threads, so it can neither use nor destroy them.
void SessionPool::abandonInherited() {
  if (std::exchange(forks_, forkCount()) == forkCount()) {
    return;
  }
  for (Sessions& sessions : idle_) {
    for (std::unique_ptr<runtime::Session>& session : sessions) {
      [[maybe_unused]] const runtime::Session* abandoned = session.release();
    }
  }
  idle_.clear();
}

}  // namespace quench::python
