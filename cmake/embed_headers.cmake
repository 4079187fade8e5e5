# Writes OUTPUT, a source file that holds the text of HEADERS under their names within FOLDER.

set(entries "")
foreach(header IN LISTS HEADERS)
  file(RELATIVE_PATH name ${FOLDER} ${header})
  file(READ ${header} text)
  string(APPEND entries "{\"${name}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"cuda/driver/headers.h\"

std::span<const tenon::cuda::Header> tenon::cuda::embedded_headers() {
  static constexpr Header kHeaders[] = {\n${entries}};
  return kHeaders;
}
")
