"""The library's own lines, for the pages that quote them.

An excerpt follows a comment such as `<!-- code: diffusion/schedules/base.py Level.noised -->`.
"""

import ast
import re
from pathlib import Path
from textwrap import dedent
from typing import Any

ROOT = Path(__file__).parent.parent


def excerpt(path: str, name: str) -> str:
    source = (ROOT / path).read_text("utf-8")
    node: Any = ast.parse(source)
    for part in name.split("."):
        node = next(child for child in node.body if getattr(child, "name", None) == part)
    return dedent("\n".join(source.splitlines()[node.lineno - 1 : node.end_lineno]))


def with_excerpts(text: str) -> str:
    def rewritten(match: re.Match[str]) -> str:
        path, name = match[1], match[2]
        return f"<!-- code: {path} {name} -->\n```py\n# {path}\n{excerpt(path, name)}\n```\n"

    return re.sub(
        r"<!-- code: (\S+) (\S+) -->\n(?:```py\n.*?\n```\n)?", rewritten, text, flags=re.S
    )
