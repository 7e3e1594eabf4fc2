"""Tables, for `vedette train` and `predict`."""

from collections.abc import Iterable

from vedette.core.errors import InputError
from vedette.core.words import count
from vedette.learn.insight.rules import Rules
from vedette.learn.tables.model import TableModel
from vedette.learn.trainers import Prediction, Task, Trained, Trainer


class Tables(Trainer[TableModel]):
    examples = "tables"
    models = (TableModel,)
    methods = ("threshold", "linear", "svm", "forest", "rules", "modes")

    def suits(self, task: Task) -> bool:
        return False

    def train(self, task: Task) -> Trained:
        return _train_modes(task) if task.method == "modes" else _train_classifier(task)

    def predict(self, model: TableModel, task: Task) -> Iterable[Prediction]:
        from vedette.learn.tables.examples import read_rows

        sources, cells, notes = read_rows(task.paths[0], task.reading, model.features)
        for note in notes:
            task.note(note)
        classes, confidences = model.predict(cells)
        labels = (model.classes[each] for each in classes.tolist())
        return map(Prediction, sources.tolist(), labels, confidences.round(4).tolist())


def _train_classifier(task: Task) -> Trained:
    from vedette.learn.tables import training
    from vedette.learn.tables.examples import read_examples
    from vedette.learn.tables.understanding import describe_rules

    examples, notes = read_examples(task.paths, task.reading, task.label, task.group)
    for note in notes:
        task.note(note)
    model, report = training.train(examples, task.method, task.progress)
    names, rows = [feature.name for feature in model.features], len(examples.truth)
    summary = f'Learned "{model.label}" from {", ".join(names)}, in {rows:,} rows.'
    facts = {"label": model.label, "features": names, "rows": rows}
    if isinstance(model.method, Rules):
        facts["rules"] = sentences = describe_rules(model.method, model.scaling, examples)
        summary = "\n  ".join([summary, *sentences])
    return Trained(model, summary, report, facts)


def _train_modes(task: Task) -> Trained:
    from vedette.learn.tables.examples import read_table
    from vedette.learn.tables.understanding import Modal

    if task.label or task.group:
        raise InputError("Modes are found without labels or groups. Leave such a column out with --ignore.")
    examples, notes = read_table(task.paths, task.reading)
    for note in notes:
        task.note(note)
    modal = Modal.find(examples.features, examples.cells)
    model, modes, rows = modal.model(), modal.described, len(examples.truth)
    summary = "\n  ".join([f"Found {count(len(modes), 'mode')} in {rows:,} rows.", *map(str, modes)])
    names = [feature.name for feature in model.features]
    return Trained(model, summary, facts={"modes": modes, "features": names, "rows": rows})


TABLES = Tables()
