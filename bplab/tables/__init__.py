"""Tables of words and numbers: the bundled ones, and users' own files."""

from bplab.tables.reading import read_table
from bplab.tables.table import Table, breast_cancer, watermelon, wine

__all__ = ["Table", "breast_cancer", "read_table", "watermelon", "wine"]
