"""A result written into its folder, with its report and tables."""

import json
import shutil
from pathlib import Path

from pinnpoint.files import packed
from pinnpoint.results.exports import as_csv, tables
from pinnpoint.results.plain import PlainResult
from pinnpoint.results.report import page
from pinnpoint.results.saved.folder import SUMMARY, archive_name, claim, replace_files
from pinnpoint.results.saved.schema import versions
from pinnpoint.results.saved.writing import archive, format_of

MOST_ROWS = 20_000  # for each series in observations.csv


def save(result: PlainResult, folder: Path) -> None:
    unfinished = claim(folder)
    summary = result.to_dict()
    summary["versions"] = summary.get("versions", versions()) | {"format": format_of(result)}
    text = json.dumps(summary, indent=2, allow_nan=False) + "\n"
    contents = {archive_name(text): packed(archive(result)), SUMMARY: text.encode()}
    try:
        contents |= {f"{name}.csv": as_csv(table) for name, table in tables(result, MOST_ROWS).items()}
        contents["report.html"] = page.render(result).encode(errors="replace")
    finally:  # a Ctrl-C while the report is drawn must not cost the result
        replace_files(folder, contents)
    if result._is_finished:
        shutil.rmtree(unfinished, ignore_errors=True)
