// Declares the records of the file that WEFT_ANSWER names; see answer_keys.hpp.
#define WEFT_RECORD(Name, meaning, ...) struct Name __VA_OPT__(: __VA_ARGS__) {
#define WEFT_KEY(name, type, meaning, ...) type name{__VA_ARGS__};
#define WEFT_LATER_KEY WEFT_KEY
#define WEFT_END };
#include WEFT_ANSWER
#undef WEFT_RECORD
#undef WEFT_KEY
#undef WEFT_LATER_KEY
#undef WEFT_END

// visit_keys gives `take` each AnswerKey of a record, with a pointer to its member.
#define WEFT_RECORD(Name, meaning, ...)           \
  void visit_keys(const Name* record, auto take) { \
    using Record = std::remove_pointer_t<decltype(record)>; \
    __VA_OPT__(visit_keys(static_cast<const __VA_ARGS__*>(record), take);)
#define WEFT_KEY(name, ...) take(AnswerKey{#name}, &Record::name);
#define WEFT_LATER_KEY(name, ...) take(AnswerKey{#name, false}, &Record::name);
#define WEFT_END }
#include WEFT_ANSWER
#undef WEFT_RECORD
#undef WEFT_KEY
#undef WEFT_LATER_KEY
#undef WEFT_END
#undef WEFT_ANSWER
