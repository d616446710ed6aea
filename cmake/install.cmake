# The installed package. Every path in it is relative, so it can be moved.

include(CMakePackageConfigHelpers)

set(guardiv_package_dir "${CMAKE_INSTALL_DATADIR}/cmake/guardiv")
set(guardiv_pkgconfig_dir "${CMAKE_INSTALL_DATADIR}/pkgconfig")

install(DIRECTORY include/guardiv TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(TARGETS guardiv EXPORT guardiv)
install(EXPORT guardiv NAMESPACE guardiv:: FILE guardivTargets.cmake
        DESTINATION "${guardiv_package_dir}")

# An xsimd that this build got for itself is one that a consumer lacks too, so the package has a copy.
set(guardiv_pkgconfig_requires "xsimd >= 13.2")
if(GUARDIV_OWN_XSIMD)
  install(DIRECTORY "${GUARDIV_OWN_XSIMD}/include/xsimd" DESTINATION "${guardiv_package_dir}/include")
  install(FILES "${GUARDIV_OWN_XSIMD}/LICENSE" DESTINATION "${guardiv_package_dir}/include/xsimd" OPTIONAL)
  set(guardiv_pkgconfig_requires "")
  set(guardiv_pkgconfig_xsimd [[-isystem${pcfiledir}/../cmake/guardiv/include]])
endif()

# A release never breaks a program written for an earlier one.
write_basic_package_version_file(guardivConfigVersion.cmake COMPATIBILITY AnyNewerVersion
                                 ARCH_INDEPENDENT)
install(FILES cmake/guardivConfig.cmake cmake/guardivOptionalTargets.cmake cmake/dispatch.cpp
              cmake/engine.cpp "${PROJECT_BINARY_DIR}/guardivConfigVersion.cmake"
        DESTINATION "${guardiv_package_dir}")

file(RELATIVE_PATH guardiv_pkgconfig_to_headers "${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig"
     "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/guardiv.pc.in guardiv.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/guardiv.pc" DESTINATION "${guardiv_pkgconfig_dir}")
