"""The flows of OpenAI's Responses guide and OCI's MCP guide, through the relay. Prints each answer."""

import json

from openai import OpenAI

responses = OpenAI().responses
crm = [{"type": "mcp", "server_label": "crm"}]

asked = responses.create(model="m", tools=crm, input="Look up customer 123")
approval = {"type": "mcp_approval_response", "approve": True, "approval_request_id": asked.output[-1].id}
with responses.stream(model="m", tools=crm, previous_response_id=asked.id, input=[approval]) as stream:
    approved = stream.get_final_response()
further = responses.create(model="m", tools=crm, previous_response_id=approved.id, input="Thanks")

dice = {
    "type": "mcp",
    "server_label": "dice",
    "server_url": "relay",
    "server_description": "Rolls dice.",
    "require_approval": "never",
    "allowed_tools": ["roll_dice"],
}
events = responses.create(model="m", tools=[dice], input="Roll 2d1", stream=True, store=False)
rolled = "".join(event.delta for event in events if event.type == "response.output_text.delta")

print(json.dumps([approved.output_text, further.output_text, rolled]))
