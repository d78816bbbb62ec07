"""What the session client sends."""

from processes import PARENT, SAMPLED, TRACE, python
from receiver import Loopback


class Recorder(Loopback):
    def __init__(self):
        super().__init__()
        self.headers = []

    def answer(self, path, headers, body):
        self.headers.append(headers)
        return "application/json", b'{"seq": 1, "result": null}'


def test_it_sends_the_current_span_without_baggage_and_imports_nothing_itself(project):
    with Recorder() as service:
        program = f"""
            import sys, plurai
            session = plurai.Session({service.url!r}, "token")
            session.call("keep")
            assert "opentelemetry" not in sys.modules

            from opentelemetry import baggage, context, trace
            session.call("keep")
            span = trace.SpanContext(0x{TRACE}, 0x{PARENT}, False, trace.TraceFlags(1), trace.TraceState([("a", "7")]))
            context.attach(baggage.set_baggage("user", "u_1"))
            with trace.use_span(trace.NonRecordingSpan(span)):
                session.call("keep")
        """
        python(project, program, {})
    sent = [(headers["traceparent"], headers["tracestate"], headers["baggage"]) for headers in service.headers]
    assert sent == [(None, None, None), (None, None, None), (SAMPLED, "a=7", None)]
