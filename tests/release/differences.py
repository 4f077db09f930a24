"""Says briefly how two folders of outputs differ."""

import base64
import difflib
import json
import math
import os
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

MOST_PER_FILE = 4
MOST_PER_CASE = 16
EXCERPT_LENGTH = 160
# A PNG's signature, width and height. Its pixels depend on the rasteriser, and the SVG beside it has the same drawing.
PNG_HEADER_BYTES = 24
# The one rounding that is expected. 0.1.0 finds calibration's standard errors by Gram-Schmidt, and later versions by
# Householder reflections, so their last digit or two differ.
STANDARD_ERROR = re.compile(rb'(?<="uncertainty": )[0-9][0-9.e+-]*')
STANDARD_ERROR_TOLERANCE = 1e-12


def of_folders(old: Path, new: Path) -> list[str]:
    old_files, new_files = ({path.relative_to(top) for path in top.rglob("*") if path.is_file()} for top in (old, new))
    found = [f"{name}: only the old build writes it" for name in sorted(old_files - new_files)]
    found += [f"{name}: only the new build writes it" for name in sorted(new_files - old_files)]
    for name in sorted(old_files & new_files):
        in_file = of_files(name.suffix, (old / name).read_bytes(), (new / name).read_bytes())
        found += [f"{name}: {line}" for line in first(in_file, MOST_PER_FILE)]
    return first(found, MOST_PER_CASE)


def first(lines: list[str], most: int) -> list[str]:
    return lines if len(lines) <= most else [*lines[:most], f"and {len(lines) - most} more"]


def is_same_but_for_rounding(old: bytes, new: bytes) -> bool:
    if STANDARD_ERROR.split(old) != STANDARD_ERROR.split(new):
        return False
    pairs = zip(STANDARD_ERROR.findall(old), STANDARD_ERROR.findall(new), strict=True)
    return all(math.isclose(float(a), float(b), rel_tol=STANDARD_ERROR_TOLERANCE) for a, b in pairs)


def of_files(suffix: str, old: bytes, new: bytes) -> list[str]:
    if old == new or is_same_but_for_rounding(old, new):
        return []
    if suffix == ".png":
        return [] if old[:PNG_HEADER_BYTES] == new[:PNG_HEADER_BYTES] else ["the pictures differ in size"]
    other_bytes = [f"the bytes differ ({len(old)} -> {len(new)} bytes)"]
    try:
        old_text, new_text = old.decode(), new.decode()
    except UnicodeDecodeError:
        return other_bytes
    try:
        return list(of_json("", json.loads(old_text), json.loads(new_text))) or other_bytes
    except json.JSONDecodeError:
        split = markup_lines if suffix in (".html", ".svg") else str.splitlines
        return list(of_lines(split(old_text), split(new_text))) or other_bytes


def of_json(path: str, old: object, new: object) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        yield from (f"{path}/{key}: only in the old" for key in old if key not in new)
        yield from (f"{path}/{key}: only in the new" for key in new if key not in old)
        shared = [key for key in old if key in new]
        if shared != [key for key in new if key in old]:
            yield f"{path}/: the keys are in another order"
        for key in shared:
            yield from of_json(f"{path}/{key}", old[key], new[key])
    elif isinstance(old, list) and isinstance(new, list):
        if len(old) != len(new):
            yield f"{path}: {len(old)} items -> {len(new)}"
        for index, (old_item, new_item) in enumerate(zip(old, new, strict=False)):
            yield from of_json(f"{path}/{index}", old_item, new_item)
    elif isinstance(old, int | float) and isinstance(new, int | float) and old != new:
        yield f"{path}: {old} -> {new} (relative difference {abs(new - old) / max(abs(old), abs(new)):.1e})"
    elif repr(old) != repr(new):
        yield f"{path}: {contrast(json.dumps(old), json.dumps(new))}"


def of_lines(old: list[str], new: list[str]) -> Iterator[str]:
    if len(old) == len(new):
        for number, (old_line, new_line) in enumerate(zip(old, new, strict=True), 1):
            if old_line != new_line:
                yield f"line {number}: {contrast(old_line, new_line)}"
        return
    for kind, old_start, old_end, new_start, new_end in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if kind != "equal":
            yield f"line {old_start + 1}: {contrast(' '.join(old[old_start:old_end]), ' '.join(new[new_start:new_end]))}"


def markup_lines(markup: str) -> list[str]:
    """A line for each tag, with a page's compressed data unpacked."""

    def unpacked(packed: re.Match[str]) -> str:
        try:
            return zlib.decompress(base64.b64decode(packed[0]), wbits=-zlib.MAX_WBITS).decode(errors="backslashreplace")
        except (ValueError, zlib.error):
            return packed[0]

    return re.sub(r"[A-Za-z0-9+/]{64,}=*", unpacked, markup).replace("><", ">\n<").splitlines()


def contrast(old: str, new: str) -> str:
    """Both texts, from a little before they part."""
    start = max(0, len(os.path.commonprefix([old, new])) - EXCERPT_LENGTH // 4)
    return f"`{old[start : start + EXCERPT_LENGTH]}` -> `{new[start : start + EXCERPT_LENGTH]}`"
