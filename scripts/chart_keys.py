"""Writes the chart's key patterns, models and list of sets, from what the program label-keys prints."""

import json
import re
import sys
import textwrap
from pathlib import Path
from typing import Any

HEADER = "{{/* scripts/render-keys writes this file. */}}\n"


def define(name: str, comment: str, body: str) -> str:
    return f'\n{{{{/* {comment} */}}}}\n{{{{- define "gpu-labeller.{name}" -}}}}\n{body}\n{{{{- end }}}}\n'


def render(chart: Path, known: dict[str, Any]) -> dict[Path, str]:
    """Gives the new text of each file."""
    sets = known["sets"]

    def by_set(field: str) -> str:
        return "\n".join(f"{one['name']}: '{one[field]}'" for one in sets)
    templates = [
        define("setKeys", "A regular expression for the keys that each set may write.", by_set("keys")),
        define("declaredKeys", "The same for the keys that a rule may copy.", by_set("declared")),
        define("models", "The catalogue's models.",
               textwrap.fill(" ".join(known["models"]), 120, break_on_hyphens=False))]
    schema = chart / "values.schema.json"
    names = json.dumps([one["name"] for one in sets])
    return {
        chart / "templates/_keys.tpl": HEADER + "".join(templates),
        schema: re.sub(r'("sets": \{.*?"enum": )\[.*?\]', r"\1" + names, schema.read_text(), count=1, flags=re.S),
    }


if __name__ == "__main__":
    for path, text in render(Path(sys.argv[1]), json.load(sys.stdin)).items():
        path.write_text(text)
