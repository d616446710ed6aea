# A project that has C++ only in its folders.

cmake_minimum_required(VERSION 3.22)
project(no_language NONE)
add_subdirectory(../consumer consumer)
