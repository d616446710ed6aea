# Reads the PTX in PROGRAM, which was built with --use_fast_math. No arithmetic on floats may flush,
# estimate, or leave its rounding open, since ptxas would then fuse it. nvcc's own exact division of
# 128-bit integers starts from `rcp.approx`.

file(STRINGS "${PROGRAM}" exact LIMIT_COUNT 1 REGEX "div\\.rn\\.f32")
file(STRINGS "${PROGRAM}" loose LIMIT_COUNT 10 REGEX "\\.ftz|(div|sqrt)\\.(approx|full)|(add|sub|mul)\\.f32")
if(loose OR NOT exact)
  message(FATAL_ERROR "The PTX has no exact division, or has: ${loose}")
endif()
