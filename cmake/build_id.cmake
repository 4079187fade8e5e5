# Writes OUTPUT, a header that names the RELEASE and gives a digest of SOURCES and the COMPILER.

set(digests "${RELEASE} ${COMPILER}")
foreach(source IN LISTS SOURCES)
  file(SHA256 ${source} digest)
  string(APPEND digests ${digest})
endforeach()
string(SHA256 id "${digests}")
string(SUBSTRING ${id} 0 16 id)
file(WRITE ${OUTPUT} "#define TENON_RELEASE \"${RELEASE}\"\n#define TENON_BUILD_ID \"${id}\"\n")
