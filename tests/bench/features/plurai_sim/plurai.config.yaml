# warehouse.py generates items.jsonl beside a copy of this file.
project: warehouse

tools:
  get_item: { mode: mock, descriptor: { args: { item_id: str } }, behavior: { get: item } }
  list_items: { mode: mock, descriptor: { args: { shelf: str } }, behavior: { list: item } }
  read_item: { mode: mock, descriptor: { args: { item_id: str } } }
  find_items: { mode: mock, descriptor: { args: { shelf: str } } }
  total_stock: { mode: mock, descriptor: { args: {} } }
  label_item: { mode: mock, descriptor: { args: { item_id: str, label: str } } }
  endless_loop: { mode: mock, descriptor: { args: {} } }
  huge_allocation: { mode: mock, descriptor: { args: { size: int } } }
  huge_result: { mode: mock, descriptor: { args: { size: int } } }

world_state:
  entity_types:
    item:
      key: item_id
      fields:
        item_id: { type: string, required: true }
        shelf: { type: string, required: true }
        label: { type: string, required: true }
        stock: { type: int, required: true }
        price: { type: float, required: true }
      records: items.jsonl
