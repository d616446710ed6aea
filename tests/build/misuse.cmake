# Compiles one case of misuse.cpp with COMPILE, and expects the first error, with its notes, to match
# SENTENCE. MOST limits the number of errors. All that is said must fit a screen.

execute_process(COMMAND ${COMPILE} RESULT_VARIABLE status ERROR_VARIABLE said)
string(REGEX MATCH "error: .*" first "${said}")
string(REGEX REPLACE "\n[^\n]*error: .*" "" first "${first}")
if(NOT first MATCHES "${SENTENCE}")
  message(FATAL_ERROR "Expected a first error that says '${SENTENCE}', but got:\n${said}")
endif()
string(REGEX MATCHALL "error: " errors "${said}")
list(LENGTH errors count)
if(MOST AND count GREATER MOST)
  message(FATAL_ERROR "Expected at most ${MOST} errors, but got:\n${said}")
endif()
string(REGEX MATCHALL "\n" lines "${said}")
list(LENGTH lines count)
if(count GREATER 50)
  message(FATAL_ERROR "Expected a screen of errors, but got ${count} lines:\n${said}")
endif()
