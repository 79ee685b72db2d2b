# Lets `target`, installed in `directory`, find Highway: where it is now or, with
# TALLYMARK_BUNDLE_HIGHWAY, as a copy in `directory`/`subdirectory`.
#
# The copies and their symbols get names of their own. Every Highway 1.x has the same ones, so a
# process that had already loaded an older one would otherwise hand us that, with its bugs.
function(tallymark_install_highway target directory subdirectory)
  if(NOT TALLYMARK_BUNDLE_HIGHWAY)
    set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
    return()
  endif()

  find_program(PATCHELF patchelf REQUIRED)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH "$ORIGIN/${subdirectory}")
  set(root "\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${directory}")
  set(users "\"${root}/$<TARGET_FILE_NAME:${target}>\"")
  # hwy_contrib needs hwy, so it joins the users first.
  foreach(library hwy_contrib hwy)
    set(name libtallymark_${library}.so)
    set(copy "\"${root}/${subdirectory}/${name}\"")
    set(renamings ${PROJECT_BINARY_DIR}/${library}_renamings.txt)
    tallymark_list_renamings(hwy::${library} ${renamings})
    install(FILES $<TARGET_FILE:hwy::${library}>
            DESTINATION ${directory}/${subdirectory} RENAME ${name})
    install(CODE "
      execute_process(
        COMMAND \"${PATCHELF}\" --set-soname ${name} ${copy} COMMAND_ERROR_IS_FATAL ANY)
      execute_process(
        COMMAND \"${PATCHELF}\" --replace-needed $<TARGET_SONAME_FILE_NAME:hwy::${library}> ${name}
                ${users}
        COMMAND_ERROR_IS_FATAL ANY)
      execute_process(
        COMMAND \"${PATCHELF}\" --rename-dynamic-symbols \"${renamings}\" ${users} ${copy}
        COMMAND_ERROR_IS_FATAL ANY)")
    string(APPEND users " ${copy}")
  endforeach()

  find_file(HIGHWAY_LICENSE LICENSE PATHS ${hwy_DIR}/../../../share/licenses/libhwy
            NO_DEFAULT_PATH REQUIRED)
  install(FILES ${HIGHWAY_LICENSE} DESTINATION ${directory}/${subdirectory} RENAME LICENSE.highway)
endfunction()

# Writes a line for each symbol of `library`, which moves it from the namespace hwy to tallymark_hwy.
function(tallymark_list_renamings library file)
  get_target_property(location ${library} LOCATION)
  execute_process(
    COMMAND ${CMAKE_NM} --dynamic --defined-only --format=posix ${location}
    OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "_Z[A-Z]+3hwy[A-Za-z0-9_]+" symbols "${symbols}")
  list(TRANSFORM symbols REPLACE "^(_Z[A-Z]+)3hwy(.+)" "\\0 \\113tallymark_hwy\\2\n")
  file(WRITE ${file} ${symbols})
endfunction()
