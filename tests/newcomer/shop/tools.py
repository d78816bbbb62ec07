"""A function, a method and a closure, none of which can work here."""


def cancel_order(order_id: str) -> dict:
    raise RuntimeError(f"production was asked to cancel {order_id}")


class Warehouse:
    def count(self, item: str) -> dict:
        raise RuntimeError(f"production was asked to count {item}")


def make_tools():
    def find(oid: str) -> dict:
        raise RuntimeError(f"production was asked for {oid}")

    return find
