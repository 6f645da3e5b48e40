"""A FastMCP server with invented customers, behind a bearer token.

Usage: CRM_TOKEN=... python customer_lookup.py   (prints its port)
"""

import os
import socket

import uvicorn
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.server.fastmcp import FastMCP

CUSTOMERS = {"123": {"name": "Example Customer", "plan": "pro"}}


class OneToken:
    async def verify_token(self, token: str) -> AccessToken | None:
        if token != os.environ["CRM_TOKEN"]:
            return None
        return AccessToken(token=token, client_id="relay", scopes=[])


listener = socket.create_server(("127.0.0.1", 0))
port = listener.getsockname()[1]
origin = f"http://127.0.0.1:{port}"
server = FastMCP(
    "customers",
    token_verifier=OneToken(),
    auth=AuthSettings(issuer_url=origin, resource_server_url=f"{origin}/mcp"),
    log_level="ERROR",
)


@server.tool()
def get_customer(customer_id: str) -> dict[str, str]:
    """Find a customer by id."""
    return CUSTOMERS[customer_id]


@server.tool()
def list_customers() -> list[str]:
    """List every customer's id."""
    return list(CUSTOMERS)


@server.tool()
def delete_customer(customer_id: str) -> str:
    """Delete a customer."""
    del CUSTOMERS[customer_id]
    return "deleted"


print(port, flush=True)
uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="error")).run([listener])
