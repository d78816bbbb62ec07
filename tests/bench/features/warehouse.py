"""A seeded world of any size, with the answers that its tools must give."""

import json
import random
import shutil
from pathlib import Path
from typing import Any

from ..settings import Settings

ITEMS_A_SHELF = 10
WRITE_TOOL = "label_item"


class Warehouse:
    def __init__(self, settings: Settings, size: int) -> None:
        draws = random.Random(settings.seed)
        self.size = size
        self._shelves = max(1, size // ITEMS_A_SHELF)
        self._stock = [draws.randrange(500) for _ in range(size)]
        self._cents = [draws.randrange(100, 100_000) for _ in range(size)]
        self.total_stock = sum(self._stock)
        self.folder = settings.new_folder() / "plurai_sim"
        shutil.copytree(Path(__file__).with_name("plurai_sim"), self.folder)
        with (self.folder / "items.jsonl").open("w") as records:
            records.writelines(json.dumps(self.item(index)) + "\n" for index in range(size))

    def item(self, index: int) -> dict[str, Any]:
        return {
            "item_id": f"item_{index}",
            "shelf": f"shelf_{index % self._shelves}",
            "label": f"Part number {index}",
            "stock": self._stock[index],
            "price": self._cents[index] / 100,
        }

    def shelf_of(self, index: int) -> list[dict[str, Any]]:
        """The items that share a shelf with this one. They are spread through the whole file."""
        return [self.item(other) for other in range(index % self._shelves, self.size, self._shelves)]
