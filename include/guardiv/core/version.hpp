#pragma once

// CMakeLists.txt reads the project's version from these lines.
#define GUARDIV_VERSION_MAJOR 0
#define GUARDIV_VERSION_MINOR 3
#define GUARDIV_VERSION_PATCH 0
