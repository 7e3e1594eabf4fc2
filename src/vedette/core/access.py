"""Who may do what."""

import re
from enum import StrEnum
from typing import Literal

from msgspec import Struct

from vedette.core.errors import InputError

Permission = Literal["write", "view", "respond", "administer", "forward"]


class Role(StrEnum):
    ADMIN = "admin"
    OPERATOR = "operator"
    VIEWER = "viewer"
    WRITER = "writer"
    DEVICE = "device"
    SITE = "site"


_PERMISSIONS: dict[Role, set[Permission]] = {
    Role.ADMIN: {"write", "view", "respond", "administer"},
    Role.OPERATOR: {"view", "respond"},
    Role.VIEWER: {"view"},
    Role.WRITER: {"write"},
    Role.DEVICE: {"write"},
    Role.SITE: {"forward"},
}


class Grant(Struct, frozen=True, forbid_unknown_fields=True):
    """What a token stands for. The role `device` may write only as the device named.

    The role `site` may only forward, as the site that has the token's name.
    """

    role: Role
    device: str | None = None
    name: str = ""

    def __post_init__(self) -> None:
        if self.role == Role.DEVICE and not self.device:
            raise InputError("A token with the role device needs the device's name.")
        if self.role != Role.DEVICE and self.device is not None:
            raise InputError(f"A token with the role {self.role} can't be limited to one device.")
        if self.role == Role.SITE and not re.fullmatch(r"\w([\w .-]{0,62}\w)?", self.name):
            raise InputError(
                'A token with the role site needs the site\'s name, like "north-shed": up to 64 letters and '
                "digits, with spaces, dots or hyphens between them."
            )

    @property
    def who(self) -> str:
        """Return the name that stands for the bearer in the audit log."""
        return self.name or self.device or f"a token with the role {self.role}"

    def describe_token(self, id_: str) -> str:
        """Say which of the tokens with this grant is meant, for the audit log."""
        name = self.name or self.device
        return f"{f'For {name}, with' if name else 'With'} the role {self.role} and the id {id_}"

    def allows(self, permission: Permission) -> bool:
        return permission in _PERMISSIONS[self.role]


class Caller(Grant, frozen=True):
    """A grant with the user who answers for it: the one who signed in, or who made the token."""

    user: str = ""
    """Empty for what comes from a sign-in link, the command line or the environment."""


def lesser_roles(role: Role) -> list[Role]:
    """Return the roles that may do nothing more than this one, including itself."""
    return [other for other in Role if _PERMISSIONS[other] <= _PERMISSIONS[role]]


def user_of(grant: Grant) -> str:
    return grant.user if isinstance(grant, Caller) else ""


def only_as(device: str) -> str:
    """Return the reason given when a device's token is used for another device."""
    return f'the token may only write for the device "{device}"'
