"""What each framework's tests share: its environment, a scripted model, and a project to scan and run."""

from rig.model import Call, Model, Request, by_turn, call
from rig.project import Project, Run

__all__ = ["Call", "Model", "Project", "Request", "Run", "by_turn", "call"]
