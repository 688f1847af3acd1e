archtune_library(formats GLOB *.cpp PUBLIC archtune::support nlohmann_json::nlohmann_json)
