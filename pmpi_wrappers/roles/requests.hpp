// The roles of calls that make, start and complete requests.
#pragma once

#include <algorithm>
#include <cstdlib>

#include "pmpi_wrappers/roles/facts.hpp"
#include "tracer/record/recorder.hpp"

namespace weft::pmpi::WEFT_ABI {

[[gnu::always_inline]] inline auto NewRequest(const MPI_Request* request) {
  return OnSuccess{[=] { append_fact(event::NewRequest{id_of(*request)}); }};
}

template <class Fact>
[[gnu::always_inline]] inline Done OnRequests(int count, const MPI_Request* requests) {
  for (int i = 0; requests != nullptr && i < count; ++i) append_fact(Fact{id_of(requests[i])});
  return {};
}

template <class Fact>
Done OnRequest(const MPI_Request* request) {
  return OnRequests<Fact>(1, request);
}
inline Done Start(int count, const MPI_Request* requests) {
  return OnRequests<event::Start>(count, requests);
}
[[gnu::always_inline]] inline Done Await(int count, const MPI_Request* requests) {
  return OnRequests<event::Await>(count, requests);
}

// Room for a call's worth of items: on the stack, unless they are many. Null if memory fails.
template <class T>
class Scratch {
 public:
  explicit Scratch(int count) {
    if (count <= few) [[likely]]
      return;
    items_ = static_cast<T*>(std::malloc(count * sizeof(T)));
    if (items_ == nullptr) record::stop_for_lack_of_memory();
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    if (items_ != near_) std::free(items_);
  }
  T* get() const { return items_; }

 private:
  static constexpr int few = 16;
  T near_[few];
  T* items_ = near_;
};

// The handles as they were before the call, which erases those that it completes.
class Requests {
 public:
  Requests(int count, const MPI_Request* requests) : before_(count), after_(requests) {
    if (requests == nullptr || before_.get() == nullptr) return;
    for (; count_ < count; ++count_) before_.get()[count_] = requests[count_];
  }

  int count() const { return count_; }

  // After an error, a request has ended if it is gone or has received a message.
  [[gnu::always_inline]] void complete(int index, const MPI_Status& status, int result) const {
    if (index < 0 || index >= count_) return;
    MPI_Request request = before_.get()[index];
    if (request == after_[index] && !has_received(result)) return;
    const event::Status found = status_of(status, result);
    append_fact(event::Completed{id_of(request), found.peer, found.tag, found.bytes});
  }

 private:
  Scratch<MPI_Request> before_;
  const MPI_Request* after_;
  int count_ = 0;
};

// Stands in for statuses that the program ignores.
class OwnStatuses {
 public:
  OwnStatuses(int count, MPI_Status*& statuses)
      : own_(statuses == MPI_STATUSES_IGNORE ? count : 0) {
    if (statuses == MPI_STATUSES_IGNORE && own_.get() != nullptr) statuses = own_.get();
    statuses_ = statuses == MPI_STATUSES_IGNORE ? nullptr : statuses;
  }

  // Whether the call has filled them in.
  bool are_valid(int result) const {
    return statuses_ != nullptr && (result == MPI_SUCCESS || class_of(result) == MPI_ERR_IN_STATUS);
  }

  [[gnu::always_inline]] void complete(const Requests& requests, int request, int status,
                                       int result) const {
    const int own_result = result == MPI_SUCCESS ? result : statuses_[status].MPI_ERROR;
    if (own_result != MPI_ERR_PENDING) requests.complete(request, statuses_[status], own_result);
  }

 private:
  Scratch<MPI_Status> own_;
  const MPI_Status* statuses_;
};

// Without `index` there is one request, and without `done` the call waits.
class CompleteOne {
 public:
  CompleteOne(int count, const MPI_Request* requests, const int* index, const int* done,
              MPI_Status*& status)
      : requests_(count, requests), index_(index), done_(done), status_(status) {}

  [[gnu::always_inline]] void after(int result) const {
    if (result == MPI_SUCCESS ? done_ != nullptr && *done_ == 0 : is_bad_argument(result)) return;
    requests_.complete(index_ != nullptr ? *index_ : 0, *status_, result);
  }

 private:
  static bool is_bad_argument(int result) {
    const int kind = class_of(result);
    return kind == MPI_ERR_ARG || kind == MPI_ERR_REQUEST || kind == MPI_ERR_COUNT;
  }

  Requests requests_;
  const int *index_, *done_;
  OwnStatus status_;
};

class CompleteAll {
 public:
  CompleteAll(int count, const MPI_Request* requests, const int* done, MPI_Status*& statuses)
      : requests_(count, requests), done_(done), statuses_(count, statuses) {}

  [[gnu::always_inline]] void after(int result) const {
    if (!statuses_.are_valid(result) || (result == MPI_SUCCESS && done_ != nullptr && *done_ == 0))
      return;
    for (int i = 0; i < requests_.count(); ++i) statuses_.complete(requests_, i, i, result);
  }

 private:
  Requests requests_;
  const int* done_;
  OwnStatuses statuses_;
};

class CompleteSome {
 public:
  CompleteSome(int count, const MPI_Request* requests, const int* done_count, const int* indices,
               MPI_Status*& statuses)
      : requests_(count, requests),
        done_count_(done_count),
        indices_(indices),
        statuses_(count, statuses) {}

  void after(int result) const {
    if (!statuses_.are_valid(result) || requests_.count() == 0) return;
    for (int i = 0; i < *done_count_; ++i) statuses_.complete(requests_, indices_[i], i, result);
  }

 private:
  Requests requests_;
  const int *done_count_, *indices_;
  OwnStatuses statuses_;
};

class Observe {
 public:
  Observe(MPI_Request request, const int* done, MPI_Status*& status)
      : request_(request), done_(done), status_(status) {}

  void after(int result) const {
    if (result != MPI_SUCCESS || *done_ == 0) return;
    const event::Status found = status_of(*status_, result);
    append_fact(event::Observed{id_of(request_), found.peer, found.tag, found.bytes});
  }

 private:
  MPI_Request request_;
  const int* done_;
  OwnStatus status_;
};

}  // namespace weft::pmpi::WEFT_ABI
