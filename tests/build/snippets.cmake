# Writes OUTPUT, one program of all the C++ snippets in the README and docs under ROOT. A snippet that
# starts with `struct` declares types, one that starts with `#include` is a program, and any other is
# the body of a function.

file(GLOB pages "${ROOT}/README.md" "${ROOT}/docs/*.md")
set(program "#undef NDEBUG\n#include <guardiv/interop/eigen.hpp>\n")
foreach(header array cassert iostream thread vector)
  string(APPEND program "#include <${header}>\n")
endforeach()
set(count 0)
foreach(page IN LISTS pages)
  file(READ "${page}" text)
  while(text MATCHES "```cpp\n([^`]*)```(.*)")
    set(code "${CMAKE_MATCH_1}")
    set(text "${CMAKE_MATCH_2}")
    math(EXPR count "${count} + 1")
    if(code MATCHES "^#include")
      string(REPLACE "int main()" "void snippet_${count}()" code "${code}")
    elseif(NOT code MATCHES "^struct")
      set(code "void snippet_${count}() {\n${code}}\n")
    endif()
    string(APPEND program "\n// ${page}\n${code}")
    if(code MATCHES "void snippet_")
      string(APPEND calls "  snippet_${count}();\n")
    endif()
  endwhile()
endforeach()

# The one for a GPU is a file of its own.
file(READ "${ROOT}/docs/gpu.md" text)
string(REGEX MATCH "```cuda\n([^`]*)```" code "${text}")
file(WRITE gpu_snippet.cu "${CMAKE_MATCH_1}\nint main() {}\n")

file(WRITE "${OUTPUT}" "${program}\nint main() {\n${calls}}\n")
