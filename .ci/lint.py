"""Runs every linter on the whole tree, after `./dev test` has configured build/.

clang-tidy spends its time on library headers, so it reads each folder as one file.
"""

import json
import os
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"


def tracked(*patterns: str) -> list[str]:
    return subprocess.check_output(["git", "ls-files", *patterns], cwd=ROOT, text=True).split()


def compiler_flags() -> list[str]:
    """Every include folder, definition and CPU option of the ordinary build."""
    flags: dict[str, str] = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        if "TRELLIS_128_BIT_VECTORS" not in entry["command"]:
            for word in shlex.split(entry["command"].replace("-isystem ", "-isystem")):
                if word.startswith(("-I", "-isystem", "-D", "-m", "-std=")):
                    flags.setdefault(word.split("=")[0], word)
    return list(flags.values())


def joined_sources(folders: list[str]) -> list[Path]:
    groups = defaultdict(list)
    for source in map(Path, tracked(*(f"{folder}/*.cpp" for folder in folders))):
        # Each fuzzer and template is a whole program, with the same names as the next.
        stands_alone = "fuzz" in source.parts or "templates" in source.parts
        groups[source if stands_alone else source.parent].append(source)
    joined = []
    for group, sources in sorted(groups.items(), key=lambda item: -len(item[1])):
        path = BUILD / "lint" / f"{'_'.join(group.parts)}.cpp"
        path.parent.mkdir(exist_ok=True)
        path.write_text(
            "".join(
                f"#undef TRELLIS_ENTRY\n#define TRELLIS_ENTRY entry_{index}\n"
                f'#include "{ROOT / source}"  // NOLINT(bugprone-suspicious-include)\n'
                for index, source in enumerate(sources)
            )
        )
        joined.append(path)
    return joined


def passes(command: list[str]) -> bool:
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(f"{command[0]} failed:\n{done.stdout}{done.stderr}", flush=True)
    return done.returncode == 0


def main(folders: list[str]) -> int:
    flags = compiler_flags()
    commands = [
        ["clang-format-16", "--dry-run", "--Werror", *tracked("*.cpp", "*.hpp")],
        ["ruff", "format", "--check", *tracked("*.py")],
        ["ruff", "check", *tracked("*.py")],
        ["mypy", *(path for path in tracked("*.py") if not path.startswith("tests/"))],
    ] + [
        ["clang-tidy-16", "--quiet", f"--config-file={ROOT}/.clang-tidy", str(path), "--", *flags]
        for path in joined_sources(folders or ["*"])
    ]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(passes, commands))
    print(f"Linters: {sum(results)} of {len(results)} checks are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
