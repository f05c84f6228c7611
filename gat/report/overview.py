"""The report's first page: the findings and the main tables, and then the way to all other pages."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from gat.config.params import Params
from gat.references.reference import Paper
from gat.report import leaderboard
from gat.report.comparisons import Tuned, method_of
from gat.report.page import Page
from gat.report.paper import claims
from gat.report.sample import Sample
from gat.report.table import Links, Table, as_markdown, code_block, escape_markdown
from gat.report.wording import listed, paragraphs, ran_on

Part = str | Table | Page
ATTENTION = "attention/README.md"


@dataclass(frozen=True)
class Overview:
    params: Params
    paper: Paper
    findings: str  # empty without a paper
    pages: Mapping[str, Page]
    comparisons: Mapping[str, Sequence[Tuned]]  # those that have rows
    samples: Sequence[Sample]  # of the experiments and studies
    has_attention: bool

    @property
    def tuned(self) -> list[Sample]:
        return [each.sample for models in self.comparisons.values() for each in models]

    @property
    def title(self) -> str:
        if self.paper.title:
            return f'Do the numbers and claims of "{self.paper.title}" hold?'
        models = listed([*dict.fromkeys(each.title for each in self.tuned)])
        graphs = listed([*dict.fromkeys(each.data_title for each in self.tuned)])
        return f"{models} on {graphs}" if models else "Results"

    @cached_property
    def parts(self) -> list[Part]:
        parts: list[Part] = [f"# {escape_markdown(self.title)}"]
        if faults := listed([f"{place} ({why.rstrip('.')})" for place, why in self.params.faults.items()]):
            parts.append(escape_markdown(f"This page does without these entries of params.yaml: {faults}."))
        pages = {stem: page for stem, page in self.pages.items() if page.table.rows}
        if self.findings:
            links = (
                f"The evidence on [the paper]({self.paper.url}), test by test, is in [claims.md](claims.md)."
            )
            links += f" There are also [pictures of attention]({ATTENTION})." * self.has_attention
            parts += [self.findings, links, _FIGURE, self.paper.terms]
        else:  # a project's comparisons come first, each with what a paper needs
            for name, tuned in self.comparisons.items():
                parts += [page := pages.pop(f"comparisons/{name}"), "### The table in LaTeX"]
                parts += [code_block(page.table.latex(), "latex"), "### Method", method_of(tuned)]
        main = [*(each.name for each in self.paper.tables if not each.recipe), leaderboard.STEM, "own"]
        parts += [pages.pop(stem) for stem in main if stem in pages]
        questions = {each.name: f"{each.title}: do our scores match?" for each in self.paper.tables}
        studies = [
            {"Question": questions.get(stem, p.table.title), "Answer": p.answer, "Page": Links.to_page(stem)}
            for stem, p in pages.items()
            if p.answer
        ]
        others = [
            f"- [{escape_markdown(p.table.title)}]({p.stem}.md)" for p in pages.values() if not p.answer
        ]
        parts += [Table("The studies", studies, notes=[_STUDIES])] if studies else []
        parts += ["## More pages", "\n".join(others)] if others else []
        runs = {
            (r.identity.key, r.result.seed): r for each in [*self.samples, *self.tuned] for r in each.records
        }
        return [*parts, *self._not_run(), _ABOUT, *map(escape_markdown, ran_on(runs.values()))]

    @property
    def linked_pages(self) -> list[Page]:
        """The pages that are not among `parts`."""
        shown = {part.stem for part in self.parts if isinstance(part, Page)}
        return [page for stem, page in self.pages.items() if stem not in shown and page.table.rows]

    def markdown(self) -> str:
        """Of another page, it has only the first table."""
        texts = []
        for part in self.parts:
            if isinstance(part, Page):
                table = replace(part.table, origin=()) if self.findings else part.table  # stated once, below
                texts += [table.markdown(2), _FORMATS.format(part.stem)]
            else:
                texts.append(as_markdown([part]))
        return paragraphs(*texts)

    def _not_run(self) -> list[str]:
        missing = [
            f"The table of {theirs.title} needs runs with `recipe: {theirs.recipe}`."
            for theirs in self.paper.tables
            if theirs.name not in self.pages
        ]
        unrun = (escape_markdown(name) for name in self.params.comparisons if name not in self.comparisons)
        missing += [f"The comparison “{name}” has no rows." for name in unrun]
        return ["## Not run", *missing] if missing else []


_FIGURE = f"""![The differences behind the findings, with their intervals]({claims.FIGURE}.png)

Each line is a 95% interval over n seeds or splits. On PPI, a point is 0.01 in micro-F1."""

_STUDIES = (
    "An answer names the largest gaps in each direction, in points or in micro-F1, and counts the rest. "
    "Each page has the intervals and the caveats."
)

_FORMATS = "[Its page]({0}.md), [LaTeX]({0}.tex), [CSV]({0}.csv)."

_ABOUT = """## How to check this

gat-bench built this report from the rows in `seeds/` and `comparisons/`. Each row is one run, with its
settings, commit, data fingerprint, library versions and hardware. To get the tool, run `pip install .` in
a clone of gat-bench. `gat-bench verify` then builds every page again, and trains some rows again. In
[index.html](index.html), each number in a table leads to its runs, their settings and their command."""
