guardiv_gpu_program(gpu_benchmarks race.cu folds.cu layers.cu maps.cu rows.cu)
target_compile_options(gpu_benchmarks PRIVATE -O2)
# These have the common kernels, so a register that spills in them is an error.
set_source_files_properties(folds.cu layers.cu maps.cu
                            PROPERTIES COMPILE_OPTIONS -Xptxas=--warn-on-spills,--warning-as-error)
