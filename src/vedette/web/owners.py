"""Which partitions a request is about. On one machine, that is always the one."""

from fastapi import Request

from vedette.core.errors import NotFoundError
from vedette.core.partitions import SiteQuestion
from vedette.engine.services import Services


class HasDevice(SiteQuestion[bool], frozen=True):
    name: str


def answer_questions(services: Services) -> None:
    index = services.store.series
    services.store.partitions.on(
        HasDevice, lambda asked: bool(index.of_device(index.device_named(asked.name)))
    )


def own_device(services: Services, name: str) -> str:
    """Return the device that goes by a name, or have the request sent to the partition that has it."""
    partitions = services.store.partitions
    if (home := partitions.home_of(name)) is None:
        partitions.require_holder(HasDevice(name))
    partitions.require(home)
    return services.store.series.device_named(name)


def named_partition(request: Request) -> int | None:
    """Return the partition that the caller has named with `?partition=N`, which no call needs."""
    partitions = request.app.state.services.store.partitions
    if not partitions.is_cluster or (named := request.query_params.get("partition")) is None:
        return None
    if named not in map(str, range(partitions.count)):
        raise NotFoundError(f'There is no partition "{named}". They are 0 to {partitions.count - 1}.')
    return int(named)
