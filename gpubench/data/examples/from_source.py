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
    parts = read_parts(source.data, source, "the data")
    if source.test_data is not None:
        parts += read_parts(source.test_data, source, "the test data")
    if len(parts) > 2:
        raise InputError("The npz file has test rows of its own. Leave out --test-data.")
    tables = [part for part in parts if isinstance(part, Table)]
    arrays = [part for part in parts if isinstance(part, Arrays)]
    if tables and arrays:
        raise InputError(f"Only {tables[0].origin} is a table. Give both in the same format.")
    return examples_from_arrays(arrays, source) if arrays else examples_from_tables(tables, source)
