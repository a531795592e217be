"""A stored row keeps its further fields as JSON. A user's function gets them all in one dict."""

import json
from typing import Any

from formsense.trainers.data.cells import Row


def fields_of(row: Row) -> dict[str, Any]:
    return json.loads(row.extras or "{}")


def with_fields(row: Row, **changed: Any) -> Row:
    """None takes a field out."""
    fields = fields_of(row) | changed if row.extras else changed
    kept = {key: value for key, value in fields.items() if value is not None}
    return Row(*row[:3], json.dumps(kept, check_circular=False) if kept else "")


def as_dict(row: Row) -> dict[str, Any]:
    texts = {"text": row.source} if row.target is None else {"source": row.source, "target": row.target}
    return texts | {"groups": list(row.groups)} | fields_of(row)
