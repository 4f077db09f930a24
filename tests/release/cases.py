"""Reads `cases.txt`, whose first lines give its syntax."""

import itertools
import re
from dataclasses import dataclass
from pathlib import Path

CHOICE = re.compile(r"\{([^{}]*\|[^{}]*)\}")


@dataclass(frozen=True)
class Step:
    line: str
    # Whether the line is for `sh`. Otherwise it is the program's arguments.
    is_shell: bool


@dataclass(frozen=True)
class Case:
    name: str
    is_long: bool
    steps: list[Step]
    # What the old build must print.
    says: list[str]

    def has_json(self) -> bool:
        return not all(step.is_shell for step in self.steps)

    def needs_samples(self) -> bool:
        return any("samples/" in step.line for step in self.steps)


def expand(paragraph: str) -> list[Case]:
    """A case for each combination of a paragraph's choices."""
    label, body = paragraph.split(":", 1)
    name = label.removesuffix(" (long)")
    # The odd parts are choices, and the even ones the text between them.
    parts = [part.split("|") if index % 2 else [part] for index, part in enumerate(CHOICE.split(body))]
    variants = ["".join(picked) for picked in itertools.product(*parts)]
    expanded = []
    for number, variant in enumerate(variants, 1):
        lines = [line.strip() for line in variant.strip().splitlines()]
        steps = [Step(line.removeprefix("$ "), line.startswith("$ ")) for line in lines if not line.startswith("> ")]
        says = [line.removeprefix("> ") for line in lines if line.startswith("> ")]
        expanded.append(Case(f"{name}.{number}" if len(variants) > 1 else name, name != label, steps, says))
    return expanded


def read(path: Path) -> list[Case]:
    lines = [line for line in path.read_text().splitlines() if line.strip() and not line.startswith("#")]
    text = re.sub(r"\\\n\s*", "", "\n".join(lines))
    abbreviations: dict[str, str] = {}
    found: list[Case] = []
    for paragraph in re.split(r"\n(?=\S)", text):
        paragraph = re.sub(r"@([A-Z_]+)", lambda use: abbreviations[use[1]], paragraph)
        if definition := re.fullmatch(r"([A-Z_]+) = (.*)", paragraph):
            abbreviations[definition[1]] = definition[2]
        else:
            found += expand(paragraph)
    names = [case.name for case in found]
    if repeated := {name for name in names if names.count(name) > 1}:
        raise ValueError(f"{path}: several cases are named {', '.join(sorted(repeated))}")
    return found
