"""Tables as LaTeX that needs no package. Every text is escaped, so that none is a command."""

import re
from collections.abc import Iterable, Iterator

from gpubench.report.tables.layout import Table, column_width
from gpubench.terminal import printable

ROWS_A_PAGE = 40  # a float cannot break across pages
WIDEST_LABEL = 28  # in characters; a column with a longer text is set as paragraphs
# Shrinking a wide table would need a package, so it is set in a smaller size, by its characters.
SIZES = {74: r"\small", 82: r"\footnotesize", 90: r"\scriptsize"}
SPELLINGS = {
    **{character: "\\" + character for character in "#$%&{}"},
    # After a row's end, LaTeX would read these as its options.
    **{character: "{" + character + "}" for character in "[]*"},
    "_": r"\_",
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "'": r"\textquotesingle{}",
    "`": r"\textasciigrave{}",
    "\n": " ",
    "\N{MULTIPLICATION SIGN}": r"$\times$",
    "\N{GREATER-THAN OR EQUAL TO}": r"$\geq$",
    "\N{SUPERSCRIPT TWO}": r"$^2$",
    "\N{GREEK SMALL LETTER GAMMA}": r"$\gamma$",
    "\N{EN DASH}": r"\textendash{}",
}


def as_latex(tables: Iterable[Table]) -> str:
    return "\n".join(text for table in tables for text in _floats(table))


def escaped(text: str) -> str:
    spelt = printable(text).translate(str.maketrans(SPELLINGS))
    return re.sub(r"([-,])(?=\1)", r"\1{}", spelt)  # two hyphens would become a dash


def _floats(table: Table) -> Iterator[str]:
    rows = table.filled
    widths = {name: column_width(name, rows[name]) for name in rows}
    total = sum(min(width, WIDEST_LABEL) + 2 for width in widths.values())
    size = next((size for most, size in SIZES.items() if total <= most), r"\tiny")
    columns = "".join(_column(name in table.labels, width) for name, width in widths.items())
    header = " & ".join(_header(name, name in table.labels) for name in rows)
    caption = table.title + (f" ({table.note})" if table.note else "")
    for start in range(0, len(rows), ROWS_A_PAGE):
        body = rows[start : start + ROWS_A_PAGE].to_numpy()
        lines = [
            r"\begin{table}[htbp]",
            rf"\centering{size}\setlength{{\tabcolsep}}{{0.5em}}",
            r"\renewcommand{\arraystretch}{1.2}",
            rf"\caption{{{escaped(caption)}{', continued' if start else ''}}}\smallskip",
            rf"\begin{{tabular}}{{{columns}}}",
            rf"\hline {header} \\ \hline",
            *(" & ".join(map(escaped, row)) + r" \\" for row in body),
            r"\hline",
            r"\end{tabular}",
            *(rf"\par\smallskip {escaped(remark)}" for remark in table.remarks),
            r"\end{table}",
        ]
        yield "\n".join(lines) + "\n"


def _column(is_label: bool, width: int) -> str:
    if not is_label:
        return "r"
    return "l" if width <= WIDEST_LABEL else f"p{{{WIDEST_LABEL // 2}em}}"


def _header(name: str, is_label: bool) -> str:
    if "\n" not in name:
        return escaped(name)
    lines = r"\\ ".join(map(escaped, name.splitlines()))
    return rf"\shortstack[{'l' if is_label else 'r'}]{{{lines}}}"
