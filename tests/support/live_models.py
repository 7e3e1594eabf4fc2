"""A pipeline that is set up by a settings file, on a made-up clock."""

import numpy as np

from tests.support.sites import SiteSettings, load_config
from tests.support.timelines import START_S, ns
from vedette.core.batch import Batch
from vedette.core.records import Configured, Readings
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.core.settings import encode_settings
from vedette.engine.pipeline import Pipeline
from vedette.learn.model_file import encode_model
from vedette.learn.tables.examples import Examples
from vedette.learn.tables.features import TableFeature
from vedette.learn.tables.training import train


def pump_model(limit=60):
    """Above `limit` °C it overheats. Otherwise, it runs dry with a flow under 2."""
    cells = np.random.default_rng(0).uniform([20, 0], [75, 10], (600, 2))
    truth = np.where(cells[:, 0] > limit, 2, cells[:, 1] > 2)
    features = TableFeature("Heat (°C)", "°C"), TableFeature("Flow")
    examples = Examples("state", ("dry", "fine", "overheating"), features, cells, truth)
    return encode_model(train(examples, "threshold")[0])


class Rig:
    """Only alerts that come from settings are kept. `log` has (seconds, device, kind, "open" or "clear")."""

    def __init__(self, folder, settings):
        self.file, self.series = folder / "vedette.toml", SeriesIndex()
        self.pipeline = Pipeline(self.series, SiteSettings().detect)
        self.log, self.alerts, self.records = [], [], []
        self.configure(0, settings)

    def configure(self, time_s, settings):
        self.file.write_text(f"series = [{{ watch = false }}]\n{settings}", encoding="utf-8")
        self.apply(Configured(encode_settings(load_config(self.file).detect), at_ns=ns(time_s)))

    def send(self, time_s, device, **values):
        ids = [self.series.add(Series(device, metric)) for metric in values]
        self.apply(Readings(Batch.of(ids, [ns(time_s)] * len(ids), list(values.values()))))

    def hold(self, start_s, end_s, device, **values):
        for time_s in range(start_s, end_s, 10):
            self.send(time_s, device, **values)

    def lose_memory(self):
        """As when the snapshot is damaged: only the settings and the open alerts are left."""
        self.pipeline = Pipeline(self.series, self.pipeline.settings)
        self.pipeline.reopen(self.alerts)

    def apply(self, record):
        self.records.append(record)
        for alert in self.pipeline.apply(record):
            if alert.finding.rule:
                opens = alert.ended is None
                time_s = (alert.time if opens else alert.ended) - START_S
                self.log.append((time_s, alert.source.device, alert.kind, "open" if opens else "clear"))
                self.alerts += [alert] * opens

    def replayed(self, size):
        """The alerts that the same readings open in batches of `size`, sent twice, with restarts between."""
        batch = Batch.join([record.batch for record in self.records[1:]])
        pipeline, saved, opened = Pipeline(self.series, SiteSettings().detect), {}, []
        pipeline.apply(self.records[0])
        for start in range(0, len(batch), size):
            for _ in range(2):
                opened += pipeline.apply(Readings(batch[start : start + size]))
            saved |= pipeline.save(whole=False)
            pipeline = Pipeline(self.series, SiteSettings().detect)
            pipeline.load(saved)
        return told(alert for alert in opened if alert.finding.rule and alert.ended is None)


def told(alerts):
    return [(alert.id, alert.summary, alert.finding.evidence) for alert in alerts]
