# Its kernels are the common ones, so a register that spills in them is an error.
guardiv_gpu_program(gpu_benchmarks race.cu)
target_compile_options(gpu_benchmarks PRIVATE -O2 -Xptxas=--warn-on-spills,--warning-as-error)
