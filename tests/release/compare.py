#!/usr/bin/env python3
"""Runs two builds of alltoallsim on the same cases, and prints how their answers differ.

It compares exit statuses, standard output as text and under --json, standard error, and every file that is written.
It exits 1 if anything differs. `cases.txt` has the cases, and `build` makes the binary of an earlier commit.
"""

import argparse
import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import cases
import differences
import inputs
from cases import Case

ROOT = Path(__file__).resolve().parents[2]
# The project's folders that a case may read, by their names in its scratch folder.
BUNDLED = {
    "testbed": ROOT / "examples/testbed",
    "profiles": ROOT / "examples/profiles",
    "scaling": ROOT / "examples/scaling",
    "stored": ROOT / "tests/stored",
}
PROGRESS_LINE = re.compile(rb"^[^\n]*: (\d+ of \d+ steps, about [^\n]* left|\d+% done, [^\n]*|\d+ \w+ so far)\n", re.MULTILINE)
HUNG_AFTER_S = 1800


@dataclass(frozen=True)
class Build:
    """A binary named `alltoallsim`, and the folders that its cases read."""

    program: Path
    links: dict[str, Path]

    def record(self, case: Case, outputs: Path) -> None:
        """Runs a case, and leaves all that it printed and wrote in `outputs`."""
        self.record_steps(case, [], outputs / "text")
        if case.has_json():
            self.record_steps(case, ["--json"], outputs / "json")

    def record_steps(self, case: Case, flags: list[str], outputs: Path) -> None:
        folder = (outputs / "files").resolve()
        folder.mkdir(parents=True)
        for name, target in self.links.items():
            (folder / name).symlink_to(target)
        environment = {
            "PATH": f"{self.program.parent}:/usr/bin:/bin",
            "HOME": str(folder),
            # The estimate of how long a replay will take depends on the number of threads.
            "RAYON_NUM_THREADS": "2",
        }
        for number, step in enumerate(case.steps, 1):
            command = ["sh", "-c", step.line] if step.is_shell else [str(self.program), *flags, *shlex.split(step.line)]
            try:
                done = subprocess.run(
                    command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=HUNG_AFTER_S
                )
            except subprocess.TimeoutExpired:
                done = subprocess.CompletedProcess(command, -1, b"", b"It hung.\n")
            (outputs / f"{number}.status").write_text(f"{done.returncode}\n")
            (outputs / f"{number}.stdout").write_bytes(done.stdout.replace(bytes(folder), b"."))
            (outputs / f"{number}.stderr").write_bytes(PROGRESS_LINE.sub(b"", done.stderr).replace(bytes(folder), b"."))
        for name in self.links:
            (folder / name).unlink()
        # A sweep's journal has a random name, and keys that depend on the binary.
        for journal in list(folder.rglob("results-*.jsonl")):
            journal.unlink()


@dataclass(frozen=True)
class Comparison:
    old: Build
    new: Build
    scratch: Path
    # Where the old build's outputs are kept, in a folder for each case.
    cache: Path
    # Where the new build's outputs go if they differ.
    differing: Path | None

    def old_outputs(self, case: Case) -> Path:
        kept = self.cache / f"{case.name}-{digest(repr(case.steps).encode())}"
        if not kept.exists():
            draft = Path(tempfile.mkdtemp(dir=self.cache))
            self.old.record(case, draft)
            try:
                draft.rename(kept)
            except OSError:
                # Another comparison with the same cache has just recorded it.
                shutil.rmtree(draft)
        return kept

    def check(self, case: Case) -> list[str]:
        """The lines that say how a case differs, or none."""
        old, new = self.old_outputs(case), self.scratch / "outputs" / case.name
        self.new.record(case, new)
        found = unmet_expectations(case, old) + differences.of_folders(old, new)
        if found and self.differing:
            shutil.copytree(new, self.differing / case.name, symlinks=True)
            found.append(f"see: diff -r {old} {self.differing / case.name}")
        shutil.rmtree(new)
        return found


def unmet_expectations(case: Case, outputs: Path) -> list[str]:
    """Checks that the old build does what the case is there to show. Two equal usage errors would prove nothing."""
    statuses = [int(path.read_text()) for path in outputs.glob("*/*.status")]
    if not case.says:
        return ["the case is broken: the old build fails, and no `>` line expects that"] if any(statuses) else []
    printed = [*outputs.glob("text/*.std*"), *outputs.glob("text/files/*.html")]
    words = " ".join(word for path in printed for word in path.read_text(errors="replace").split())
    return [f"the case is broken: the old build does not say `{text}`" for text in case.says if text not in words]


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def fingerprint(old_program: Path) -> str:
    """Changes with anything, other than a case's steps and the samples, that the old build's outputs depend on."""
    bundled = sorted(path for folder in BUNDLED.values() for path in folder.rglob("*") if path.is_file())
    return digest(b"".join(path.read_bytes() for path in [old_program, Path(__file__), Path(inputs.__file__), *bundled]))


def install(binary: Path, folder: Path) -> Path:
    """Copies a binary, so that it has the usual name and may be rebuilt meanwhile."""
    folder.mkdir()
    return Path(shutil.copy(binary, folder / "alltoallsim"))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", type=Path, metavar="OLD_BINARY")
    parser.add_argument("new", type=Path, metavar="NEW_BINARY")
    parser.add_argument("--only", default="", metavar="PATTERN", help="only the cases whose names match this regular expression")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the old binary's outputs here, and new ones that differ")
    parser.add_argument("--samples", type=Path, metavar="DIR", help="add the cases on the public captures in this folder")
    parser.add_argument("--long", action="store_true", help="add the long cases")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), metavar="N", help="how many cases run at once")
    arguments = parser.parse_args()
    for path in [arguments.old, arguments.new, arguments.samples]:
        if path and not path.exists():
            parser.error(f"there is no {path}")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    chosen = [
        case
        for case in cases.read(Path(__file__).with_name("cases.txt"))
        if re.search(arguments.only, case.name)
        and (arguments.long or not case.is_long)
        and (arguments.samples or not case.needs_samples())
    ]
    if not chosen:
        print("No case matches. Some need --long or --samples.", file=sys.stderr)
        return 2
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        old, new = install(arguments.old, scratch / "old"), install(arguments.new, scratch / "new")
        inputs.write(scratch / "in", old)
        links = BUNDLED | {"in": scratch / "in"} | ({"samples": arguments.samples.resolve()} if arguments.samples else {})
        cache = (arguments.keep or scratch) / f"old-{fingerprint(old)}"
        cache.mkdir(parents=True, exist_ok=True)
        differing = arguments.keep / f"new-{digest(bytes(arguments.new.resolve()))}" if arguments.keep else None
        if differing:
            shutil.rmtree(differing, ignore_errors=True)
        comparison = Comparison(Build(old, links), Build(new, links), scratch, cache, differing)
        failed = 0
        with ThreadPoolExecutor(arguments.jobs) as pool:
            for case, found in zip(chosen, pool.map(comparison.check, chosen), strict=True):
                if found:
                    failed += 1
                    print(f"{case.name}: {' ; '.join(step.line for step in case.steps)}", *found, sep="\n    ", flush=True)
    print(f"{failed} of {len(chosen)} cases differ.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
