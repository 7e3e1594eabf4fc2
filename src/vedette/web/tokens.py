"""Routes for tokens."""

from typing import Annotated

from fastapi import APIRouter, Response
from msgspec import structs

from vedette.core.access import Grant
from vedette.core.errors import NotFoundError
from vedette.core.times import to_seconds
from vedette.web.access import Administering, TheFrontServices, needs
from vedette.web.bodies import documented, json_body
from vedette.web.replies import json_reply

router = APIRouter(prefix="/api/tokens", tags=["Tokens"])


@router.post("", openapi_extra=documented(Grant))
def create_token(
    services: TheFrontServices, caller: Administering, grant: Annotated[Grant, json_body(Grant)]
) -> Response:
    """Create a token. The reply is the only place where the token is ever shown."""
    id_, secret = services.store.tokens.create(grant, services.clock(), by=caller)
    services.audit(caller.who, "created a token", grant.describe_token(id_))
    return json_reply(
        {"id": id_, "token": secret, **structs.asdict(grant)}, headers={"Cache-Control": "no-store"}
    )


@router.get("", dependencies=[needs("administer")])
def list_tokens(services: TheFrontServices) -> Response:
    """List the tokens. `user` made one or signed in, and `user_removed` says that they are gone."""
    users = {"", *(user.name for user in services.store.users.all())}
    return json_reply(
        [
            {
                "id": token.id,
                "use": token.use,
                "created": to_seconds(token.created_ns),
                **structs.asdict(token.grant),
                "user_removed": token.grant.user not in users,
            }
            for token in services.store.tokens.all(services.clock())
        ]
    )


@router.delete("/{id}", status_code=204)
def revoke_token(services: TheFrontServices, caller: Administering, id: str) -> None:
    which = services.store.tokens.describe(id, services.clock())
    if not services.store.tokens.revoke(id):
        raise NotFoundError(f'There is no token "{id}".')
    services.audit(caller.who, "revoked a token", which)
