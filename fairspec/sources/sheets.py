"""What the XML of a workbook's sheet says beyond its values: merged cells, and formulas that have no result.

openpyxl gives merged cells only after building every cell, which makes reading a workbook four times as slow.
"""

import re
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from xml.etree import ElementTree

_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"')
_FORMULA = re.compile(rb"<(?:\w+:)?c ([^>]*)>\s*<(?:\w+:)?f\b[^>]*?(?:/>|>[^<]*</[\w:]+>)\s*(?:<(?:\w+:)?v>([^<]*))?")
_PLACE = re.compile(rb'\br="([A-Z]+)(\d+)"')


def _column(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**at for at, letter in enumerate(reversed(letters))) - 1


@dataclass(frozen=True)
class Sheet:
    """Rows and columns count from 0, at cell A1."""

    xml: bytes
    awaits_calculation: bool
    """Whether it was written by a program that left its formulas for a spreadsheet to calculate."""

    @classmethod
    def read(cls, path: Path, name: str) -> Self:
        with zipfile.ZipFile(path) as archive:
            book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
            links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
            entry = next(sheet for sheet in book.iterfind(".//{*}sheet") if sheet.get("name") == name)
            link = next(value for key, value in entry.attrib.items() if key.endswith("}id"))
            target = next(found.attrib["Target"] for found in links if found.get("Id") == link)
            xml = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
        return cls(xml, any(part.get("fullCalcOnLoad") in ("1", "true") for part in book.iterfind("{*}calcPr")))

    def merged(self) -> list[tuple[int, int, int]]:
        """Return the column of each merged cell, its first row, and the row after its last."""
        found = _MERGED.findall(self.xml, max(0, self.xml.rfind(b"sheetData")))
        return [(_column(letters), int(first) - 1, int(last)) for letters, first, last in found]

    def uncalculated(self, start: int) -> set[int]:
        """Return the columns whose formulas, from row `start`, have no stored result or only the stand-in 0."""
        results: dict[int, set[bytes]] = {}
        for attributes, result in _FORMULA.findall(self.xml) if re.search(rb"[<:]f[ >]", self.xml) else []:
            if (place := _PLACE.search(attributes)) and int(place[2]) > start:
                is_text = b't="str"' in attributes  # whose result may well be empty
                results.setdefault(_column(place[1]), set()).add(b"text" if is_text else result)
        stand_in = {b"0"} if self.awaits_calculation else None
        return {column for column, found in results.items() if b"" in found or found == stand_in}
