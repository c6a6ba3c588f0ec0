// The roles of calls that make, start and complete requests.
#pragma once

#include <algorithm>

#include "pmpi_wrappers/roles/facts.hpp"
#include "pmpi_wrappers/roles/request_arrays.hpp"

namespace weft::pmpi::WEFT_ABI {

inline auto NewRequest(const MPI_Request* request) {
  return OnSuccess{[=](auto& out) { out.add(event::NewRequest{id_of(*request)}); }};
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
Done Await(auto& out, int count, const MPI_Request* requests) {
  return OnRequests<event::Await>(out, count, requests);
}
// Of a longer array, the role that completes them records only the changes.
Done AwaitFew(auto& out, int count, const MPI_Request* requests) {
  return Await(out, count <= few_requests ? count : 0, requests);
}

// The handles as they were before the call, which erases those that it completes.
class Requests {
 public:
  Requests(int count, const MPI_Request* requests, Stack& stack, bool awaits_some = false)
      : before_(stack.requests), after_(requests) {
    if (requests == nullptr) return;
    if (count > few_requests) {
      before_ = awaits_some ? await_array(requests, count) : copy_array(requests, count);
      count_ = before_ != nullptr ? count : 0;
      return;
    }
    count_ = std::max(count, 0);
    // Volatile keeps this a plain loop: a call of memcpy costs more than a few items do.
    for (int i = 0; i < count; ++i)
      stack.requests[i] = static_cast<const volatile MPI_Request*>(requests)[i];
  }

  MPI_Request before(int index) const { return before_[index]; }
  int count() const { return count_; }
  const MPI_Request* now() const { return after_; }

  // After an error, a request has ended if it is gone or has received a message.
  void complete(auto& out, int index, const MPI_Status& status, int result) const {
    if (index < 0 || index >= count_) return;
    MPI_Request request = before_[index];
    if (result != MPI_SUCCESS && request == after_[index] && !has_received(result)) return;
    const event::Status found = status_of_request(status, result);
    out.add(event::Completed{id_of(request), found.peer, found.tag, found.bytes});
  }

 private:
  const MPI_Request *before_, *after_;
  int count_ = 0;
};

// Open MPI gives a request a new handle if it is still at work on the last message.
class Start {
 public:
  Start(auto& out, Stack& stack, int count, const MPI_Request* requests)
      : requests_(count, requests, stack) {
    OnRequests<event::Start>(out, count, requests);
  }

  void after(auto& out, int /*result*/) const {
    for (int i = 0; i < requests_.count(); ++i) {
      if (requests_.before(i) != requests_.now()[i]) [[unlikely]]
        out.add(event::NewHandle{id_of(requests_.before(i)), id_of(requests_.now()[i])});
    }
  }

 private:
  Requests requests_;
};

// Stands in for statuses that the program ignores.
class OwnStatuses {
 public:
  OwnStatuses(int count, MPI_Status*& statuses, Stack& stack) {
    if (statuses == MPI_STATUSES_IGNORE) {
      MPI_Status* own = count > few_requests ? room_for_statuses(count) : stack.statuses;
      are_own_ = own != nullptr;
      if (are_own_) statuses = own;
    }
    statuses_ = statuses == MPI_STATUSES_IGNORE ? nullptr : statuses;
  }

  bool has_hidden_error(int count) const {
    int errors = 0;
    for (int i = 0; are_own_ && i < count; ++i) errors |= statuses_[i].MPI_ERROR;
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
  const MPI_Status* statuses_;
  bool are_own_ = false;
};

// Without `index` there is one request, and without `done` the call waits.
class CompleteOne {
 public:
  CompleteOne(Stack& stack, int count, const MPI_Request* requests, const int* index,
              const int* done, MPI_Status*& status)
      : requests_(count, requests, stack, done == nullptr),
        index_(index),
        done_(done),
        status_(status, stack) {}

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
    const auto raise = reinterpret_cast<Raise>(mpi_function("ompi_errhandler_request_invoke"));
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
  CompleteSome(Stack& stack, bool waits, int count, const MPI_Request* requests,
               const int* done_count, const int* indices, MPI_Status*& statuses)
      : requests_(count, requests, stack, waits),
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
    const event::Status found = status_of_request(*status_, result);
    out.add(event::Observed{id_of(request_), found.peer, found.tag, found.bytes});
  }

 private:
  MPI_Request request_;
  const int* done_;
  OwnStatus status_;
};

}  // namespace weft::pmpi::WEFT_ABI
