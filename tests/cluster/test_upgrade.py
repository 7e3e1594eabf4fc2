from contextlib import closing

import pytest

from vedette.cluster import tables
from vedette.cluster.cluster import Cluster
from vedette.cluster.series import SharedSeries, register
from vedette.core.errors import StoreError
from vedette.core.series import Series
from vedette.store import schema

pytestmark = pytest.mark.cluster


def mark(cluster, revision):
    with cluster.common.write() as connection:
        schema.put(connection, schema.meta, name="catalog revision", value=revision)


def test_a_cluster_of_the_last_release_is_upgraded_and_keeps_device_classes(engines, tmp_path):
    with closing(engines.cluster(tmp_path / "shared")) as old:
        register(old.catalog(0), [Series("bed", "probe", unit="%")])
        with old.common.write() as connection:
            for name in map(tables.schema_of, old.partitions):
                for column in "device_class", "unit_origin", "sent_unit", "fate", "written_as", "is_imported":
                    connection.exec_driver_sql(f"ALTER TABLE {name}.series DROP COLUMN {column}")
                connection.exec_driver_sql(f"ALTER TABLE {name}.alerts DROP COLUMN withdrawn")
                connection.exec_driver_sql(f"ALTER TABLE {name}.signoffs DROP series, DROP zone")
                connection.exec_driver_sql(
                    f"ALTER TABLE {name}.journal DROP broker_position, DROP broker_body"
                )
                for table in "last_states", "routes", "broker_log", "number_fields", "text_fields":
                    connection.exec_driver_sql(f"DROP TABLE {name}.{table}")
            for name in (tables.COMMON, *map(tables.schema_of, old.partitions)):
                connection.exec_driver_sql(f"ALTER TABLE {name}.tokens DROP COLUMN owner")
        mark(old, b"0002")
    with closing(Cluster(old.where)) as cluster:
        assert cluster.tokens.all(0) == []
        copies = [SharedSeries(cluster.catalog(partition)) for partition in cluster.partitions]
        assert register(cluster.catalog(0), [Series("bed", "probe", device_class="moisture")]) == (
            [0],
            [(1, 0)],
            True,
        )
        copies[0].refresh(descriptions=True)
        assert list(copies[0]) == [Series("bed", "probe", unit="%", device_class="moisture")]
        mark(cluster, b"9999")
    with pytest.raises(StoreError, match="newer Vedette"):
        Cluster(old.where)
