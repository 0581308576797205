"""AsciiDoc's ordinary markup, a line at a time. Python has no sound parser for it under a permissive licence."""

import re
from collections import Counter
from collections.abc import Iterator
from html import escape
from itertools import takewhile
from textwrap import dedent, indent

from agent.knowledge.readers.base import Content, Unreadable, decode
from agent.knowledge.readers.html import fragment_to_markdown
from agent.knowledge.readers.markdown import first_heading
from agent.knowledge.readers.pictures import picture_words
from agent.settings.ingest import IngestSettings
from agent.text.markdown import fenced, link, quoted

_DIRECTIVE = re.compile(r"(ifdef|ifndef|ifeval|endif|include|toc)::([^\[]*)\[(.*)\]")
_DELIMITER = re.compile(r"([-.=*_+/])\1{3,}|--|[|,:]={3,}|(```)(\w*)")
_ITEM = re.compile(r"\s*+(?:(\*{1,5}|-|\.{1,5}|\d+\.|<[\d.]+>) +|(\S.{0,200}?)(?<!:)(:{2,4}|;;)(?: +|$))(.*)")
_CELL = re.compile(r"(?:(?<!\S)(?:(\d{0,2})(?:\.(\d{1,2}))?\+)?[<^>]?(?:\.[<^>])?[adehlms]?)?(?<!\\)\|")
_INLINE = re.compile(
    r"`\+{1,3}([^`]+?)\+{1,3}`|(`[^`]+`)|<<(?:[^<>,]++, *)?([\w`\"][^<>]*+)>>|\[\[[\w:.-]+\]\]| \+$"
    r"|\[\.?([\w.-]+)\]#{1,2}([^#]+)#{1,2}|\[\.[\w.-]+\](?=[`*_])|\({3}[^()]+\){3}"
    r"|\b(https?|mailto|link|xref|image|footnote|kbd|btn|menu|pass)::?([^\s\[]{0,500}+)\[((?:[^\[\]]|\[[^\[\]]*\])*+)\]"
)
_LITERAL = re.compile(r"\[(?:source|listing|literal|comment)")


class _Attributes(dict[str, str]):
    _room = 5_000_000  # or attributes that name each other could double without end

    def expanded(self, text: str) -> str:
        parts = re.split(r"(?<![\\+])\{([\w-]+)\}", text)
        parts[1::2] = [self.get(name.lower(), f"{{{name}}}") for name in parts[1::2]]
        self._room -= sum(map(len, parts[1::2]))
        if self._room < 0:
            raise Unreadable("its attributes expand to far more than its own size. Simplify them, or exclude it.")
        return "".join(parts)


def read(name: str, data: bytes, limits: IngestSettings) -> Content:
    known = _Attributes(nbsp=" ", sp=" ", empty="", zwsp="", plus="+", cpp="C++")
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(_markdown(_chosen(decode(data), known), known))).strip()
    return Content(text, "converted", first_heading(text))


def _chosen(text: str, known: _Attributes) -> Iterator[str]:
    """Without what a condition leaves out, given the page's own attributes. `include` reads no file."""
    shown, text = [True], re.sub(r"(?m)^:[\w-]+:(?:.* \\\n)+ *", lambda entry: re.sub(r"\\\n *", "", entry[0]), text)
    for line in map(str.rstrip, text.split("\n")):
        if not (found := _DIRECTIVE.fullmatch(line)):
            yield from [line] * shown[-1]
        elif found[1] == "endif":
            shown = shown[:-1] or [True]
        elif found[1].startswith("if"):
            is_set = any(all(name in known for name in names.split("+")) for names in found[2].split(","))
            shown.append(shown[-1] and is_set != (found[1] == "ifndef"))
            yield from [found[3]] * shown.pop() if found[2] and found[3] else ()


def _markdown(lines: Iterator[str], known: _Attributes) -> Iterator[str]:
    """`above` is the last line of an open paragraph, and `lists` counts the items under each open list's mark."""
    lists, style, above, is_joined = dict[str, int](), "", "", False
    for line in (line for line in lines if not line.startswith("//") or _DELIMITER.fullmatch(line)):
        fence, heading = _DELIMITER.fullmatch(line), re.fullmatch(r"([=#]{1,6}) +(.+)", line)
        if entry := re.fullmatch(r":([\w!-]+):(?: +(.*))?", line):
            known[entry[1].lower()] = known.expanded(entry[2] or "")
            known.pop(entry[1].lower().strip("!") if "!" in entry[1] else "", None)
        elif re.fullmatch(r"\[\[[^\[\]]+\]\]|\[(?:[^\[\]\"]|\"[^\"]*\")*+\]|\+|<<<|'''|", line):
            style, above, is_joined = style + line, "", is_joined or line == "+"
        elif above in ("=", "= author") and not heading:  # the two lines below the title
            above = "= author" if above == "=" else ""
        elif (lists or not above) and not heading and (item := _ITEM.fullmatch(line)):
            mark = re.sub(r"\d+", ".", item[1] or item[3])
            number = int(start[1]) if (start := re.search(r"\bstart=\"?(\d{1,8})", style)) else lists.get(mark, 0) + 1
            lists = {one: lists[one] for one in takewhile(mark.__ne__, lists)} | {mark: number}
            lead = f"{lists[mark]}." if mark[0] in ".<" else f"- **{item[2]}**:" if item[2] else "-"
            yield "\n" * (not above) + "    " * (len(lists) - 1) + _inline(f"{lead} {item[4]}".strip(), known)
            style, above, is_joined = "", line, not item[4]
        elif above and (not (fence or heading) or (not lists and line[0] in "=-" and abs(len(line) - len(above)) < 2)):
            yield "    " * len(lists) + _inline(line.strip(), known)  # a paragraph's next line, or a title's underline
            above, is_joined = "" if fence else line, False
        else:
            lists, above = lists if is_joined else {}, ""
            if not fence and re.match(r"\.[^\s.]", line):  # the next block's title
                yield indent(f"\n**{_inline(line[1:], known)}**", "    " * len(lists))
                continue
            if heading:
                anchor = re.search(r"""(?:\[\[|\[\w*#|\[id=["']?)([\w:{}-]+)""", style)
                own = anchor[1] if anchor else "_".join(["", *re.findall(r"\w+", heading[2].lower())])
                text = _inline(f"{'#' * len(heading[1])} {heading[2]} {{#{own}}}", known)
                above = "=" * (heading[1] == "=")
            elif fence or _LITERAL.search(style) or (line[0].isspace() and (not is_joined or "+" in style)):
                body = [line] * (not fence) + list(takewhile((fence[2] or line if fence else "").__ne__, lines))
                text = _block(line if fence else "....", style, body, known)
            else:
                text, above = _label(style) + _inline(line.strip(), known), line
            yield indent(f"\n{text}", "    " * len(lists))
            style, is_joined = "", False


def _label(style: str) -> str:
    return "".join(f"{name}: " for name in re.findall(r"\[(NOTE|TIP|IMPORTANT|WARNING|CAUTION)\b", style))


def _block(mark: str, style: str, lines: list[str], known: _Attributes) -> str:
    text = "\n".join(lines)
    if mark[0] in "/+" or "[comment" in style:
        return fragment_to_markdown(text) if mark[0] == "+" else ""
    if mark[0] == "|" and "csv" not in style:
        return _table(re.sub(r"(?m)^//.*", "", text).strip(), style, known)
    if (mark[0] in "-.`|,:" and mark != "--") or "[source" in style:
        language = "".join(re.findall(r"\[(?:source[^,\]]*)?, *(\w+)", style)[:1]) or mark[3:] * (mark[0] == "`")
        text = re.sub(r"(?m)(?<![#/ ]) +<[\d.]+>$", "", known.expanded(text) if "attributes" in style else text)
        return fenced(dedent(text), language)  # without callouts that would break a command
    text = "\n".join(_markdown(iter(lines), known)).strip()
    return quoted(_label(style) + "\n\n" * (not text[:1].isalpha()) + text) if _label(style) else text


def _table(text: str, style: str, known: _Attributes) -> str:
    cols = re.sub(r"^\d+$", r"\g<0>*", "".join(re.findall(r"""cols=["']?((?<=["'])[^"']+|[^,\]]+)""", style)))
    counts = re.findall(r"(?:^|[,;]) *(?:(\d{1,3})\*)?", cols) if cols else []
    width = sum(int(n or 1) for n in counts or [one[1] for one in _CELL.finditer(text.partition("\n")[0])])
    html, row, taken, parts = "<table><tr>", 0, Counter[int](), _CELL.split(text)
    has_labels = "noheader" in style or ("header" not in style and re.match(r"[^,;]*h", cols))
    for across, down, cell in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        html, row = (f"{html}<tr>", row + 1) if taken[row] >= width else (html, row)
        tag = "th" if has_labels and not taken[row] else "td"
        taken.update(dict.fromkeys(range(row, row + int(down or 1)), int(across or 1)))
        lines = cell.strip().split("\n")
        words = " ".join(_markdown(iter(lines), known)) if lines[1:] else _inline(cell, known)
        html += f'<{tag} colspan="{across or 1}" rowspan="{down or 1}">{escape(words)}</{tag}>'
    return fragment_to_markdown(html, holds_markdown=True)


def _inline(text: str, known: _Attributes) -> str:
    """Code and emphasis are close enough to Markdown's as they are."""

    def written(found: re.Match[str]) -> str:
        literal, code, reference, role, styled, macro, target, label = found.groups("")
        styled = f"~~{styled}~~" if "line-through" in role else styled
        label = re.sub(r"\^$|(?:^|, *)(?:\w+=|\d+(?:,|$)).*" if macro != "footnote" else "^$", "", label)
        if macro in ("http", "https", "mailto", "link") and "{" not in target:
            return link(label or target.lstrip("/"), target if macro == "link" else f"{macro}:{target}")
        forms = {"footnote": f" ({label})" * bool(label), "image": picture_words(label), "menu": f"{target} > {label}"}
        return f"`{literal}`" if literal else code or reference or styled or forms.get(macro, label or target)

    return _INLINE.sub(written, known.expanded(text))
