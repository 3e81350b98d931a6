"""What each column of a table is taken for: the user's choices, and the record of the result."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from napari_aam.core.words import listing
from napari_aam.formats.document import Column, FormatError
from napari_aam.formats.options import ROLES
from napari_aam.formats.spreadsheet import Table

# A key of `options.ROLES` for each column that has one so far, by the column's index.
Roles = dict[int, str]

_SINGLE_ROLES = ("image", "frame", "landmark")


class UnclearColumns(FormatError):
    """The table can be read with the roles in `columns`, but they are a guess that a person must confirm.

    `question` says what is in doubt, and the option `columns=answers` would confirm the guess.
    """

    question: str
    answers: dict[str | int, str]


def chosen_roles(table: Table) -> Roles:
    """The roles that the user gave, by heading, by number from 1, by a range or by a pattern with *."""
    roles: Roles = {}
    headings = [heading.casefold() for heading in table.header]
    for name, role in (table.document.options.columns or {}).items():
        text = str(name).strip().casefold()
        if isinstance(name, str) and text in headings:
            found = [at for at, heading in enumerate(headings) if heading == text]
        elif span := re.fullmatch(r"(\d{1,6})(?:-(\d{1,6}))?", text):
            first, last = int(span[1]), int(span[2] or span[1])
            found = list(range(first - 1, last)) if first >= 1 and last <= len(headings) else []
        else:
            found = [at for at, heading in enumerate(headings) if fnmatchcase(heading, text)]
        if not found:
            known = listing([title(table, at) for at in range(len(headings))], 20)
            raise table.document.error(f"it has no column {name!r}. Its {len(headings)} columns are {known}")
        roles.update(dict.fromkeys(found, role))
    return roles


def settle(table: Table, roles: Roles, doubts: Sequence[tuple[str, list[int]]] = ()) -> None:
    """Record the role of every column in the document, and refuse roles that cannot be read.

    Each of `doubts` is a question with the columns that it concerns. The first is raised as `UnclearColumns`.
    """
    document, first = table.document, table.rows[0] if table.rows else [""] * len(table.header)
    document.columns = tuple(
        Column(heading, first[at].strip()[:60], roles[at]) for at, heading in enumerate(table.header)
    )
    xs, ys = with_role(roles, "x"), with_role(roles, "y")
    if not xs or len(xs) != len(ys):
        cause = ", so they may be 3-D" if xs and not document.options.columns else ""
        raise document.error(
            f"{len(xs) + len(ys)} columns of numbers do not make pairs of x and y{cause}",
            advice="Say what the columns are, as in --column 2=info --column 3=x; in Python, "
            "columns={2: 'info', 3: 'x'}.",
        )
    for role in _SINGLE_ROLES:
        if len(columns := with_role(roles, role)) > 1:
            raise document.error(f"only one of {titles(table, columns)} can be {ROLES[role]}")
    if doubts:
        concerned = sorted({at for _, columns in doubts for at in columns})
        answers: dict[str | int, str] = {span: roles[at] for span, at in _spans(concerned, roles)}
        question = "; ".join(text for text, _ in doubts)
        error = UnclearColumns(
            f"{document.path}: {question}. If so, give "
            f"{' '.join(f'--column {span}={role}' for span, role in answers.items())}; in Python, "
            f"columns={answers}. If not, give the right roles, out of {', '.join(ROLES)}."
        )
        error.columns, error.question, error.answers = document.columns, question, answers
        raise error


def with_role(roles: Roles, *wanted: str) -> list[int]:
    return sorted(at for at, role in roles.items() if role in wanted)


def only(roles: Roles, role: str) -> int | None:
    """The column that has a role which only one may have."""
    return next(iter(with_role(roles, role)), None)


def title(table: Table, column: int) -> str:
    """A column's heading or, if it has none, its number."""
    return repr(table.header[column][:40]) if table.header[column] else str(column + 1)


def titles(table: Table, columns: Sequence[int]) -> str:
    return f"column{'s' * (len(columns) > 1)} {listing([title(table, at) for at in columns], 12)}"


def _spans(columns: list[int], roles: Roles) -> list[tuple[str, int]]:
    """Runs of adjacent columns with one role, as the user would type them, each with its first column."""
    runs: list[list[int]] = []
    for at in columns:
        if runs and runs[-1][-1] == at - 1 and roles[at - 1] == roles[at]:
            runs[-1].append(at)
        else:
            runs.append([at])
    return [(f"{run[0] + 1}-{run[-1] + 1}" if len(run) > 1 else str(run[0] + 1), run[0]) for run in runs]
