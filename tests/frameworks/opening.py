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


def run_with_files(app, *files):
    """The user hands over these, of `bill.pdf`, `note.txt`, `photo.png`, `parts.zip` or addresses."""
    app.configure("agent.io: {input: [text, file, image_url]}").write("bill.pdf", "%PDF-1.4").write("note.txt", "note")
    app.write("photo.png", "picture").write("parts.zip", "PK")
    return app.run([scenario("a", {"message": "Thanks", "files": list(files)}, says=["welcome"])], trials=1)


def assert_files_reach_openai(app):
    run_with_files(app, "bill.pdf", "note.txt", "photo.png").assert_passed()

    _, bill, note, photo = app.model.requests[-1].body["messages"][-1]["content"]
    assert bill["file"] == {"filename": "bill.pdf", "file_data": f"data:application/pdf;base64,{PDF}"}
    assert note["file"] == {"filename": "note.txt", "file_data": "data:text/plain;base64,bm90ZQ=="}
    assert photo["image_url"]["url"] == "data:image/png;base64,cGljdHVyZQ=="


def assert_undeliverable(app, file):
    app.model.requests.clear()

    run = run_with_files(app, file)

    assert (run.verdicts, app.model.requests) == ({"a": ["error"]}, [])
    assert f"the harness cannot give the agent {file}" in str(run.report)
