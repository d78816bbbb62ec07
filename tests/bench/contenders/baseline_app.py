"""The mock that a team would write for itself in FastAPI, made as fast as it reasonably can be.

It validates arguments and checks a token, as Mockyard does. It keeps no journal and nothing survives a restart.
The state is in memory, so it is one process.
"""

import copy
import gc
import os
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson
from fastapi import FastAPI, HTTPException, Request, Response
from pydantic import BaseModel

from ..retail import World, read_world

WORLD = read_world(Path(os.environ["RETAIL"]))
WORLD_TEXT = orjson.dumps(WORLD)
OWNER_TOKEN = os.environ["OWNER_TOKEN"]


@dataclass
class Session:
    token: str
    world: World
    seq: int = 0

    def get(self, entity: str, id: str) -> Any:
        if id not in self.world[entity]:
            raise HTTPException(404, f"{entity} not found")
        return self.world[entity][id]

    def move(self, order_id: str, address: dict[str, str]) -> Any:
        order = self.get("order", order_id)
        if order["status"] != "pending":
            raise HTTPException(409, "non-pending order cannot be modified")
        order["address"] = address
        return order

    def answer(self, result: object) -> Response:
        self.seq += 1
        # A ready-made response skips FastAPI's slow generic encoder.
        return Response(orjson.dumps({"seq": self.seq, "result": result}), media_type="application/json")


class OrderId(BaseModel, extra="forbid"):
    order_id: str


class UserId(BaseModel, extra="forbid"):
    user_id: str


class ProductId(BaseModel, extra="forbid"):
    product_id: str


class NewAddress(OrderId):
    address1: str
    address2: str
    city: str
    state: str
    country: str
    zip: str


app = FastAPI(openapi_url=None, telemetry={"tracing": False, "metrics": False, "logs": False})
sessions: dict[str, Session] = {}


def require_token(request: Request, token: str) -> None:
    if not secrets.compare_digest(request.headers.get("authorization", ""), f"Bearer {token}"):
        raise HTTPException(401)


def session_of(request: Request) -> Session:
    """Called directly, which is faster than `Depends`."""
    session = sessions.get(request.path_params["id"])
    if session is None:
        raise HTTPException(404, "session not found")
    require_token(request, session.token)
    return session


@app.post("/sessions/{id}/tools/get_order_details")
async def get_order_details(request: Request, args: OrderId) -> Response:
    session = session_of(request)
    return session.answer(session.get("order", args.order_id))


@app.post("/sessions/{id}/tools/get_user_details")
async def get_user_details(request: Request, args: UserId) -> Response:
    session = session_of(request)
    return session.answer(session.get("user", args.user_id))


@app.post("/sessions/{id}/tools/get_product_details")
async def get_product_details(request: Request, args: ProductId) -> Response:
    session = session_of(request)
    return session.answer(session.get("product", args.product_id))


@app.post("/sessions/{id}/tools/modify_pending_order_address")
async def modify_pending_order_address(request: Request, args: NewAddress) -> Response:
    session = session_of(request)
    return session.answer(session.move(args.order_id, args.model_dump(exclude={"order_id"})))


@app.post("/sessions", status_code=201)
async def open_session(request: Request, reparse: bool = False) -> dict[str, str]:
    require_token(request, OWNER_TOKEN)
    id, token = secrets.token_hex(10), secrets.token_hex(24)
    sessions[id] = Session(token, orjson.loads(WORLD_TEXT) if reparse else copy.deepcopy(WORLD))
    # Otherwise every full garbage collection would walk every world.
    gc.freeze()
    return {"url": f"/sessions/{id}", "token": token}


@app.get("/sessions/{id}")
async def session_status(request: Request) -> dict[str, int]:
    return {"seq": session_of(request).seq}


@app.delete("/sessions/{id}", status_code=204)
async def delete_session(request: Request, id: str) -> None:
    session_of(request)
    del sessions[id]
