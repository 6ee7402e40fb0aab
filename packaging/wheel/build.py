"""Builds one wheel that needs no library beyond those of every Linux system.

It runs on Debian or a system like it, in a Python that has pip, wheel, scikit-build-core,
auditwheel and patchelf. A build folder that is up to date is not compiled again.
"""

import argparse
import dataclasses
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
LEVELS = "avx512;avx2" if platform.machine() == "x86_64" else "neon"

# The Debian packages whose code may be in the wheel. All have permissive licences, except libgomp,
# whose GPL has the exception for GCC's runtime libraries. Check the licence of any that you add.
BUNDLED = (
    "lib(aec|boost-program-options|bz2|deflate|fmt|gomp|hdf5|lcms|muparser|onnx|png|protobuf|sz|tbb"
    "|utf8proc|xxhash)"
)
COMPILED_IN = [
    "libboost-dev",
    "libgraphicsmagick1-dev",
    "libhdf5-dev",
    "libjs-chart.js",
    "librandom123-dev",
    "libxsimd-dev",
    "nlohmann-json3-dev",
]


@dataclasses.dataclass
class SlimLibrary:
    """A library that is linked anew from its static form, with only the parts that Trellis calls.

    Debian's HDF5 needs some thirty network libraries, and its GraphicsMagick as many for codecs.
    """

    archive: str
    links: str
    sources: tuple[str, ...] = ()


SLIM_LIBRARIES = [
    SlimLibrary("libhdf5_serial.a", "-lsz -lz -lm"),
    SlimLibrary(
        "libGraphicsMagick.a", "-lpng -llcms2 -lbz2 -lz -lm -fopenmp", ("magick_formats.c",)
    ),
]


def output_of(*words: str | Path) -> str:
    return subprocess.check_output(words, text=True).strip()


def run_module(*words: str | Path, **variables: str) -> None:
    # auditwheel looks for patchelf on the path.
    variables["PATH"] = f"{os.environ['PATH']}:{Path(sys.executable).parent}"
    subprocess.run([sys.executable, "-m", *words], check=True, env={**os.environ, **variables})


def unpack(folder: Path) -> Path:
    """The one wheel in a folder."""
    run_module("wheel", "unpack", "--dest", folder / "unpacked", *folder.glob("*.whl"))
    return next((folder / "unpacked").iterdir())


def system_library(name: str) -> Path:
    return Path(output_of("gcc", f"-print-file-name={name}"))


def symbols(option: str, *binaries: Path) -> dict[str, str]:
    """Each with its version, if it has one."""
    listing = output_of("nm", "--dynamic", "--just-symbols", option, *binaries)
    return dict(symbol.partition("@")[::2] for symbol in listing.replace("@@", "@").split())


def link_slim(library: SlimLibrary, needed: set[str], folder: Path) -> Path:
    archive = system_library(library.archive)
    shared = archive.with_suffix(".so")
    name = output_of("objdump", "--private-headers", shared).split("SONAME")[1].split()[0]
    by_version = defaultdict(list)
    for symbol, version in symbols("--defined-only", shared).items():
        if symbol in needed:
            by_version[version].append(symbol)
    script = folder / "exports.map"
    script.write_text(
        "".join(
            f"{version} {{ global: {'; '.join(names)}; local: *; }};\n"
            for version, names in by_version.items()
        )
    )
    output_of(
        *("gcc", "-O2", "-fPIC", "-shared", "-s", "-o", folder / name),
        *(HERE / source for source in ["standard_streams.c", *library.sources]),
        "-Wl,--wrap=stdin,--wrap=stdout,--wrap=stderr",
        f"-Wl,-soname={name},--version-script={script},-Bsymbolic,--no-undefined",
        *(f"-Wl,--undefined={symbol}" for names in by_version.values() for symbol in names),
        archive,
        *library.links.split(),
    )
    return folder / name


def add_licences(wheel: Path, slim: list[Path]) -> None:
    packages = set(COMPILED_IN)
    architecture = output_of("gcc", "-print-multiarch")
    for library in (wheel / "trellis.libs").iterdir():
        name = re.sub(r"-[0-9a-f]{8}\.so.*", ".so", library.name)
        if not any(path.name.startswith(name) for path in slim):
            original = re.sub(r"-[0-9a-f]{8}\.so", ".so", library.name)
            package = output_of("dpkg-query", "--search", f"*/{architecture}/{original}").partition(
                ":"
            )[0]
            if not re.match(BUNDLED, package):
                sys.exit(f"{original} of {package} would be in the wheel; check its licence first")
            packages.add(package)
    folder = next(wheel.glob("*.dist-info")) / "licenses/bundled"
    shutil.copytree("/usr/share/common-licenses", folder / "common-licenses")  # which they cite
    for package in packages:
        shutil.copy(f"/usr/share/doc/{package}/copyright", folder / package)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build/wheel", help="the build folder")
    parser.add_argument("--out", type=Path, default=ROOT / "dist", help="the wheel's folder")
    parser.add_argument("--levels", default=LEVELS, help="CPU levels, separated by semicolons")
    parser.add_argument("settings", nargs="*", help="for scikit-build-core, each as KEY=VALUE")
    given = parser.parse_args()
    settings = [
        f"build-dir={given.build.resolve()}",
        f"cmake.define.TRELLIS_EXTRA_CPU_LEVELS={given.levels}",
        *given.settings,
    ]
    with tempfile.TemporaryDirectory() as name:
        plain, libraries, repaired = (Path(name, part) for part in ("plain", "lib", "repaired"))
        options = [f"--config-settings={setting}" for setting in settings]
        run_module("pip", "wheel", "--no-build-isolation", "--no-deps", "-w", plain, *options, ROOT)
        callers = [*unpack(plain).rglob("*.so"), system_library("libhdf5_serial_hl.so")]
        needed = set(symbols("--undefined-only", *callers))
        libraries.mkdir()
        slim = [link_slim(library, needed, libraries) for library in SLIM_LIBRARIES]
        # The program chooses among the CPU levels, so the wheel does not require the highest.
        repair = ["repair", "--disable-isa-ext-check", "-z", "1", "-w", str(repaired)]
        run_module("auditwheel", *repair, *plain.glob("*.whl"), LD_LIBRARY_PATH=str(libraries))
        wheel = unpack(repaired)
        add_licences(wheel, slim)
        given.out.mkdir(parents=True, exist_ok=True)
        run_module("wheel", "pack", "--dest-dir", given.out, wheel)


if __name__ == "__main__":
    main()
