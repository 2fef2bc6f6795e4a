"""Explains a plain model, which has a table for each input, and may have a bag of words."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from tinybayes.dataset import Dataset
from tinybayes.inspect.explain import naming
from tinybayes.inspect.explain.shares import Explainer
from tinybayes.inspect.explain.tables import Table
from tinybayes.model import Model, bag
from tinybayes.train import plain
from tinybayes.train.plain import tables as float_tables
from tinybayes.train.plain.state import Counts
from ubayes.learn.tally import BERNOULLI, DENSITY

# A fitted density's many narrow bins are shown joined into so many.
DENSITY_BINS = 10
MOST_WORDS = 20


class PlainExplainer(Explainer):
    first_tables = 12

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.kind = str(model.meta.get("kind", "plain"))
        # Beside the prior, the rest holds a text's absent words.
        self.rest_name = "(baseline)" if model.section("BAGS") else "(prior)"

    def split(self, t: int, values: np.ndarray) -> dict[int, np.ndarray]:
        return {self.model.inputs[t].column: values - values[-1]}

    def tables(self, rows: Dataset | None = None) -> Iterator[Table]:
        return iter(PlainTables(self, rows))

    def feature_tables(self, rows: Dataset | None) -> dict[int, Table]:
        return {table.feature: table for table in self.tables(rows) if table.feature is not None}


class PlainTables:
    def __init__(self, explainer: Explainer, rows: Dataset | None) -> None:
        self.explainer, self.model, self.rows = explainer, explainer.model, rows
        shape = self.model.values.shape
        self.counts, self.totals, self.likelihoods = np.zeros((3, *shape))
        self.rules = np.zeros(shape[0], int)
        self.counted = bool(self.model.section("CNTS"))
        if self.counted:
            self.read_counts()

    def read_counts(self) -> None:
        self.counts, class_rows = plain.read_counts(self.model)
        state, start = Counts.read(self.model), 0
        for rule, end, vocabulary, alpha in state.tables[:-1]:
            cells, start = slice(start, end), end
            counts, alpha = self.counts[cells], alpha / 2**state.shift
            self.rules[cells] = rule
            if rule == BERNOULLI:
                self.totals[cells] = class_rows
                self.likelihoods[cells] = (counts + alpha) / (class_rows + 2 * alpha)
            else:
                self.totals[cells] = counts.sum(axis=0)
                logs = float_tables.Table([], counts, alpha, vocabulary).logs()
                self.likelihoods[cells] = np.exp(logs) * counts.any(axis=1, keepdims=True)

    def __iter__(self) -> Iterator[Table]:
        model = self.model
        yield from map(self.input_table, range(len(self.explainer.parts)))
        if model.section("BAGS"):
            if counted := model.inputs[len(self.explainer.parts) :]:
                cells = enumerate(counted, model.device.bag.first)
                named = {cell: self.explainer.features[spec.column].name for cell, spec in cells}
                yield self.bag_table("Count columns", named)
            yield from map(self.text_table, bag.texts(model))

    def input_table(self, t: int) -> Table:
        spec, start = self.model.inputs[t], self.model.starts[t]
        column = self.explainer.features[spec.column]
        names = list(column.categories[: spec.top + 1])
        firsts, notes = np.arange(len(names) or spec.top + 1), []
        if self.rules[start] == DENSITY:
            notes = ["counts are those that the fitted density expects"]
            firsts = np.unique(np.arange(DENSITY_BINS) * len(firsts) // DENSITY_BINS)
        cells = slice(start, start + (len(names) or spec.top + 1))
        lasts = np.append(firsts[1:], cells.stop - start) - 1
        names = names or [
            naming.bin_name(column, spec, *ends)
            for ends in zip(firsts.tolist(), lasts.tolist(), strict=True)
        ]
        bits = self.explainer.parts[t][spec.column][(firsts + lasts) // 2]
        if not self.counted:
            return Table(column.name, names, bits, feature=spec.column)
        counts, odds = (
            np.add.reduceat(of[cells], firsts) for of in (self.counts, self.likelihoods)
        )
        return Table(column.name, names, bits, counts, self.totals[start], odds, spec.column, notes)

    def text_table(self, text: bag.Text) -> Table:
        """The words of `rows` that move the scores most in all."""
        title = self.explainer.features[text.column].name
        if self.rows is None:
            note = f"words are hashed into {text.cells:,} cells; give DATA to name the most telling"
            return self.bag_table(title, {}, notes=[note])
        spell = bag.tokenizer(text.options).spell
        words = Counter(
            (naming.word_name(word), text.first + value % text.cells)
            for string in self.rows.texts[text.column]
            if isinstance(string, str)
            for word, value in spell(string)
        )
        spread = self.explainer.spread(self.explainer.values)
        named: dict[int, str] = {}
        for word, cell in sorted(words, key=lambda key: -(words[key] ** 0.5) * spread[key[1]]):
            if len(named) < MOST_WORDS:
                named.setdefault(cell, word)
        note = "the most telling words; each shares its cell with any that hash alike"
        return self.bag_table(title, named, text.column, [note])

    def bag_table(
        self,
        title: str,
        named: dict[int, str],
        feature: int | None = None,
        notes: Sequence[str] = (),
    ) -> Table:
        cells, names = list(named), list(named.values())
        bits = self.explainer.values[cells]
        if not (self.counted and cells):
            return Table(title, names, bits, feature=feature, notes=notes)
        counts, odds = self.counts[cells], self.likelihoods[cells]
        return Table(title, names, bits, counts, self.totals[cells[0]], odds, feature, notes)
