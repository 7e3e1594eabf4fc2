"""Tables, for `vedette train` and `predict`."""

from collections.abc import Iterable

from vedette.learn.tables.model import TableModel
from vedette.learn.trainers import Prediction, Task, Trained, Trainer


class Tables(Trainer[TableModel]):
    examples = "tables"
    models = (TableModel,)
    methods = ("threshold", "linear", "svm", "forest")

    def suits(self, task: Task) -> bool:
        return False

    def train(self, task: Task) -> Trained:
        from vedette.learn.tables import training
        from vedette.learn.tables.examples import read_examples

        examples, notes = read_examples(task.paths, task.reading, task.label, task.group)
        for note in notes:
            task.note(note)
        model, report = training.train(examples, task.method, task.progress)
        names, rows = [feature.name for feature in model.features], len(examples.truth)
        summary = f'Learned "{model.label}" from {", ".join(names)}, in {rows:,} rows.'
        return Trained(model, summary, report, {"label": model.label, "features": names, "rows": rows})

    def predict(self, model: TableModel, task: Task) -> Iterable[Prediction]:
        from vedette.learn.tables.examples import read_rows

        sources, cells, notes = read_rows(task.paths[0], task.reading, model.features)
        for note in notes:
            task.note(note)
        classes, confidences = model.predict(cells)
        labels = (model.classes[each] for each in classes.tolist())
        return map(Prediction, sources.tolist(), labels, confidences.round(4).tolist())


TABLES = Tables()
