# What the package carries of other projects: OpenBLAS, and the licences of it and of pybind11.

# Sets `result` to the files of an installed Python distribution whose names start with `prefix`.
function(find_files_of distribution prefix result)
  set(script [[
import sys
from importlib.metadata import files
print(*(f.locate() for f in files(sys.argv[1]) if f.name.startswith(sys.argv[2])), sep=";", end="")
]])
  execute_process(COMMAND ${Python_EXECUTABLE} -c "${script}" ${distribution} ${prefix}
                  OUTPUT_VARIABLE found ERROR_QUIET)
  if(NOT found)
    message(FATAL_ERROR "${distribution} was not found. Run: ${Python_EXECUTABLE} -m pip install ${distribution}")
  endif()
  set(${result} ${found} PARENT_SCOPE)
endfunction()

# Nothing links to it: it is loaded on first use.
find_files_of(scipy-openblas32 lib openblas)
install(FILES ${openblas} DESTINATION oneflow/_libs)

if(SKBUILD)
  foreach(distribution pybind11 scipy-openblas32)
    find_files_of(${distribution} LICENSE licenses)
    install(FILES ${licenses} DESTINATION ${SKBUILD_METADATA_DIR}/licenses/${distribution})
  endforeach()
endif()
