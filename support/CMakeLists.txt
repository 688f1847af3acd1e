archtune_library(support GLOB *.cpp PUBLIC fmt::fmt Threads::Threads PRIVATE PkgConfig::xxhash ${CMAKE_DL_LIBS})
