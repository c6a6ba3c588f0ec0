// libovni's processes, threads and attributes. Each change goes into the stream at once, as a JSON
// merge patch, so it too survives a kill.
#define JSON_NO_IO
#include <mutex>
#include <nlohmann/json.hpp>

#include "tracer/hooks/include/ovni.h"
#include "tracer/record/notice.hpp"
#include "tracer/record/recorder.hpp"

namespace {

using namespace weft;
using Json = nlohmann::json;

constinit thread_local Json* thread_metadata = nullptr;  // Null unless the thread is ready.

// What is said of the process before any thread is ready waits here. It outlives exit.
constinit std::mutex process_mutex;
constinit Json* process_metadata = nullptr;

std::string text_of_json(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json::json_pointer path_of(const std::string& key) {
  Json::json_pointer path;
  for (size_t begin = 0, end = 0; end != std::string::npos; begin = end + 1) {
    end = key.find('.', begin);
    path /= key.substr(begin, end - begin);
  }
  return path;
}

// Built from the inside out: a JSON pointer would take the number in "mark.3" for an index.
Json patch_of(const std::string& key, Json value) {
  for (auto path = path_of(key); !path.empty(); path.pop_back())
    value = Json::object({{path.back(), std::move(value)}});
  return value;
}

template <class Work>
auto safely(const char* function, Work work) noexcept -> decltype(work()) {
  try {
    return work();
  } catch (const std::exception& error) {
    record::notice(function, std::string(function) + " has no effect: " + error.what());
    return {};
  }
}

Json& own_metadata() {
  if (thread_metadata == nullptr)
    throw std::logic_error("the thread has not called ovni_thread_init");
  return *thread_metadata;
}

bool store(const Json& patch) {
  own_metadata().merge_patch(patch);
  record::describe({{format::attribute::ovni, text_of_json(patch)}});
  return true;
}

template <class Value>
void set(const char* function, const std::string& key, const Value& value) {
  safely(function, [&] { return store(patch_of(key, value)); });
}

template <class Value>
Value get(const char* function, const char* key) {
  return safely(function, [&] { return own_metadata().at(path_of(key)).template get<Value>(); });
}

void set_for_process(const Json& members) {
  safely("libovni's process metadata", [&] {
    const Json patch = {{"ovni", members}};
    if (thread_metadata != nullptr) return store(patch);
    const std::lock_guard lock(process_mutex);
    if (process_metadata == nullptr) process_metadata = std::make_unique<Json>().release();
    process_metadata->merge_patch(patch);
    return true;
  });
}

}  // namespace

void ovni_proc_init(int app, const char* loom, int pid) {
  record::leave_threads_to_runtime();
  set_for_process({{"app_id", app}, {"loom", loom}, {"pid", pid}});
}

void ovni_proc_set_rank(int rank, int nranks) {
  set_for_process({{"rank", rank}, {"nranks", nranks}});
}
void ovni_add_cpu(int index, int phyid) {
  set_for_process({{"cpus", Json::object({{std::to_string(index), phyid}})}});
}

// The recording goes on until the process exits, as MPI calls may follow.
void ovni_proc_fini() {}

void ovni_thread_init(pid_t tid) {
  if (thread_metadata != nullptr) return;
  record::start_for_runtime();
  safely(__func__, [&] {
    thread_metadata = std::make_unique<Json>().release();
    record::describe({{format::attribute::tid, std::to_string(tid)}});
    const std::lock_guard lock(process_mutex);
    return store(process_metadata != nullptr ? *process_metadata : Json::object());
  });
}

int ovni_thread_isready() { return thread_metadata != nullptr ? 1 : 0; }
void ovni_thread_free() { delete std::exchange(thread_metadata, nullptr); }

void ovni_thread_require(const char* model, const char* version) {
  set(__func__, std::string("ovni.require.") + model, version);
}

void ovni_mark_type(int32_t type, long flags, const char* title) {
  set(__func__, "ovni.mark." + std::to_string(type),
      Json{{"title", title}, {"chan_type", (flags & OVNI_MARK_STACK) != 0 ? "stack" : "single"}});
}

void ovni_mark_label(int32_t type, int64_t value, const char* label) {
  set(__func__, "ovni.mark." + std::to_string(type) + ".labels." + std::to_string(value), label);
}

void ovni_attr_set_double(const char* key, double num) { set(__func__, key, num); }
void ovni_attr_set_boolean(const char* key, int value) { set(__func__, key, value != 0); }
void ovni_attr_set_str(const char* key, const char* value) { set(__func__, key, value); }

void ovni_attr_set_json(const char* key, const char* json) {
  safely(__func__, [&] {
    const Json value = Json::parse(json);
    return store(patch_of(key, nullptr)) &&
           store(patch_of(key, value));  // It replaces, not merges.
  });
}

void ovni_attr_flush() {}

int ovni_attr_has(const char* key) {
  return safely(__func__, [&] { return own_metadata().contains(path_of(key)) ? 1 : 0; });
}

double ovni_attr_get_double(const char* key) { return get<double>(__func__, key); }
int ovni_attr_get_boolean(const char* key) { return get<bool>(__func__, key) ? 1 : 0; }

const char* ovni_attr_get_str(const char* key) {
  const char* text = safely(__func__, [&] {
    return own_metadata().at(path_of(key)).get_ref<const std::string&>().c_str();
  });
  return text != nullptr ? text : "";
}

char* ovni_attr_get_json(const char* key) {
  return strdup(
      safely(__func__, [&] { return text_of_json(own_metadata().at(path_of(key))); }).c_str());
}
