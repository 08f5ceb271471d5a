// One entry of a stream's queue.
#pragma once

#include <cstddef>
#include <new>
#include <type_traits>
#include <utility>

namespace headrace::host {

// A move-only callable that is stored in place, so that queueing work allocates nothing. Whatever
// can fail is done before a task is queued: running one cannot.
class Task {
 public:
  template <class Body>
  explicit Task(Body body) noexcept : operations_(&operations_of<Body>) {
    static_assert(sizeof(Body) <= sizeof storage_);
    static_assert(std::alignment_of_v<Body> <= alignof(void*));
    static_assert(std::is_nothrow_move_constructible_v<Body>);
    new (storage_) Body(std::move(body));
  }
  Task(Task&& other) noexcept : operations_(std::exchange(other.operations_, nullptr)) {
    if (operations_) operations_->relocate(other.storage_, storage_);
  }
  Task& operator=(Task&&) = delete;
  ~Task() {
    if (operations_) operations_->destroy(storage_);
  }

  // Runs the body and destroys it.
  void consume() noexcept { std::exchange(operations_, nullptr)->consume(storage_); }

 private:
  struct Operations {
    void (*consume)(void* body);
    void (*relocate)(void* from, void* to);
    void (*destroy)(void* body);
  };

  template <class Body>
  static constexpr Operations operations_of = {
      [](void* body) {
        (*static_cast<Body*>(body))();
        static_cast<Body*>(body)->~Body();
      },
      [](void* from, void* to) {
        new (to) Body(std::move(*static_cast<Body*>(from)));
        static_cast<Body*>(from)->~Body();
      },
      [](void* body) { static_cast<Body*>(body)->~Body(); },
  };

  const Operations* operations_;
  alignas(void*) std::byte storage_[120];
};

}  // namespace headrace::host
