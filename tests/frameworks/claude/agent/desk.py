from claude_agent_sdk import AgentDefinition, ClaudeAgentOptions, HookMatcher
from tools import shop


async def no_sudo(input_data, tool_use_id, context):
    if input_data["tool_name"] == "Bash" and "sudo" in input_data["tool_input"]["command"]:
        denial = {"permissionDecision": "deny", "permissionDecisionReason": "sudo is not allowed"}
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **denial}}
    return {}


options = ClaudeAgentOptions(
    model="claude-sonnet-4-5",
    system_prompt="You run the order desk.",
    mcp_servers={"shop": shop},
    allowed_tools=[
        "mcp__shop__get_order",
        "mcp__shop__cancel_order",
        "mcp__shop__shipping_fee",
        "mcp__shop__search_policies",
        "Bash(touch:*)",
        "Write",
        "Edit",
        "WebFetch",
        "Agent",
    ],
    disallowed_tools=["Bash(touch secret:*)"],
    permission_mode="default",
    hooks={"PreToolUse": [HookMatcher(matcher="Bash", hooks=[no_sudo])]},
    agents={"scribe": AgentDefinition(description="Takes notes.", prompt="You take notes.")},
)
