"""From a source to examples, whatever its format."""

from gpubench.data.dataset import Examples
from gpubench.data.examples.from_arrays import examples_from_arrays
from gpubench.data.examples.from_tables import examples_from_tables
from gpubench.data.origin import Source
from gpubench.data.readers.formats import read_parts
from gpubench.data.readers.table import Arrays, Table
from gpubench.errors import InputError


def read_examples(source: Source) -> Examples:
    """Read the data and the test data, whatever their formats."""
    parts = read_parts(source)
    tables = [part for part in parts if isinstance(part, Table)]
    arrays = [part for part in parts if isinstance(part, Arrays)]
    if tables and arrays:
        raise InputError(
            f"{tables[0].origin} is a table and {arrays[0].origin} is not. Give the data and the "
            "test data in the same format."
        )
    if arrays:
        return examples_from_arrays(arrays, source)
    return examples_from_tables(tables, source)
