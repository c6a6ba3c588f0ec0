// The one symbol that says a library is weft's tracer.
extern "C" [[gnu::visibility("default")]] const char* weft_version() { return WEFT_VERSION; }
