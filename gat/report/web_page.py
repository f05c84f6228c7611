"""The report as one HTML file without scripts or network. It is rendered from the pages' own Markdown."""

import base64
import html
import posixpath
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from gat.report import run_lists
from gat.report.page import Page
from gat.report.sample import Sample
from gat.report.table import Table, as_markdown
from gat.report.wording import anchor, paragraphs

_STYLE = Path(__file__).with_name("web_page.css")
_FRAME = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
{style}</style>
<main>
{body}</main>
{runs}</html>
"""


class WebPage:
    def __init__(self, folder: Path, run_list: Callable[[Sample], str]) -> None:
        from markdown_it import MarkdownIt

        self.folder, self.run_list = folder, run_list
        self.markdown = MarkdownIt("commonmark", {"html": False}).enable("table")  # so users' text stays text
        self.behind: dict[str, Sequence[Sample]] = {}  # the samples behind each address that a number has
        self.sections: set[str] = set()  # the Markdown files that this page includes

    def render(self, title: str, parts: Sequence[str | Table | Page], files: Sequence[str]) -> str:
        """`files` are further Markdown files, which follow the parts."""
        self.sections = {*(f"{part.stem}.md" for part in parts if isinstance(part, Page)), *files}
        body = list(map(self._part, parts))
        body += [self._section(name, (self.folder / name).read_text("utf-8", "replace")) for name in files]
        style = _STYLE.read_text("utf-8")
        return _FRAME.format(title=html.escape(title), style=style, body="".join(body), runs=self._runs())

    def _part(self, part: str | Table | Page) -> str:
        if not isinstance(part, Page):
            return self._html(as_markdown([part], self._trace))
        name = Path(part.stem).name
        formats = f"As a file: [LaTeX]({name}.tex), [CSV]({name}.csv)."
        text = paragraphs(part.table.markdown(1, self._trace), formats, as_markdown(part.more, self._trace))
        return self._section(f"{part.stem}.md", text)

    def _section(self, file: str, text: str) -> str:
        return f'<section id="{html.escape(file)}">\n{self._html(text, file)}</section>\n'

    def _trace(self, samples: Sequence[Sample]) -> str:
        address = "-".join(["runs", *map(run_lists.name_of, samples)])
        self.behind.setdefault(address, samples)
        return f"#{address}"

    def _runs(self) -> str:
        """Each shows only while the address names it. That of several samples leads on to the others'."""
        asides = []
        for sample in [each for samples in self.behind.values() for each in samples if each.records]:
            self._trace([sample])
        for address, samples in self.behind.items():
            text = self.run_list(samples[0]) if len(samples) == 1 else self._choice_of(samples)
            asides.append(
                f'<aside id="{address}">\n<a href="#closed">Close</a>\n{self._html(text, "runs")}</aside>\n'
            )
        return "".join(asides)

    def _choice_of(self, samples: Sequence[Sample]) -> str:
        trained = [each for each in samples if each.records]
        rows = [
            {"Runs of": each.long_title, "Test": each.unit.spread(each.scores) or "failed", "n": each.count}
            for each in trained
        ]
        table = Table(
            "The runs behind this number",
            rows,
            sources=[{"Test": [each]} for each in trained],
        )
        return table.markdown(2, self._trace)

    def _html(self, text: str, file: str = "") -> str:
        """`file` is where Markdown from another page belongs. Its headings go one level down."""
        tokens = self.markdown.parse(text)
        for token, following in zip(tokens, [*tokens[1:], None], strict=True):
            if token.type.startswith("heading") and file:
                token.tag = f"h{int(token.tag[1]) + 1}"
            elif token.type == "heading_open" and following:
                token.attrs["id"] = anchor(following.content)
            for child in token.children or ():
                self._point(child, posixpath.dirname(file))
        rendered = self.markdown.renderer.render(tokens, self.markdown.options, {})
        return rendered.replace("<table>", '<div class="wide"><table>').replace("</table>", "</table></div>")

    def _point(self, token: Any, folder: str) -> None:
        """A picture goes into the page, and a link to a page that is included stays within it."""
        attribute = {"image": "src", "link_open": "href"}.get(token.type)
        if not attribute or (target := unquote(token.attrs[attribute])).startswith(("#", "http")):
            return
        target = posixpath.normpath(posixpath.join(folder, target))
        if attribute == "href":
            token.attrs["href"] = f"#{target}" if target in self.sections else target
        elif target.endswith(".png") and (picture := self.folder / target).is_file():
            token.attrs["src"] = f"data:image/png;base64,{base64.b64encode(picture.read_bytes()).decode()}"
