"""What `trellis_add_plugin` promises: a fingerprint that follows the code, and a safe RUNPATH."""

import platform
import re
import subprocess
import sys

import pytest
from conftest import BUILD

# The plugin includes nothing of the SDK, so that each rebuild takes a fraction of a second.
PROJECT = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.25)
        project(own C CXX)
        find_package(Trellis REQUIRED)
        add_subdirectory(plugin)
        add_subdirectory(helpers)
        target_sources(own PRIVATE later.cpp $<TARGET_OBJECTS:objects>)
        target_link_libraries(own PRIVATE archive $<$<BOOL:ON>:shared> header_only)
        target_compile_definitions(own PRIVATE DEFINED=101 DATA="${CMAKE_SOURCE_DIR}/data")
        set(CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS} -Wall")
        install(TARGETS own DESTINATION lib)
    """,
    "plugin/CMakeLists.txt": """
        add_definitions(-fsigned-char)
        trellis_add_plugin(own own.cpp)
        string(APPEND CMAKE_CXX_FLAGS " -DGLOBAL=102")
        set_source_files_properties(own.cpp PROPERTIES COMPILE_DEFINITIONS PER_SOURCE=103)
        target_include_directories(own PRIVATE include ${CMAKE_CURRENT_BINARY_DIR})
        target_include_directories(own SYSTEM PRIVATE ../../outside)
        target_compile_options(own PRIVATE "-I${CMAKE_CURRENT_SOURCE_DIR}/by flag"
                               "SHELL:-include forced.hpp" -fno-fast-math)
        add_custom_command(OUTPUT made.hpp DEPENDS made.txt COMMAND ${CMAKE_COMMAND} -E copy
                           ${CMAKE_CURRENT_SOURCE_DIR}/made.txt made.hpp)
        target_sources(own PRIVATE made.hpp)
    """,
    "plugin/own.cpp": """
        #include <k.hpp>  // a[0; odd signs in a comment
        #include <outside.hpp>
        #include <flagged.hpp>
        #include <interface.hpp>
        #include "made.hpp"
        #define QUOTED(name) #name
        #include QUOTED(computed.hpp)
        #ifdef TRELLIS_128_BIT_VECTORS
        #include <narrow.hpp>
        #endif
        extern "C" const char trellis_fingerprint[];
        int from_shared();
        extern "C" [[gnu::visibility("default")]] const char* trellis_plugin() {
          return from_shared() ? trellis_fingerprint : nullptr;
        }
    """,
    "helpers/CMakeLists.txt": """
        set(CMAKE_POSITION_INDEPENDENT_CODE ON)
        add_library(archive STATIC archive.cpp)
        add_library(deeper STATIC deeper.c)
        add_library(shared SHARED shared.cpp)
        add_library(objects OBJECT objects.cpp)
        add_library(header_only INTERFACE)
        target_include_directories(header_only INTERFACE include)
        target_link_libraries(archive PRIVATE deeper)
        target_compile_definitions(deeper PRIVATE DEEP=104)
    """,
    "helpers/shared.cpp": "int from_shared() { return 1; }",
    "helpers/deeper.c": '#include "deeper.h"',
    "plugin/include/narrow.hpp": "",
}
CONSTANTS = [
    "plugin/include/k.hpp",
    "plugin/include/computed.hpp",
    "plugin/include/forced.hpp",
    "plugin/by flag/flagged.hpp",
    "plugin/made.txt",
    "../outside/outside.hpp",
    "later.cpp",
    "helpers/archive.cpp",
    "helpers/deeper.h",
    "helpers/objects.cpp",
    "helpers/include/interface.hpp",
]
EDITS = [(name, "= 1", "= 2") for name in CONSTANTS] + [
    ("helpers/shared.cpp", "return 1", "return 2"),
    ("CMakeLists.txt", "=101", "=201"),
    ("plugin/CMakeLists.txt", "=102", "=202"),
    ("plugin/CMakeLists.txt", "=103", "=203"),
    ("helpers/CMakeLists.txt", "=104", "=204"),
    ("plugin/CMakeLists.txt", "-fsigned-char", "-funsigned-char"),
    ("plugin/CMakeLists.txt", "-fno-fast-math", "-ffinite-math-only"),
]


def output_of(*words):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def runpath(binary):
    found = re.search(r"R(?:UN)?PATH.*\[(.*)\]", output_of("readelf", "-d", binary))
    return found[1].split(":") if found else []


class Project:
    def __init__(self, folder, *options):
        self.source, self.build = folder / "project", folder / "project/build"
        self.plugin = self.build / "plugin/own.so"
        constants = {name: f"enum {{ k{i} = 1 }};" for i, name in enumerate(CONSTANTS)}
        for name, text in (PROJECT | constants).items():
            path = (self.source / name).resolve()
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text + "\n")
        output_of("cmake", "-S", self.source, "-B", self.build, f"-DTrellis_ROOT={BUILD}", *options)

    def fingerprint(self):
        """Builds the plugin, and asks it."""
        output_of("cmake", "--build", self.build)
        script = "import ctypes, sys; f = ctypes.CDLL(sys.argv[1]).trellis_plugin;"
        script += "f.restype = ctypes.c_char_p; print(f().decode())"
        return output_of(sys.executable, "-c", script, self.plugin)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("own"), "-GNinja")


@pytest.mark.parametrize(("name", "before", "after"), EDITS)
def test_whatever_changes_the_code_changes_the_fingerprint(project, name, before, after):
    old = project.fingerprint()
    path = project.source / name
    path.write_text(path.read_text().replace(before, after))
    assert project.fingerprint() != old


def test_the_fingerprint_ignores_paths_generator_build_type_and_cpu_level(tmp_path):
    level = "neon" if platform.machine() == "aarch64" else "fma128"
    options = ["-DCMAKE_BUILD_TYPE=RelWithDebInfo", f"-DTRELLIS_CPU_LEVEL={level}"]
    first = Project(tmp_path / "a", "-GNinja")
    second = Project(tmp_path / "another földer", "-GUnix Makefiles", *options)
    assert first.fingerprint() == second.fingerprint()


def test_a_header_that_was_missing_at_first_is_followed(tmp_path):
    project = Project(tmp_path, "-GNinja")
    header = project.source / "plugin/include/k.hpp"
    header.unlink()
    with pytest.raises(AssertionError, match=r"k\.hpp"):
        project.fingerprint()
    header.write_text("enum { k = 1 };")
    old = project.fingerprint()
    header.write_text("enum { k = 2 };")
    assert project.fingerprint() != old


def test_no_runpath_means_the_working_directory(project, tmp_path):
    project.fingerprint()
    output_of("cmake", "--install", project.build, "--prefix", tmp_path)
    ours = [BUILD / "bin/trellis", *(BUILD / "lib").rglob("*.so")]
    for binary in [*ours, project.plugin, tmp_path / "lib/own.so"]:
        assert all(entry.startswith(("/", "$ORIGIN")) for entry in runpath(binary)), binary


def test_libraries_in_the_working_directory_are_not_loaded(trellis):
    for name in ["libz.so.1", "libm.so.6", "libstdc++.so.6", "libmuparser.so.2"]:
        trellis.write(name, "not a library")
    assert "mlp" in trellis("plugins").stdout
