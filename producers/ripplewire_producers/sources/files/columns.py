"""Which field of an event each column holds."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import lru_cache
from shlex import quote

from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.events import FIELDS, RULE_FIELDS
from ripplewire_producers.sources.files.rows import UnreadableFile

COLUMN_FIELDS = FIELDS | {"target_source", "target_id"}
# Stands for a column that is kept under its own name in `meta`.
EXTRA = ""
# Stands for a column of a wide table that holds a relation. A row keeps those under this key, as (column, cell).
CELLS = "\0cells"
_SYNONYMS = {
    "op": ("operation",),
    "subject": ("entity",),
    "relation": ("predicate", "property", "relationship", "attribute"),
    "object": ("value", "new value"),
    "valid_from": ("from", "since", "start", "start date", "effective", "effective date", "effective from", "date"),
    "valid_to": ("to", "until", "end", "end date", "valid until"),
    "time": ("timestamp", "reported", "reported at"),
    "id": ("event id",),
    "url": ("link",),
}


@lru_cache(maxsize=1024)
def squeezed(name: str) -> str:
    """Without case, spacing or punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold()) or name.strip()


def listed(header: Sequence[str]) -> str:
    return ", ".join(cell for cell in header if cell)[:300]


def wide_table_hint(header: Sequence[str]) -> str:
    example = next((cell for cell in header if squeezed(cell).endswith("name")), "COLUMN")
    return f"If each row is an entity and each column a relation, name the column of names: --key {quote(example)}"


_OWN_NAMES = {squeezed(field): field for field in COLUMN_FIELDS}
# Fields only in a row whose op is rule. In any other, a column named "Rank" is an extra.
RULE_COLUMNS = {squeezed(field): field for field in RULE_FIELDS}
_OTHER_NAMES = {squeezed(name): field for field, names in _SYNONYMS.items() for name in names}


class ColumnMap:
    """`pairs` are written FIELD=COLUMN, or the other way round where that is clear."""

    def __init__(self, pairs: Iterable[str] = ()) -> None:
        self._mapped: dict[str, str] = {}
        self._written: dict[str, str] = {}
        for pair in (part for text in pairs for part in re.split(r",(?=[^,=]+=)", text)):
            field, _, column = pair.partition("=")
            if squeezed(field) not in _OWN_NAMES:
                field, column = column, field
            if squeezed(field) not in _OWN_NAMES or not column.strip():
                fields = ", ".join(sorted(COLUMN_FIELDS))
                raise InvalidInput("--map", f"{pair!r} must be FIELD=COLUMN, where FIELD is one of {fields}")
            target = _OWN_NAMES[squeezed(field)]
            self._mapped[squeezed(column)] = EXTRA if target == "meta" else target
            self._written[squeezed(column)] = column

    def signature(self) -> str:
        """Differs between layouts that make another number of events from one row."""
        return ""

    def field_of_key(self, key: str) -> str:
        """For JSON, where a key that is no field stays as it is, to be refused by name."""
        name = squeezed(key)
        return self._mapped.get(name, _OWN_NAMES.get(name, key))

    def renames(self, keys: Iterable[str]) -> bool:
        return bool(self._mapped) or not FIELDS.issuperset(keys)

    def fields_of(self, header: Sequence[str]) -> list[str]:
        """A mapped column outranks one with the field's own name, which outranks a synonym."""
        names = [squeezed(cell) for cell in header]
        bare_names = [squeezed(re.sub(r"[(\[].*", "", cell, flags=re.DOTALL)) for cell in header]
        fields: dict[int, str] = {}
        for known, spellings in ((self._mapped, names), (_OWN_NAMES, names), (_OWN_NAMES | _OTHER_NAMES, bare_names)):
            taken = set(fields.values())
            found = {i: known[name] for i, name in enumerate(spellings) if name in known and known[name] not in taken}
            fields = found | fields
        return [fields.get(index, EXTRA) for index in range(len(header))]

    def is_header(self, cells: Sequence[str]) -> bool:
        fields = set(self.fields_of(cells))
        states = fields & {"subject", "subject_id"} and fields & {"relation", "object", "object_id"}
        has_rules = not RULE_COLUMNS.keys().isdisjoint(map(squeezed, cells))
        return bool(states or ("op" in fields and (has_rules or fields & {"target", "target_id", "object"})))

    def check(self, header: Sequence[str]) -> None:
        """Stops at a header that would be misread."""
        fields, names = self.fields_of(header), [squeezed(cell) for cell in header]
        for name, column in self._written.items():
            if name not in names:
                raise UnreadableFile(f"--map names the column {column!r}, but the columns are: {listed(header)}")
        unused = {name: field for name, field in _OWN_NAMES.items() if field not in fields}
        meant = self._mapped.keys() | (RULE_COLUMNS.keys() if "op" in fields else set())
        for cell, name, field in zip(header, names, fields, strict=True):
            if field and fields.count(field) > 1:
                raise UnreadableFile(f"two columns hold {field}; rename one, or choose with --map {field}=COLUMN")
            if not field and name not in meant and (close := get_close_matches(name, unused, 1, 0.82)):
                raise UnreadableFile(
                    f"the column {cell!r} is not a field; use --map '{unused[close[0]]}={cell}', "
                    f"or --map 'meta={cell}' to keep it as an extra"
                )
        for needed in () if "op" in fields else ("relation", "object"):
            if needed not in fields and f"{needed}_id" not in fields:
                raise UnreadableFile(
                    f"no column holds {needed}; name one of {listed(header)} with --map {needed}=COLUMN. "
                    + wide_table_hint(header)
                )

    def no_header(self, widest: Sequence[str]) -> str:
        return (
            f"no header names the columns subject, relation and object (found: {listed(widest)}). "
            f"{wide_table_hint(widest)}. If each row is one fact, use --map subject=COLUMN and so on. "
            "For sentences, use `ripplewire publish-text`; for garbled text, --encoding"
        )
