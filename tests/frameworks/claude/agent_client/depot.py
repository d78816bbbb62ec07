import sys

from claude_agent_sdk import (
    AssistantMessage,
    ClaudeAgentOptions,
    ClaudeSDKClient,
    PermissionResultAllow,
    PermissionResultDeny,
    TextBlock,
)


async def only_own_orders(tool_name, tool_input, context):
    if tool_name == "mcp__parcels__track_parcel" and tool_input["order_id"] == "o_0":
        return PermissionResultDeny(message="that order is another customer's")
    return PermissionResultAllow()


async def answer(question: str) -> str:
    options = ClaudeAgentOptions(
        model="claude-sonnet-4-5",
        tools=[],
        mcp_servers={"parcels": {"command": sys.executable, "args": ["parcel_server.py"]}},
        permission_mode="default",
        can_use_tool=only_own_orders,
    )
    said = []
    async with ClaudeSDKClient(options=options) as client:
        await client.query(question)
        async for message in client.receive_response():
            if isinstance(message, AssistantMessage):
                said += [block.text for block in message.content if isinstance(block, TextBlock)]
    return "".join(said)
