# Languages, warnings, sanitizers, and a build tree that is laid out like an installed one.

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_LINK_DEPENDS_NO_SHARED ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON) # so that libraries in a private prefix need no LD_LIBRARY_PATH

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")

# The public headers, which the generated mpi.h joins. A link in the folder's place would lead it into the source.
file(REMOVE "${PROJECT_BINARY_DIR}/include")
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/include")
file(GLOB headers CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/sim/include/*")
foreach(header IN LISTS headers)
  get_filename_component(name "${header}" NAME)
  file(CREATE_LINK "${header}" "${PROJECT_BINARY_DIR}/include/${name}" SYMBOLIC)
endforeach()

# Fortran is optional. Its bindings rely on the array descriptors of gfortran 12.
include(CheckLanguage)
check_language(Fortran)
if(CMAKE_Fortran_COMPILER)
  enable_language(Fortran)
endif()
if(CMAKE_Fortran_COMPILER_ID STREQUAL GNU AND CMAKE_Fortran_COMPILER_VERSION VERSION_GREATER_EQUAL 12)
  set(DOPPEL_FORTRAN ON)
else()
  message(NOTICE "Building without Fortran, which needs gfortran 12 or later")
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

if(DOPPEL_SANITIZE)
  set(DOPPEL_SANITIZER_FLAGS -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_options(${DOPPEL_SANITIZER_FLAGS})
  add_link_options(${DOPPEL_SANITIZER_FLAGS})
endif()

# How users' programs are compiled. Without the first flag, a large frame can step over the guard page of a simulated
# rank's stack. A tail call leaves no return address, and a deadlock report would give its caller's line.
set(DOPPEL_PROGRAM_FLAGS -fstack-clash-protection -fno-optimize-sibling-calls)

# What code that includes Doppel's private headers needs.
add_library(doppel_headers INTERFACE)
target_include_directories(doppel_headers INTERFACE
  "${PROJECT_SOURCE_DIR}/sim" "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/sim/include" "${PROJECT_BINARY_DIR}/include")
# These two have no pkg-config file to say where they are. SimGrid's headers include Boost's.
find_path(CSV_INCLUDE_DIR csv.h REQUIRED)
find_path(BOOST_INCLUDE_DIR boost/version.hpp REQUIRED)
target_include_directories(doppel_headers SYSTEM INTERFACE "${CSV_INCLUDE_DIR}" "${BOOST_INCLUDE_DIR}")
target_compile_definitions(doppel_headers INTERFACE _GNU_SOURCE DOPPEL_VERSION="${PROJECT_VERSION}")

# How the product itself is compiled.
add_library(doppel_strict INTERFACE)
target_link_libraries(doppel_strict INTERFACE doppel_headers)
target_compile_options(doppel_strict INTERFACE
  -Wall -Wextra -Wpedantic -Wconversion
  "$<$<COMPILE_LANGUAGE:C,CXX>:-Wshadow;-Wformat=2;-Wundef;-Wvla;-Wcast-qual;-Wwrite-strings>"
  "$<$<COMPILE_LANGUAGE:Fortran>:-std=f2018;-fimplicit-none;-Wimplicit-interface;-Wimplicit-procedure>"
  "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>"
  $<$<BOOL:${DOPPEL_WERROR}>:-Werror>
  -fno-semantic-interposition "$<$<COMPILE_LANGUAGE:C,CXX>:-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=>")

# Sets VARIABLE to every C and C++ source under the folders that follow, which are relative to the project.
function(doppel_sources variable)
  set(patterns)
  foreach(folder IN LISTS ARGN)
    list(APPEND patterns "${PROJECT_SOURCE_DIR}/${folder}/*.c" "${PROJECT_SOURCE_DIR}/${folder}/*.cpp")
  endforeach()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()
