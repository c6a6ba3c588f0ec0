// The roles of calls that make, start and complete requests.
#pragma once

#include <algorithm>
#include <cstdlib>

#include "pmpi_wrappers/roles/facts.hpp"
#include "tracer/record/recorder.hpp"

namespace weft::pmpi::WEFT_ABI {

template <Function function>
auto NewRequest(const MPI_Request* request) {
  if constexpr (!mpi::is_traffic(function)) Uncounted();
  return OnSuccess{[=](auto& out) {
    ++traffic.open_requests;
    out.add(event::NewRequest{id_of(*request)});
  }};
}

template <class Fact>
Done OnRequests(auto& out, int count, const MPI_Request* requests) {
  for (int i = 0; requests != nullptr && i < count; ++i) out.add(Fact{id_of(requests[i])});
  return {};
}

template <class Fact>
Done OnRequest(auto& out, const MPI_Request* request) {
  return OnRequests<Fact>(out, 1, request);
}
Done Start(auto& out, int count, const MPI_Request* requests) {
  return OnRequests<event::Start>(out, count, requests);
}
Done Await(auto& out, int count, const MPI_Request* requests) {
  return OnRequests<event::Await>(out, count, requests);
}

// Room for a call's worth of items: on the stack, unless they are many. Null if memory fails.
template <class T>
class Scratch {
 public:
  Scratch(int count, T* near)
      : is_far_(count > few_requests),
        items_(is_far_ ? static_cast<T*>(std::malloc(count * sizeof(T))) : near) {
    if (items_ == nullptr) record::stop_for_lack_of_memory();
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    if (is_far_) std::free(items_);
  }
  T* get() const { return items_; }

 private:
  bool is_far_;
  T* items_;
};

// The handles as they were before the call, which erases those that it completes.
class Requests {
 public:
  Requests(int count, const MPI_Request* requests, Stack& stack)
      : before_(count, stack.requests), after_(requests) {
    if (requests == nullptr || before_.get() == nullptr) return;
    count_ = std::max(count, 0);
    // Volatile keeps this a plain loop: a call of memcpy costs more than a few items do.
    for (int i = 0; i < count; ++i)
      before_.get()[i] = static_cast<const volatile MPI_Request*>(requests)[i];
  }

  int count() const { return count_; }
  const MPI_Request* now() const { return after_; }

  // After an error, a request has ended if it is gone or has received a message.
  void complete(auto& out, int index, const MPI_Status& status, int result) const {
    if (index < 0 || index >= count_) return;
    MPI_Request request = before_.get()[index];
    if (result != MPI_SUCCESS && request == after_[index] && !has_received(result)) return;
    traffic.open_requests -= request != MPI_REQUEST_NULL ? 1 : 0;
    const event::Status found = status_of(status, result);
    out.add(event::Completed{id_of(request), found.peer, found.tag, found.bytes});
  }

 private:
  Scratch<MPI_Request> before_;
  const MPI_Request* after_;
  int count_ = 0;
};

// Stands in for statuses that the program ignores.
class OwnStatuses {
 public:
  OwnStatuses(int count, MPI_Status*& statuses, Stack& stack)
      : own_(statuses == MPI_STATUSES_IGNORE ? count : 0, stack.statuses) {
    if (statuses == MPI_STATUSES_IGNORE && own_.get() != nullptr) statuses = own_.get();
    statuses_ = statuses == MPI_STATUSES_IGNORE ? nullptr : statuses;
  }

  bool has_hidden_error(int count) const {
    int errors = 0;
    for (int i = 0; statuses_ == own_.get() && statuses_ != nullptr && i < count; ++i)
      errors |= statuses_[i].MPI_ERROR;
    return errors != 0;
  }

  // Whether the call has filled them in.
  bool are_valid(int result) const {
    return statuses_ != nullptr && (result == MPI_SUCCESS || class_of(result) == MPI_ERR_IN_STATUS);
  }

  void complete(auto& out, const Requests& requests, int request, int status, int result) const {
    const int own_result = result == MPI_SUCCESS ? result : statuses_[status].MPI_ERROR;
    if (own_result != MPI_ERR_PENDING)
      requests.complete(out, request, statuses_[status], own_result);
  }

 private:
  Scratch<MPI_Status> own_;
  const MPI_Status* statuses_;
};

// Without `index` there is one request, and without `done` the call waits.
class CompleteOne {
 public:
  CompleteOne(Stack& stack, int count, const MPI_Request* requests, const int* index,
              const int* done, MPI_Status*& status)
      : requests_(count, requests, stack), index_(index), done_(done), status_(status, stack) {}

  void after(auto& out, int result) const {
    if (result == MPI_SUCCESS ? done_ != nullptr && *done_ == 0 : is_bad_argument(result)) return;
    requests_.complete(out, index_ != nullptr ? *index_ : 0, *status_, result);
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
  // Open MPI's MPI_Waitall reports a persistent request's error only if it was given no statuses.
  // Where ours stand in, this raises the error as it would have.
  int amend(int result) const {
#ifdef OPEN_MPI
    if (result != MPI_SUCCESS || done_ != nullptr || !statuses_.has_hidden_error(requests_.count()))
        [[likely]]
      return result;
    using Raise = int (*)(int, const MPI_Request*, const char*);
    const Raise raise = WEFT_CACHED_SYMBOL(Raise, "ompi_errhandler_request_invoke");
    if (raise != nullptr && raise(requests_.count(), requests_.now(), "MPI_Waitall") != MPI_SUCCESS)
      return MPI_ERR_IN_STATUS;
#endif
    return result;
  }

  CompleteAll(Stack& stack, int count, const MPI_Request* requests, const int* done,
              MPI_Status*& statuses)
      : requests_(count, requests, stack), done_(done), statuses_(count, statuses, stack) {}

  void after(auto& out, int result) const {
    if (!statuses_.are_valid(result) || (result == MPI_SUCCESS && done_ != nullptr && *done_ == 0))
      return;
    for (int i = 0; i < requests_.count(); ++i) statuses_.complete(out, requests_, i, i, result);
  }

 private:
  Requests requests_;
  const int* done_;
  OwnStatuses statuses_;
};

class CompleteSome {
 public:
  CompleteSome(Stack& stack, int count, const MPI_Request* requests, const int* done_count,
               const int* indices, MPI_Status*& statuses)
      : requests_(count, requests, stack),
        done_count_(done_count),
        indices_(indices),
        statuses_(count, statuses, stack) {}

  void after(auto& out, int result) const {
    if (!statuses_.are_valid(result) || requests_.count() == 0) return;
    for (int i = 0; i < *done_count_; ++i)
      statuses_.complete(out, requests_, indices_[i], i, result);
  }

 private:
  Requests requests_;
  const int *done_count_, *indices_;
  OwnStatuses statuses_;
};

class Observe {
 public:
  Observe(Stack& stack, MPI_Request request, const int* done, MPI_Status*& status)
      : request_(request), done_(done), status_(status, stack) {}

  void after(auto& out, int result) const {
    if (result != MPI_SUCCESS || *done_ == 0) return;
    const event::Status found = status_of(*status_, result);
    out.add(event::Observed{id_of(request_), found.peer, found.tag, found.bytes});
  }

 private:
  MPI_Request request_;
  const int* done_;
  OwnStatus status_;
};

}  // namespace weft::pmpi::WEFT_ABI
