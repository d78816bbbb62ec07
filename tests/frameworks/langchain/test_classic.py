from rig.shop import assert_stops_without, assert_two_lookups


def test_an_executor_with_memory_in_its_module(project, model):
    run = assert_two_lookups(project().scan())

    assert model.requests[-1].texts("system") == ["You help u_ada with their orders."]
    assert run.tokens == (80, 16)


def test_a_tool_that_the_config_lacks_stops_the_run(project):
    assert_stops_without(project().scan(), "cancel_order")


def test_an_executor_wrapped_in_a_message_history(project, model):
    assert_two_lookups(project("agent_history").scan())

    assert model.requests[-1].texts("system") == ["You help u_ada with their orders."]


def stumbling(request):
    """A reply that does not parse, then a tool that does not exist, and then the right one."""
    steps = ["Hmm.", "Action: Lookup\nAction Input: o_1", "Action: Order Lookup\nAction Input: o_1"]
    if "Question: Thanks" in request.text:
        return "Final Answer: Welcome."
    return [*steps, "Final Answer: It is placed."][request.text.count("Observation:")]


def test_a_single_action_agent_with_its_own_parser(project, model):
    model.script = stumbling
    app = project("agent_react").scan().write("mocks.star", 'def Order_Lookup(world, order_id):\n    return "placed"\n')

    run = app.run([{"id": "ask", "turns": ["Where is o_1?", "Thanks"]}]).assert_passed()

    assert run.calls("ask") == [("Order_Lookup", {"order_id": "o_1"})]
    assert run.replies("ask") == [["It is placed."], ["Welcome."]]
    first, *_, answered, thanked = model.requests[5:]
    assert "Human:" not in first.text
    assert "Lookup is not a valid tool" in answered.text
    assert "Observation: placed" in answered.text
    assert "Human: Where is o_1?\nAI: It is placed." in thanked.text


def test_a_chain_of_its_own_class(project, model):
    model.script = lambda _: "billing"
    app = project("agent_chain").scan().write("mocks.star", 'def open_ticket(world, team):\n    return "t_7"\n')

    run = app.run([{"id": "triage", "turns": ["I was billed twice"]}]).assert_passed()

    assert model.requests[-1].text == "Which team handles this? I was billed twice"
    assert run.calls("triage") == [("open_ticket", {"team": "billing"})]
    assert run.replies("triage") == [["Ticket t_7 is with billing."]]
