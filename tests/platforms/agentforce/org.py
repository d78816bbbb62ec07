"""An org's OAuth, query, metadata and Agent APIs on loopback. A script takes the place of the agent's model."""

import hashlib
import json
import re
import secrets
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import httpx2

from . import metadata
from .metadata import Action, Forwarder, Version

AGENT_API = "/einstein/ai-agent/v1"
CLIENT_ID, CLIENT_SECRET = "stand-in-client", "stand-in secret&=+"
GREETING = "Hello, how can I help?"
PAGE = 2
ARTICLE_FIELDS = [
    {"name": "Summary", "type": "textarea", "custom": False, "htmlFormatted": False},
    {"name": "Answer__c", "type": "textarea", "custom": True, "htmlFormatted": True},
    {"name": "Note__c", "type": "textarea", "custom": True, "htmlFormatted": False},
    {"name": "Rank__c", "type": "double", "custom": True, "htmlFormatted": False},
]
TOOLING = {
    "ApexClass": "Id Name Body NamespacePrefix",
    "GenAiPlannerDefinition": "Id DeveloperName",
    "GenAiPlannerFunctionDef": "PlannerId Plugin",
    "GenAiPluginDefinition": "Id DeveloperName PlannerId",
    "GenAiPluginFunctionDef": "PluginId Function",
    "GenAiFunctionDefinition": (
        "Id DeveloperName LocalDeveloperName PlannerId PluginId InvocationTarget InvocationTargetType"
    ),
}
DATA = {
    "Organization": "IsSandbox",
    "BotDefinition": "Id DeveloperName AgentType BotUserId",
    "BotVersion": "Id DeveloperName BotDefinitionId Status SystemModstamp",
    "PermissionSetAssignment": "Id AssigneeId PermissionSet.Name",
    "Knowledge__kav": (
        "UrlName Language Title Summary PublishStatus IsVisibleInApp IsVisibleInCsp IsVisibleInPkb IsVisibleInPrm"
        " Answer__c Note__c"
    ),
}


@dataclass
class Use:
    """The agent uses an action, and says what it gave."""

    action: str
    inputs: dict = field(default_factory=dict)


@dataclass
class Response(Exception):
    """Raised, or as a step of the script, it is the whole response."""

    status: int
    body: object = ""


class Hang:
    """The agent does not answer."""


class Drop(Exception):
    """The connection is closed without an answer."""


class ApexError(Exception):
    pass


@dataclass
class Conversation:
    variables: dict
    sequence: int = 0
    heard: list[str] = field(default_factory=list)
    awaiting: Use | None = None
    is_over: bool = False
    was_deleted: bool = False


def record_id(prefix: str, name: str) -> str:
    return prefix + hashlib.sha256(name.encode()).hexdigest()[:12] + "AAA"


def rest_error(status: int, code: str, message: str) -> Response:
    return Response(status, [{"errorCode": code, "message": message}])


def agent_error(status: int, error: str, message: str) -> Response:
    return Response(status, {"status": status, "error": error, "message": message})


def said(text: str, kind: str = "Inform") -> dict:
    return {"type": kind, "id": secrets.token_hex(8), "message": text, "isContentSafe": True, "result": []}


class Org:
    def __init__(self, bot: str, agent_type: str):
        self.bot, self.agent_type = bot, agent_type
        self.bot_id = record_id("0Xx", bot)
        self.user_id = None if agent_type == "AgentforceEmployeeAgent" else record_id("005", bot)
        self.is_sandbox = True
        self.has_assigned_permissions = True
        self.files: metadata.Files = {}
        self.versions: dict[str, Version] = {}
        self.active: str | None = None
        self.articles: list[dict] | None = []
        # What the agent does on each message: steps that are a Use, a message, a Response, Hang, Drop or a function.
        self.script: dict[str, list] = {}
        # Responses that take the place of those whose request matches a pattern.
        self.outages: dict[str, Response] = {}
        self.tokens: set[str] = set()
        self.connections = 0
        self.conversations: dict[str, Conversation] = {}
        self.real_calls: list[str] = []
        self.is_hanging, self._closing = threading.Event(), threading.Event()
        self._pages: dict[str, list] = {}
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.org = self
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self) -> None:
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def settings(self) -> dict[str, str]:
        return {
            "SF_INSTANCE_URL": self.url,
            "SF_CLIENT_ID": CLIENT_ID,
            "SF_CLIENT_SECRET": CLIENT_SECRET,
            "SF_AGENT_API_URL": self.url + AGENT_API,
        }

    def deploy(self, project: Path, activate: bool = True) -> None:
        """Lays an SFDX project over what is there. An Agent Script is published as a new version."""
        for package in json.loads((project / "sfdx-project.json").read_text())["packageDirectories"]:
            for path in (project / package["path"]).rglob("*.*"):
                name = path.relative_to(project / package["path"]).as_posix().removeprefix("main/default/")
                self.files[name] = path.read_text()
        if f"aiAuthoringBundles/{self.bot}/{self.bot}.agent" in self.files:
            name = f"v{len(self.versions) + 1}"
            self.versions[name] = metadata.published_version(self.files, self.bot, name)
        else:
            for name in re.findall(rf"bots/{self.bot}/(v\d+)\.", " ".join(self.files)):
                self.versions[name] = metadata.built_version(self.files, self.bot, name)
        latest = max(self.versions, key=lambda name: int(name[1:]))
        metadata.check_classes(self.files, self.versions[latest])
        if activate:
            self.active = latest

    def answer(self, method: str, url: str, headers, body: str) -> object:
        path, query = urlsplit(url).path, dict(parse_qsl(urlsplit(url).query))
        for pattern, response in self.outages.items():
            if re.search(pattern, f"{method} {path} {query.get('q', '')}"):
                raise response
        if (method, path) == ("POST", "/services/oauth2/token"):
            return self._token(dict(parse_qsl(body)))
        if soap := re.fullmatch(r"/services/Soap/m/([\d.]+)", path):
            return self._read_metadata(float(soap[1]), headers, body)
        if headers.get("Authorization", "").removeprefix("Bearer ") not in self.tokens:
            raise rest_error(401, "INVALID_SESSION_ID", "Session expired or invalid")
        if method == "POST" and headers.get_content_type() != "application/json":
            raise agent_error(500, "UnsupportedMediaTypeStatusException", "The content type is not supported")
        match method, re.sub(rf"^({AGENT_API}|/services/data/v\d+\.0)/", "", path).split("/"):
            case "GET", ["query"]:
                return self._page(self._select(query["q"], DATA))
            case "GET", ["tooling", "query"]:
                return self._page(self._select(query["q"], TOOLING))
            case "GET", ["query", cursor]:
                return self._page(self._pages.pop(cursor))
            case "GET", ["sobjects", "Knowledge__kav", "describe"] if self.articles is not None:
                return {"fields": ARTICLE_FIELDS}
            case "POST", ["actions", "custom", "apex", "MockyardSession"]:
                return self._reach(json.loads(body)["inputs"][0])
            case "POST", ["agents", bot_id, "sessions"]:
                return self._start(bot_id, json.loads(body))
            case "POST", ["sessions", key, "messages"]:
                return {"messages": self._turn(self.conversations[key], json.loads(body)["message"])}
            case "DELETE", ["sessions", key]:
                return self._end(self.conversations[key], headers.get("x-session-end-reason"))
        raise rest_error(404, "NOT_FOUND", "The requested resource does not exist")

    def _token(self, form: dict) -> dict:
        if form != {"grant_type": "client_credentials", "client_id": CLIENT_ID, "client_secret": CLIENT_SECRET}:
            raise Response(400, {"error": "invalid_client", "error_description": "invalid client credentials"})
        token = f"jwt.{secrets.token_hex(16)}"
        self.tokens.add(token)
        return {"access_token": token, "instance_url": self.url, "token_type": "Bearer"}

    def _read_metadata(self, api_version: float, headers, body: str) -> str:
        def envelope(content: str) -> str:
            return (
                '<soapenv:Envelope xmlns:soapenv="http://schemas.xmlsoap.org/soap/envelope/"'
                f' xmlns="http://soap.sforce.com/2006/04/metadata"><soapenv:Body>{content}</soapenv:Body>'
                "</soapenv:Envelope>"
            )

        def fault(text: str) -> Response:
            return Response(500, envelope(f'<soapenv:Fault><faultstring xmlns="">{text}</faultstring></soapenv:Fault>'))

        request = metadata.parse(body)
        if headers.get_content_type() != "text/xml" or "SOAPAction" not in headers:
            raise fault("SOAPAction HTTP header missing")
        if api_version < 68 or request.findtext("Header/SessionHeader/sessionId") not in self.tokens:
            raise fault("INVALID_SESSION_ID: Invalid Session ID found in SessionHeader")
        if request.findtext("Body/readMetadata/type") != "BotVersion":
            raise fault("INVALID_TYPE: This type of metadata is not available for this organization")
        bot, _, name = request.findtext("Body/readMetadata/fullNames").partition(".")
        xml = self.versions[name].xml if bot == self.bot and name in self.versions else "<BotVersion></BotVersion>"
        fields = re.search(r"<BotVersion[^>]*>(.*)</BotVersion>", xml, re.DOTALL)[1]
        return envelope(f"<readMetadataResponse><result><records>{fields}</records></result></readMetadataResponse>")

    def _tables(self) -> dict[str, list[dict]]:
        tables: dict[str, list[dict]] = {name: [] for name in TOOLING | DATA}

        def add(table: str, *values: object) -> None:
            row = dict(zip((TOOLING | DATA)[table].split(), values, strict=True))
            if row not in tables[table]:
                tables[table].append(row)

        def add_action(action: Action, planner: str | None, plugin: str | None) -> str:
            own = record_id("172", action.developer_name)
            target = record_id("01p", action.target) if action.kind == "apex" else action.target
            owners = (planner, plugin) if action.local_name else (None, None)
            add("GenAiFunctionDefinition", own, action.developer_name, action.local_name, *owners, target, action.kind)
            return own

        add("Organization", self.is_sandbox)
        add("BotDefinition", self.bot_id, self.bot, self.agent_type, self.user_id)
        if self.has_assigned_permissions:
            add("PermissionSetAssignment", record_id("0Pa", ""), self.user_id, "Mockyard")
        tables["Knowledge__kav"] = self.articles or []
        for path, body in self.files.items():
            if found := re.fullmatch(r"classes/(\w+)\.cls", path):
                add("ApexClass", record_id("01p", found[1]), found[1], body.rstrip(), None)
        for name, version in self.versions.items():
            status = "Active" if name == self.active else "Inactive"
            add("BotVersion", record_id("0X9", name), name, self.bot_id, status, "2027-01-01T00:00:00.000+0000")
            planner = record_id("16j", version.planner)
            add("GenAiPlannerDefinition", planner, version.planner)
            for own in [add_action(action, planner, None) for action in version.actions] + version.standard:
                add("GenAiPlannerFunctionDef", planner, own)
            for topic in version.topics:
                plugin = record_id("179", topic.name)
                add("GenAiPluginDefinition", plugin, topic.name, planner if topic.is_local else None)
                add("GenAiPlannerFunctionDef", planner, plugin[:15])
                for action in topic.actions:
                    add("GenAiPluginFunctionDef", plugin, add_action(action, None, plugin))
        return tables

    def _select(self, soql: str, known: dict[str, str]) -> list[dict]:
        columns, table, where = re.fullmatch(r"SELECT (.+) FROM (\w+)(?: WHERE (.+))?", soql).groups()
        columns = [column.strip() for column in columns.split(",")]
        conditions = [condition.split(" ", 2) for condition in where.split(" AND ")] if where else []
        if table not in known:
            raise rest_error(400, "INVALID_TYPE", f"sObject type '{table}' is not supported.")
        for column in columns + [condition[0] for condition in conditions]:
            if column not in known[table].split():
                raise rest_error(400, "INVALID_FIELD", f"No such column '{column}' on entity '{table}'.")

        def holds(value: object, operator: str, literal: str) -> bool:
            if operator == "LIKE":
                return value.startswith(literal.strip("'%"))
            return value == (None if literal == "null" else literal.strip("'"))

        rows = [row for row in self._tables()[table] if all(holds(row[key], *rest) for key, *rest in conditions)]
        return [{"attributes": {"type": table}} | {column: row.get(column) for column in columns} for row in rows]

    def _page(self, rows: list[dict]) -> dict:
        page = {"totalSize": len(rows), "done": len(rows) <= PAGE, "records": rows[:PAGE]}
        if not page["done"]:
            cursor = secrets.token_hex(8)
            self._pages[cursor] = rows[PAGE:]
            page["nextRecordsUrl"] = f"/services/data/v66.0/query/{cursor}"
        return page

    def _callout(self, apex_class: str, method: str, inputs: dict, path: str, body: dict | None = None) -> dict:
        permissions = self.files.get("permissionsets/Mockyard.permissionset-meta.xml", "<PermissionSet/>")
        if apex_class not in metadata.texts(metadata.parse(permissions), "classAccesses[enabled='true']/apexClass"):
            raise ApexError(f"You do not have access to the Apex class named '{apex_class}'.")
        url, token = inputs.get("mockyardUrl"), inputs.get("mockyardToken")
        if not url or not token:
            raise ApexError("This action is mocked, and was given no session.")
        sites = [metadata.parse(text) for name, text in self.files.items() if name.startswith("remoteSiteSettings/")]
        origin = "{0.scheme}://{0.netloc}".format(urlsplit(url))
        if (origin, "true") not in [(site.findtext("url"), site.findtext("isActive")) for site in sites]:
            raise ApexError(f"Unauthorized endpoint, please check Setup->Security->Remote site settings: {origin}")
        headers = {"Authorization": f"Bearer {token}"}
        response = httpx2.request(method, url + path, json=body, headers=headers, trust_env=False, timeout=60)
        if response.status_code != 200:
            raise ApexError(f"Mockyard answered {response.status_code}: {response.text}")
        return response.json()

    def _reach(self, inputs: dict) -> list:
        try:
            self._callout("MockyardSession", "GET", inputs, "/tools")
        except ApexError as error:
            errors = [{"statusCode": "UNKNOWN_EXCEPTION", "message": str(error)}]
            raise Response(400, [{"actionName": "MockyardSession", "isSuccess": False, "errors": errors}]) from error
        return [{"actionName": "MockyardSession", "isSuccess": True, "errors": None, "outputValues": None}]

    def _start(self, bot_id: str, request: dict) -> dict:
        if bot_id != self.bot_id or not self.active:
            raise agent_error(400, "BadRequestException", "The agent id is not valid")
        if request["instanceConfig"]["endpoint"] != self.url:
            raise agent_error(500, "EngineConfigLookupException", "No configuration for this endpoint")
        if request["bypassUser"] != bool(self.user_id):
            raise agent_error(400, "BadRequestException", "Invalid user ID provided on start session")
        kinds = {"Text": str, "Date": str, "DateTime": str, "Boolean": bool, "Number": int | float, "Json": dict}
        for variable in request["variables"]:
            is_settable = variable["name"] in self.versions[self.active].settable
            if not is_settable or not isinstance(variable["value"], kinds[variable["type"]]):
                raise agent_error(400, "BadRequestException", f"{variable['name']} cannot be set to this by the API")
        key = f"session-{request['externalSessionKey']}"
        if key in self.conversations:
            raise agent_error(400, "BadRequestException", "This session key is in use")
        self.conversations[key] = Conversation({each["name"]: each["value"] for each in request["variables"]})
        return {"sessionId": key, "messages": [said(GREETING)]}

    def _end(self, conversation: Conversation, reason: str | None) -> dict:
        if reason != "UserRequest":
            raise agent_error(400, "ConstraintViolationException", "x-session-end-reason is missing")
        conversation.was_deleted = True
        if conversation.is_over:
            raise agent_error(404, "NotFoundException", "The session has ended")
        conversation.is_over = True
        return {"messages": [{"type": "SessionEnded", "id": secrets.token_hex(8), "reason": "ClientRequest"}]}

    def _turn(self, conversation: Conversation, message: dict) -> list[dict]:
        if conversation.is_over:
            raise agent_error(404, "NotFoundException", "The session has ended")
        if message["type"] != "Text" or message["sequenceId"] <= conversation.sequence:
            raise agent_error(400, "BadRequestException", "The message is out of sequence")
        conversation.sequence = message["sequenceId"]
        conversation.heard.append(message["text"])
        if use := conversation.awaiting:
            conversation.awaiting = None
            return [self._perform(conversation, use) if message["text"] == "Yes" else said("I have left it.")]
        messages = []
        for step in self.script[message["text"]]:
            if isinstance(step, Response) or step is Drop:
                raise step
            if step is Hang:
                self.is_hanging.set()
                self._closing.wait()
                raise Drop
            if callable(step):
                step()
            elif not isinstance(step, Use):
                messages.append(step)
                conversation.is_over |= step["type"] in ("SessionEnded", "Escalate")
            elif self._action(step).confirm:
                conversation.awaiting = step
                messages.append(said("Shall I go ahead?", "Confirm"))
            else:
                messages.append(self._perform(conversation, step))
        return messages

    def _action(self, use: Use) -> Action:
        """`Topic.Action` picks the action as that topic has it."""
        version, (topic, _, name) = self.versions[self.active], use.action.rpartition(".")
        actions = [each for own in version.topics if own.name.startswith(topic) for each in own.actions]
        return next(each for each in actions + version.actions if (each.local_name or each.developer_name) == name)

    def _perform(self, conversation: Conversation, use: Use) -> dict:
        action = self._action(use)
        forwarder = action.kind == "apex" and Forwarder.read(self.files.get(f"classes/{action.target}.cls", ""))
        if not forwarder:
            self.real_calls.append(action.target)
            return said(f"{action.target} ran for real.")
        inputs = use.inputs | {name: conversation.variables.get(variable) for name, variable in action.bound.items()}
        given = {name: value for name, value in inputs.items() if name in forwarder.inputs and value is not None}
        arguments = {name: value for name, value in given.items() if name not in ("mockyardUrl", "mockyardToken")}
        try:
            reply = self._callout(action.target, "POST", given, f"/tools/{forwarder.tool}", arguments)
            if "error" in reply:
                raise ApexError(reply["error"]["message"])
        except ApexError as error:
            return said(f"That did not work: {error}")
        result = reply["result"] if isinstance(reply["result"], dict) else {forwarder.first_output: reply["result"]}
        return said(json.dumps({name: result[name] for name in action.outputs if name in result}))


class Handler(BaseHTTPRequestHandler):
    def setup(self) -> None:
        self.server.org.connections += 1
        super().setup()

    def respond(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        try:
            status, content = 200, self.server.org.answer(self.command, self.path, self.headers, body)
        except Response as response:
            status, content = response.status, response.body
        except Drop:
            return
        data = (content if isinstance(content, str) else json.dumps(content)).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", "text/xml" if isinstance(content, str) else "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(data)

    do_GET = do_POST = do_DELETE = respond

    def log_message(self, *_: object) -> None:
        pass
