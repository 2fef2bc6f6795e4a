"""The plain kinds: textbook Naive Bayes, with a table of counts for each column."""

from tinybayes.train.plain.state import like, merge_counts, read_counts
from tinybayes.train.plain.trainer import fit

__all__ = ["fit", "like", "merge_counts", "read_counts"]
