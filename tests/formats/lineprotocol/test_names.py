import pytest

from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.formats.lineprotocol import LineParser

FRIDGE = "domain=sensor,entity_id=fridge"


@pytest.fixture
def index():
    return SeriesIndex()


def read(index, text, device=None):
    parsed = LineParser(index).parse(text.encode(), device=device)
    assert not parsed.rejects
    return [index[id_] for id_ in parsed.batch.series], [(one.device, one.name) for one in parsed.states]


@pytest.mark.parametrize(
    "line",
    [
        f"°C,{FRIDGE} value=4",
        f'°C,{FRIDGE},source=HA device_class_str="temperature",icon_str="mdi:fridge",value=4',
        f'sensor.fridge,{FRIDGE} unit_of_measurement_str="°C",value=4',
        f'sensor__temperature,{FRIDGE} unit_of_measurement_str="°C",value=4',
        f'state,{FRIDGE} value=4,unit_of_measurement_str="°C"',
        f"units,{FRIDGE},unit_of_measurement=°C value=4",
    ],
)
def test_an_entity_is_one_series_however_the_integration_is_set_up(index, line):
    [series], states = read(index, line)
    assert (series.key, series.unit, states) == (("fridge", "sensor.fridge", ()), "°C", [])


def test_attributes_describe_an_entity_or_are_series_and_states_of_their_own(index):
    series, states = read(
        index,
        '°C,domain=sensor,entity_id=tank value=4,friendly_name_str="Tank 2",friendly_name=2,battery=80\n'
        'binary_sensor.door,domain=binary_sensor,entity_id=door state="on",value=1\n'
        'climate.hall,domain=climate,entity_id=hall state="heat",hvac_action_str="idle"',
    )
    assert [(one.name, one.unit) for one in series] == [
        ("Tank 2 reading", "°C"),
        ("Tank 2 battery", ""),
        ("door reading", ""),
    ]
    assert states == [("hall", "climate.hall"), ("hall", "climate.hall.hvac_action")]


@pytest.mark.parametrize("line", ["{0},{1} value=4", 'state,{1} value=4,unit_of_measurement_str="{0}"'])
def test_each_line_is_in_its_own_unit(index, line):
    parser = LineParser(index)
    for units in (["°C"], ["°F", "°C", "°F"], ["°C"]):
        batch = parser.parse("\n".join(line.format(unit, FRIDGE) for unit in units).encode()).batch
        assert [index[id_].unit for id_ in batch.series] == units
    assert [series.unit for _, series in index.live()] == ["°C"]


def test_an_entity_stays_where_the_link_has_put_it(index):
    index.inlet(Series("Kitchen", "sensor.fridge", (), "°C", "Fridge", "Kitchen"))
    [series], _ = read(index, f'°C,{FRIDGE} value=4,friendly_name_str="Kitchen Fridge"')
    assert (series.name, len(index)) == ("Kitchen Fridge", 1)


@pytest.mark.parametrize(
    ("head", "device", "tags"),
    [
        ("disk,device=sda1,host=a", "a", {"device": "sda1"}),
        ("storage,device=nvme0n1p2,host=a", "a", {"device": "nvme0n1p2"}),
        ("air,device=freezer,host=a", "freezer", {"host": "a"}),
        ("temp,device=freezer,host=a", "freezer", {"host": "a"}),
    ],
)
def test_a_disk_is_a_part_of_its_host_and_a_freezer_is_not(index, head, device, tags):
    [series], _ = read(index, f"{head} used=1", device)
    assert (series.device, dict(series.tags)) == (device, tags)
    assert read(index, f"{head} used=1")[0] == [series]


def test_the_texts_of_two_disks_stay_apart(index):
    _, states = read(index, 'disk,device=sda,host=a mode="rw"\ndisk,device=sdb,host=a mode="ro"')
    assert states == [("a", "disk.sda.mode"), ("a", "disk.sdb.mode")]


def test_a_series_keeps_what_its_lines_call_it(index):
    (fridge, disk), _ = read(index, f"°C,{FRIDGE} value=4\ndisk,device=sda1,host=a used=1")
    assert fridge.written_as == (("°C", "°C.value", (("domain", "sensor"), ("entity_id", "fridge"))),)
    assert disk.written_as == (("sda1", "disk.used", (("host", "a"),)),)
    assert fridge.matches("°C") and disk.matches("sda1")
    assert not index.has_detours


def test_a_device_token_reaches_no_series_of_another_device(index):
    old = index.add(Series("sda1", "disk.used", (("host", "a"),)))
    index.inlet(Series("Kitchen", "sensor.fridge", (), "°C", "Fridge", "Kitchen"))
    series, _ = read(index, f"°C,{FRIDGE} value=4\ndisk,device=sda1,host=a used=1", "a")
    assert {one.device for one in series} == {"a"} and not index[old].fate
    assert LineParser(index).parse(b"disk,device=sda1,host=b used=1", device="a").rejected == 1
