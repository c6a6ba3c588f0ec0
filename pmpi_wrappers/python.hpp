// Finds the Python interpreter of the process, so that paths have its frames.
#pragma once

namespace weft::pmpi {

void look_for_python();

}  // namespace weft::pmpi
