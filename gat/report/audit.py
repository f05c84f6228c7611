"""Whether the published files are those that the rows give, and no others. Nothing here trains."""

from pathlib import Path
from tempfile import TemporaryDirectory

from gat.files import write_text
from gat.report.build import CHECKSUMS, FINDINGS, SOURCES, Report, files_in
from gat.report.searches import TRIALS, search_faults
from gat.runs.publish import metrics_path, metrics_text
from gat.store.rows import read_rows

_MISSING, _NOT_FROM_ROWS = "It is missing.", "It is not what the rows give."


def audit(report: Report) -> dict[str, str]:
    """What is wrong with each file, by its path from the reports' folder."""
    folder, faults = report.folder, {}
    with TemporaryDirectory() as temporary:
        report.write_texts(draft := Path(temporary))
        for path in (path for path in folder.glob("seeds/**/*.csv") if metrics_path(folder, path).exists()):
            write_text(
                draft / metrics_path(folder, path).relative_to(folder),
                metrics_text(folder, path, read_rows(path)),
            )
        rebuilt = {name: _text(draft / name) for name in files_in(draft)}
    pictures = {name: picture for picture in report.pictures for name in picture.files}
    present, recorded, checksums = files_in(folder), report.recorded_checksums(), report.checksums()

    for name in sorted({*present, *rebuilt, *pictures, *recorded, *checksums, CHECKSUMS}):
        if not (folder / name).is_file():
            faults[name] = _MISSING
        elif name in rebuilt and _text(folder / name) != rebuilt[name]:
            faults[name] = _NOT_FROM_ROWS
        elif name in pictures and not pictures[name].is_in(folder / name):
            faults[name] = "It was not drawn from these rows."
        elif recorded and recorded.get(name) != checksums.get(name):
            faults[name] = f"It is not as {CHECKSUMS} recorded it, when the report was built."
        elif not (name in (*rebuilt, *pictures, *recorded, CHECKSUMS) or SOURCES.fullmatch(name)):
            faults[name] = "The report has no such file: delete it."
    if not recorded and checksums:
        faults.setdefault(CHECKSUMS, "It records no file.")
    if (text := report.readme_text()) and FINDINGS.findall(text) != [report.findings()]:
        faults["../README.md"] = "Its findings are not what the rows give."
    for name, searches in report.searches.items():
        if found := search_faults(searches):
            faults[f"comparisons/{name}{TRIALS}"] = " ".join(found[:3])
    return faults


def _text(path: Path) -> str:
    return path.read_text("utf-8", "replace")
