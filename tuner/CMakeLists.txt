find_package(Eigen3 CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(muparser REQUIRED IMPORTED_TARGET muparser)

archtune_library(tuner GLOB *.cpp */*.cpp
                 PUBLIC archtune::formats archtune::vkbackend
                 PRIVATE archtune::workloads $<BUILD_INTERFACE:Eigen3::Eigen> ZLIB::ZLIB PkgConfig::muparser)
# Without its assertions Eigen compiles and runs in half the time.
target_compile_definitions(archtune_tuner PRIVATE EIGEN_NO_DEBUG)
