"""Jupyter notebooks: the Markdown, the code, and what it printed."""

import re
from collections.abc import Iterator
from typing import Any

import nbformat

from agent.knowledge.readers.base import Content, decode
from agent.knowledge.readers.directives import plain_markdown
from agent.knowledge.readers.markdown import first_heading
from agent.settings.ingest import IngestSettings
from agent.text.markdown import blocks, fenced, language_of

_EMBEDDED = re.compile(r"data:[\w/+.-]{0,80};base64,[\w+/=]*|[A-Za-z\d+/]{200,}=*")
_UNSHOWN = re.compile(r"^.*\r(?!$)|\x1b\[[\d;]*[A-Za-z]|^\[?<[\w.]+[ :].*>\]?$\n?", re.MULTILINE)
"""A progress bar's earlier states, colours, and the placeholder of a figure or a widget."""
_LONGEST_OUTPUT = 1000


def read(name: str, data: bytes, limits: IngestSettings) -> Content:
    book = nbformat.convert(nbformat.reader.reads(decode(data)), 4)  # type: ignore[no-untyped-call]
    language = book.metadata.get("language_info", {}).get("name") or book.metadata.get("kernelspec", {}).get("language")
    text = "\n\n".join(part for cell in book.cells for part in _cell(cell, language_of(language or "")))
    return Content(text, "markdown", first_heading(text))


def _cell(cell: Any, language: str) -> Iterator[str]:
    source, tags = _EMBEDDED.sub("…", cell.source), {tag.replace("_", "-") for tag in cell.metadata.get("tags", ())}
    if "remove-cell" in tags:
        return
    if cell.cell_type == "markdown":
        yield (text := plain_markdown(source, mdx=False))
        if blocks(f"{text}\n\n# end")[-1].kind == "fence":  # it would run on into the next cells
            yield blocks(text)[-1].markup
    elif cell.cell_type == "code" and source.strip() and "remove-input" not in tags:
        yield fenced(source.strip("\n"), language)
    outputs = () if "remove-output" in tags else cell.get("outputs", ())
    printed = "\n".join(_output(one)[:20_000].rstrip() for one in outputs)
    shown = _EMBEDDED.sub("…", _UNSHOWN.sub("", printed)).strip("\r\n")
    if len(shown) > _LONGEST_OUTPUT:
        shown = shown[:_LONGEST_OUTPUT].rsplit("\n", 1)[0] + "\n…"
    if shown.strip():
        yield f"Output:\n\n{fenced(shown)}"


def _output(output: Any) -> str:
    forms = output.get("data", {})
    words = output.get("text") or forms.get("text/markdown") or forms.get("text/plain", "")
    return f"{output.ename}: {output.evalue}" if output.output_type == "error" else str(words)
