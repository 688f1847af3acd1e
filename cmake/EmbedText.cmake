# Writes FILES to OUTPUT as C++ initializers: {"name", R"(text)"},
set(entries "")
foreach(name IN LISTS FILES)
  file(READ ${name} text)
  string(APPEND entries "{\"${name}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE ${OUTPUT} "${entries}")
