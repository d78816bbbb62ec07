import sys
from pathlib import Path

# For `rig`, which has the scripted model.
sys.path.append(str(Path(__file__).resolve().parents[1] / "frameworks"))
