#include "pmpi_wrappers/python.hpp"

#include "pmpi_wrappers/libraries.hpp"
#include "tracer/unwind/python_stack.hpp"

namespace weft::pmpi {
namespace {

// 0 for another version, or for a build without the interpreter's lock, whose objects differ.
int minor_version_of(const Library& python) {
  if (python.defines("_Py_DecRefShared")) return 0;
  if (const auto* version = static_cast<const uint64_t*>(python.definition("Py_Version")))
    return *version >> 24 == 3 ? static_cast<int>(*version >> 16 & 0xff) : 0;
  if (python.defines("Py_NewRef")) return 10;
  return python.defines("PyCMethod_New") ? 9 : 0;
}

}  // namespace

// An executable that embeds Python may hold the copy of PyCode_Type that counts.
void look_for_python() {
  with_libraries([](const Libraries& all) {
    const Library* python = all.definer("_PyEval_EvalFrameDefault");
    if (python == nullptr) return;
    unwind::follow_python({minor_version_of(*python), python->begin(), python->end(),
                           reinterpret_cast<uint64_t>(all.definition("PyCode_Type"))});
  });
}

}  // namespace weft::pmpi
