"""Reads deployed files as an org would, and refuses those that do not fit together."""

import json
import re
from dataclasses import dataclass, field
from xml.etree import ElementTree

Files = dict[str, str]


class DeployError(Exception):
    pass


@dataclass
class Action:
    developer_name: str
    local_name: str | None
    kind: str
    target: str
    confirm: bool
    inputs: list[str]
    outputs: list[str]
    # The conversation variable that fills each input that the model does not.
    bound: dict[str, str] = field(default_factory=dict)


@dataclass
class Topic:
    name: str
    is_local: bool
    actions: list[Action]


@dataclass
class Version:
    planner: str
    topics: list[Topic]
    actions: list[Action]
    settable: set[str]
    xml: str
    standard: list[str] = field(default_factory=list)

    def every_action(self) -> list[Action]:
        return self.actions + [action for topic in self.topics for action in topic.actions]


@dataclass
class Forwarder:
    """What the stand-in makes of a generated class, as it runs no Apex."""

    tool: str
    first_output: str
    inputs: list[str]
    outputs: list[str]

    @classmethod
    def read(cls, body: str) -> "Forwarder | None":
        call = re.search(r"MockyardSession\.call\('(\w+)', given, '(\w+)'\)", body)
        if not call:
            return None
        halves = body.split("class Outputs")
        return cls(call[1], call[2], *(re.findall(r"@InvocableVariable public \S+ (\w+);", half) for half in halves))


def parse(text: str) -> ElementTree.Element:
    root = ElementTree.fromstring(text)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    for element in root.iter():
        tags = [child.tag for child in element]
        runs = [tag for index, tag in enumerate(tags) if index == 0 or tags[index - 1] != tag]
        if len(runs) != len(set(runs)):
            raise DeployError(f"an element is duplicated at this location in {element.tag}: {runs}")
    return root


def texts(element: ElementTree.Element, path: str) -> list[str]:
    return [found.text for found in element.findall(path)]


def function(files: Files, element: ElementTree.Element, name: str, folder: str) -> Action:
    schemas = (json.loads(files.get(f"{folder}/{side}/schema.json", "{}")) for side in ("input", "output"))
    inputs, outputs = (list(schema.get("properties", {})) for schema in schemas)
    if element.find("source") is not None and element.findtext("invocationTargetType") == "apex":
        raise DeployError(f"{name} is a copy of a standard action, and cannot have another target")
    return Action(
        name,
        element.findtext("localDeveloperName"),
        element.findtext("invocationTargetType"),
        element.findtext("invocationTarget"),
        element.findtext("isConfirmationRequired") == "true",
        inputs,
        outputs,
    )


def built_version(files: Files, bot: str, name: str) -> Version:
    xml = files[f"bots/{bot}/{name}.botVersion-meta.xml"]
    version = parse(xml)
    planner_name = version.findtext("conversationDefinitionPlanners/genAiPlannerName")
    bundle = f"genAiPlannerBundles/{planner_name}"
    planner = parse(files[f"{bundle}/{planner_name}.genAiPlannerBundle"])
    mappable: dict[str, tuple[Action, str]] = {}
    standard = []

    def actions(parent: ElementTree.Element, prefix: str, local_tag: str, local_folder: str) -> list[Action]:
        found = [(local, local.findtext("fullName"), local_folder) for local in parent.findall(local_tag)]
        for shared in texts(parent, "genAiFunctions/*"):
            if "__" in shared:
                standard.append(shared)
            else:
                element = parse(files[f"genAiFunctions/{shared}/{shared}.genAiFunction-meta.xml"])
                found.append((element, shared, "genAiFunctions"))
        result = []
        for element, own, folder in found:
            result.append(function(files, element, own, f"{folder}/{own}"))
            for attribute in element.findall("mappingAttributes"):
                mappable[f"{prefix}{own}.{attribute.findtext('name')}"] = (
                    result[-1],
                    attribute.findtext("parameterName"),
                )
        return result

    elements = {topic.findtext("fullName"): topic for topic in planner.findall("localTopics")}
    for shared in texts(planner, "genAiPlugins/genAiPluginName"):
        if "__" in shared:
            standard.append(shared)
        else:
            elements[shared] = parse(files[f"genAiPlugins/{shared}.genAiPlugin-meta.xml"])
    topics = [
        Topic(
            own, topic.tag == "localTopics", actions(topic, f"{own}.", "localActions", f"{bundle}/localActions/{own}")
        )
        for own, topic in elements.items()
    ]
    own_actions = actions(planner, "", "plannerActions", f"{bundle}/plannerActions")

    for mapping in planner.findall("attributeMappings"):
        attribute, variable = mapping.findtext("attributeName"), mapping.findtext("mappingTargetName")
        action, parameter = mappable.get(attribute, (None, None))
        if not action or parameter not in action.inputs:
            raise DeployError(f"there is no attribute {attribute}")
        if variable not in texts(version, "conversationVariables/developerName"):
            raise DeployError(f"there is no variable {variable}")
        action.bound[parameter] = variable

    settable = set(texts(version, "conversationVariables[visibility='External']/developerName"))
    linked = texts(parse(files[f"bots/{bot}/{bot}.bot-meta.xml"]), "contextVariables/developerName")
    return Version(planner_name, topics, own_actions, settable | {f"$Context.{own}" for own in linked}, xml, standard)


def outline(script: str) -> dict:
    """Each line of an Agent Script, with those that are under it."""
    root: dict = {}
    stack = [(-1, root)]
    for line in script.splitlines():
        text = line.strip()
        if not text or text.startswith("#"):
            continue
        indent, closed = len(line) - len(line.lstrip()), None
        while stack[-1][0] >= indent:
            closed = stack.pop()[0]
        if closed not in (None, indent) or text in stack[-1][1]:
            raise DeployError(f"this line is repeated, or wrongly indented: {line}")
        stack.append((indent, stack[-1][1].setdefault(text, {})))
    return root


def names(block: dict) -> list[str]:
    return [line.partition(":")[0].strip('"') for line in block]


def uses(block: dict):
    for line, children in block.items():
        if use := re.fullmatch(r"(?:run|\w+:) @actions\.(\w+)", line):
            yield use[1], dict(re.findall(r"with (\w+)=@variables\.(\w+)", "\n".join(children)))
        yield from uses(children)


def published_version(files: Files, bot: str, name: str) -> Version:
    script = outline(files[f"aiAuthoringBundles/{bot}/{bot}.agent"])
    variables = script.get("variables:", {})
    topics = []
    for heading, block in script.items():
        if not heading.startswith(("start_agent ", "subagent ", "topic ")):
            continue
        actions = {}
        for own, body in zip(names(block.get("actions:", {})), block.get("actions:", {}).values(), strict=True):
            [(kind, target)] = re.findall(r'^target: "(\w+)://(\w+)"$', "\n".join(body), re.MULTILINE)
            confirm = "require_user_confirmation: True" in body
            inputs, outputs = names(body.get("inputs:", {})), names(body.get("outputs:", {}))
            actions[own] = Action(f"{own}_{name}", own, kind, target, confirm, inputs, outputs)
        for own, bound in uses(block):
            if not set(bound) <= set(actions[own].inputs) or not set(bound.values()) <= set(names(variables)):
                raise DeployError(f"{own} is given an input or a variable that is not declared: {bound}")
            actions[own].bound = bound
        topics.append(Topic(f"{heading.split()[1].rstrip(':')}_{name}", True, list(actions.values())))

    settable = set()
    for own, (line, body) in zip(names(variables), variables.items(), strict=True):
        if ": linked " in line:
            settable.add(f"$Context.{own}")
        elif 'visibility: "External"' in body:
            settable.add(own)
    planner = f"{bot}_{name}"
    link = f"<conversationDefinitionPlanners><genAiPlannerName>{planner}</genAiPlannerName>"
    return Version(planner, topics, [], settable, f"<BotVersion>{link}</conversationDefinitionPlanners></BotVersion>")


def check_classes(files: Files, version: Version) -> None:
    for action in version.every_action():
        if action.kind == "apex" and action.target.startswith("Mockyard"):
            forwarder = Forwarder.read(files.get(f"classes/{action.target}.cls", ""))
            if not forwarder or f"classes/{action.target}.cls-meta.xml" not in files:
                raise DeployError(f"there is no class {action.target}")
            if set(action.inputs) != set(forwarder.inputs) or not set(action.outputs) <= set(forwarder.outputs):
                raise DeployError(f"the parameters of {action.developer_name} are not those of {action.target}")
