# What the build takes from conda-forge when a dependency is not installed.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - xsimd=14
  - eigen=5
  - catch2=3
  - benchmark=1.9
  - libpng=1.6
  - zlib
  - mdspan=0.6
  - dlpack=1
