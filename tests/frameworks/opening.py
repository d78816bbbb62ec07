"""A conversation that the agent opens, and in which the user hands over a file."""

from order_desk import scenario

#: The file, in base64.
PDF = "JVBERi0xLjQ="


def request_with_file(app):
    """Runs it, and returns the body of the model's last request."""
    answer = app.model.script
    app.model.script = lambda request: answer(request) if "Thanks" in request.text else "Hello."
    app.configure("agent.io: {may_open: true, input: [text, file]}").write("bill.pdf", "%PDF-1.4")
    turn = {"message": "Thanks", "files": ["bill.pdf"]}

    run = app.run([{**scenario("a", turn, says=["Hello"]), "agent_opens": True}], trials=1).assert_passed()

    assert run.replies("a") == [["Hello."], ["You are welcome."]]
    return app.model.requests[-1].body
