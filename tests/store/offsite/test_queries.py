"""A query gets the answer that the folder would give, from as few files as can be shown to be enough."""

import pytest

from tests.store.contents import add
from tests.store.offsite.farm import SECRET, START_NS, Farm, answer
from vedette.core.errors import InputError
from vedette.core.times import DAY
from vedette.store.offsite.reader import Reader

pytestmark = pytest.mark.slow
SUM = "SELECT count(*), sum(value) FROM readings"
FILES_NEEDED = {
    SUM: 7,
    "FROM series": 0,
    "FROM states": 0,
    "FROM alerts": 0,
    "FROM rollups": 0,
    f"{SUM} WHERE device = 'pump'": 4,
    f"{SUM} WHERE device = 'nobody'": 0,
    f"{SUM} r WHERE r.device LIKE 'f%' AND value > 2 AND time >= '2024-10-06'": 1,
    f"{SUM} WHERE time::DATE = '2024-10-05'": 2,
    f"{SUM} WHERE time < '2024-10-05'": 3,
    f"{SUM} WHERE '2024-10-05' > time AND metric IN ('heat')": 3,
    f"{SUM} WHERE time_ns BETWEEN {START_NS + 5 * 10**8} AND {START_NS + 6 * 10**8}": 1,
    f"{SUM} WHERE time > now() - INTERVAL 1 DAY": 0,
    f"{SUM} WHERE time >= current_date": 0,
    f"{SUM} WHERE time < now() - INTERVAL 99 YEAR": 7,
    f"{SUM} WHERE ago(INTERVAL 99 YEAR) > time": 7,
    f"{SUM} WHERE time::DATE = current_date - 40000": 7,
    f"{SUM} WHERE time < DATE '2024-10-04' + INTERVAL 1 DAY": 3,
    f"{SUM} WHERE time < '2024-10-05' OR device = 'fan'": 7,
    f"{SUM} WHERE time NOT BETWEEN '2024-10-05' AND '2024-10-06'": 7,
    f"{SUM} WHERE second(time) = 1": 7,
    f"{SUM} WHERE time::TEXT LIKE '%:01+00' AND time::TEXT > '2024-10-05'": 7,
    f"{SUM} WHERE time_ns < time_ns + time_ns % 7": 7,
    f"{SUM} WHERE device = 'pump' OR random() > 2": 7,
    f"{SUM} WHERE COLUMNS('^dev') = 'pump'": 7,
    f"{SUM} WHERE device IN (SELECT device FROM series WHERE id > 0)": 7,
    "SELECT count(*) FROM readings r(a, metric, device) WHERE device = 'heat'": 7,
    "SELECT count(*) FROM query_table('readings')": 7,
    "FROM histogram(readings, value)": 7,
    f"FROM range(2), ({SUM} WHERE list_contains(['pump'], device) AND tags.site IS NULL)": 4,
    "SELECT device AS user FROM readings WHERE user = 'pump'": 7,
    "SELECT time::DATE AS current_date FROM readings WHERE time >= current_date ORDER BY ALL": 7,
    f"{SUM} r WHERE r.to_json() ->> 'value' = '2.0'": 7,
    f"{SUM} WHERE time_ns > time_ns.abs() - time_ns.abs() % 2000000000": 7,
    "SELECT count(*) FROM readings JOIN series USING (device) WHERE time < '2024-10-05'": 7,
    f"{SUM} WHERE device = 'pump' AND value < (SELECT max(value) FROM readings)": 7,
    f"{SUM} WHERE time < '2024-10-05' UNION ALL {SUM} WHERE time >= '2024-10-06' ORDER BY ALL": 5,
    "SELECT (SELECT max(value) FROM readings WHERE device = s.device) FROM series s ORDER BY ALL": 7,
    "WITH series AS (SELECT 'x' AS device) SELECT count(*) FROM READINGS WHERE DEVICE = 'fan'": 3,
    "FROM (PIVOT readings ON device IN ('fan') USING sum(value) GROUP BY metric)": 7,
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    with Farm(tmp_path_factory.mktemp("data")).opened() as farm, pytest.MonkeyPatch.context() as patch:
        patch.setattr("vedette.store.merging.MERGE_LAYERS", 99)
        for day in range(3):
            farm.now_ns = START_NS + day * DAY
            for device in ("pump", "fan"):
                farm.read(device, day + 1, 10 * day, archived=True)
        add(farm.store, [farm.store.series.find(next(iter(farm.store.series)))], [START_NS], [100])
        farm.store.archiver.archive(farm.now_ns)
        farm.read("fan", 1000)
        farm.say(3)
        farm.save()
        yield farm


@pytest.mark.parametrize(("query", "files"), FILES_NEEDED.items())
def test_the_answer_is_the_folders(saved, query, files):
    with Reader(saved.bucket, SECRET).stored_for(query, "UTC") as stored:
        assert answer(stored, query) == answer(saved.store, query)
        assert len(list(stored.history.view.folder.glob("*"))) == files


def test_a_mistyped_query_fetches_no_history(saved):
    with Reader(saved.bucket, SECRET).stored_for(query := "SELEC 1 FROM readings", "UTC") as stored:
        with pytest.raises(InputError, match="syntax error"):
            answer(stored, query)
        assert not list(stored.history.view.folder.glob("*"))
