# Run by CPack on the staged files: shows under /usr those of the private prefix whose names are Doppel's own.
set(usr "${CPACK_TEMPORARY_DIRECTORY}/usr")
set(prefix "${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}")

file(GLOB public RELATIVE "${prefix}" "${prefix}/bin/*" "${prefix}/share/bash-completion/completions/*")
foreach(path IN LISTS public ITEMS lib/cmake/Doppel share/doppel)
  get_filename_component(folder "${usr}/${path}" DIRECTORY)
  file(MAKE_DIRECTORY "${folder}")
  file(RELATIVE_PATH target "${folder}" "${prefix}/${path}")
  file(CREATE_LINK "${target}" "${usr}/${path}" SYMBOLIC)
endforeach()

file(RENAME "${prefix}/share/doc" "${usr}/share/doc")
file(RENAME "${prefix}/share/man" "${usr}/share/man")
file(GLOB pages "${usr}/share/man/man1/*")
execute_process(COMMAND gzip -9n ${pages} COMMAND_ERROR_IS_FATAL ANY)

# pkg-config does not follow a link to find its file's directory.
file(GLOB modules RELATIVE "${prefix}" "${prefix}/lib/pkgconfig/*")
foreach(module IN LISTS modules)
  file(READ "${prefix}/${module}" text)
  string(REPLACE "\${pcfiledir}/../.." "\${pcfiledir}/../doppel" text "${text}")
  file(WRITE "${usr}/${module}" "${text}")
endforeach()
