"""A table's columns by field, as numbers, switches, times or labels, however their cells are spelled."""

import re
import unicodedata
from functools import cached_property

import numpy as np
import pandas as pd

from vrena_env.formats.importing.names import split_unit
from vrena_env.formats.importing.tables import Table
from vrena_env.storage.errors import InputError

_BLANK = {"", "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "-"}
_YES, _NO = "true t yes y on wahr vrai verdadero", "false f no n off falsch faux falso"
_SWITCHES = dict.fromkeys(_YES.split(), "1") | dict.fromkeys(_NO.split(), "0")
_RESPELLED = str.maketrans({"−": "-", "–": "-"} | dict.fromkeys(" \xa0\u202f'’"))
_LABELS = "player", "episode", "source", "arena"
_LARGEST = 1e19  # nanoseconds since 1970 fit


class Cells:
    """A blank cell is NaN."""

    def __init__(self, table: Table, fields: dict[str, int]) -> None:
        self.table, self.fields = table, fields

    def __contains__(self, field: str) -> bool:
        return field in self.fields

    def __len__(self) -> int:
        return len(self.table.lines)

    def name(self, field: str) -> str:
        return self.table.names[self.fields[field]]

    def unit(self, field: str) -> str | None:
        return split_unit(self.name(field))[1]

    def fault(self, field: str, row: int | np.integer, mend: str) -> InputError:
        cell = str(self._column(field)[row])[:40]
        return InputError(f"{self.table.place(int(row), self.fields[field])}: {cell!r} {mend}.")

    def labels(self, field: str, default: str = "") -> np.ndarray:
        if field not in self:
            return np.full(len(self), default, dtype=object)
        column = self._column(field)
        if column.dtype == object:  # An accent has two spellings, which must not make two players.
            return np.array([unicodedata.normalize("NFC", cell) for cell in column], object)
        return np.array(
            [str(cell).removesuffix(".0") if cell == cell else "" for cell in column.tolist()], object
        )

    def numbers(self, field: str) -> np.ndarray:
        return self._numbers(field, self._column(field), "is not a number. Mend that cell, or empty it")

    def switches(self, field: str) -> np.ndarray:
        """1 or 0. A trigger that is at least half pulled is on."""
        column = self._column(field)
        if column.dtype == object:
            column = np.array([_SWITCHES.get(cell.casefold(), cell) for cell in column], object)
        values = self._numbers(field, column, "is neither true nor false. Use 1 and 0")
        return np.where(np.isnan(values), np.nan, values >= 0.5)

    def clock(self, field: str) -> np.ndarray | None:
        """Seconds, if the column holds times of day or dates with times."""
        column = self._column(field)
        first = next(filter(None, column), "") if column.dtype == object else ""
        if ":" not in first:
            return None
        text = pd.Series(column).str.replace(r"(?<=:\d\d),", ".", regex=True)
        if re.fullmatch(r"[\d:.,]+", first):
            times = pd.to_timedelta(text.str.replace(r"^(?=\d+:[\d.]+$)", "0:", regex=True), errors="coerce")
        else:
            dates = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
            times = dates - dates.min()
        if (bad := times.isna().to_numpy() & (column != "")).any():
            raise self.fault(field, bad.argmax(), "is not a time. Use seconds, or 2025-01-31 12:00:00.250")
        return times.dt.total_seconds().to_numpy()

    def _column(self, field: str) -> np.ndarray:
        return self.table.columns[self.fields[field]]

    def _numbers(self, field: str, column: np.ndarray, mend: str) -> np.ndarray:
        try:
            if column.dtype == object and self._decimal_mark == ",":
                raise ValueError
            values = column.astype(np.float64)
        except ValueError:
            values = np.array([self._number(cell) for cell in column])
        if (bad := abs(values) > _LARGEST).any():
            raise self.fault(field, bad.argmax(), mend)
        return values

    def _number(self, cell: str) -> float:
        """Infinity stands for a cell that cannot be read."""
        if cell.casefold() in _BLANK:
            return np.nan
        cell, mark = cell.translate(_RESPELLED), self._decimal_mark
        grouping = "." if mark == "," else ","
        if grouping in cell and re.fullmatch(rf"[-+]?[1-9]\d{{0,2}}(\{grouping}\d{{3}})+(\{mark}\d*)?", cell):
            cell = cell.replace(grouping, "")
        try:
            return float(cell.replace(",", "."))
        except ValueError:
            return np.inf

    @cached_property
    def _decimal_mark(self) -> str:
        """One for the whole file, since 1,234 alone could be either."""
        columns = [self._column(field) for field in self.fields if field not in _LABELS]
        text = "\n".join("\n".join(column) for column in columns if column.dtype == object)
        if "," not in text:
            return "."
        # A mark is decimal after a lone 0, four digits or the other mark, or unless three digits follow.
        sure = {
            mark: len(
                re.findall(rf"(?m)(?:^-?0|\d{{4}}|\{other}\d{{3}})\{mark}\d|\{mark}(?!\d{{3}}\b)\d", text)
            )
            for mark, other in (",.", ".,")
        }
        if any(sure.values()):
            return "," if sure[","] > sure["."] else "."
        if re.search(r",\d{3},", text):
            return "."
        if "." in text or re.search(r"(?m)^-?[1-9]\d\d$", text):
            example = re.findall(r"[^\n,]*,.*", text)[0][:40]
            raise InputError(
                f"{self.table.path}: in {example}, the comma could mark decimals or thousands. "
                "Save the file without thousands separators."
            )
        return ","
