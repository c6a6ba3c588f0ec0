# rattler-build build --recipe scripts/packaging/conda --channel conda-forge
package:
  name: weft
  version: 0.1.0

source:
  path: ../../..

build:
  number: 0
  # The two MPIs cannot share an environment, so one is among the tools.
  script:
    - >-
      cmake -S . -B conda-build -G Ninja $CMAKE_ARGS -DBUILD_TESTING=OFF
      -DWEFT_MPICC="$PREFIX/bin/mpicc;$BUILD_PREFIX/bin/mpicc"
      -DWEFT_OTF2_LIBRARY=OFF -DWEFT_PROTOZERO_INCLUDE=OFF
    - cmake --build conda-build --parallel "$CPU_COUNT"
    - cmake --install conda-build
    # It is preloaded into programs, which must not get this environment's libraries through it.
    - patchelf --remove-rpath "$PREFIX/lib/libtrace.so"
  dynamic_linking:
    binary_relocation: [bin/weft, lib/weft/*.so]
    missing_dso_allowlist: ["libmpi.so*"]

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ compiler("cxx") }}
    - ${{ stdlib("c") }}
    - cmake
    - ninja
    - patchelf
    - python
    - mpich 5.*
  host:
    - openmpi 5.*
    - cereal
    - cli11
    - elfutils
    - fmt
    - libabseil
    - libsqlite
    - llvm-openmp
    - nlohmann_json
    - zlib
    - zstd-static
  # weft traces whichever MPI the program brings.
  ignore_run_exports:
    from_package: [openmpi, mpich, llvm-openmp]

tests:
  - requirements:
      run: [mpich, mpi4py]
    script:
      - weft run -- mpiexec -n 2 python -c 'from mpi4py import MPI; MPI.COMM_WORLD.Barrier()'
      - weft report weft-trace | grep MPI_Barrier
      - mpiexec -n 2 weft convert weft-trace --distributed

about:
  summary: A tracer for MPI programs that explains slow and hung runs
