import production


def get_order(order_id: str) -> dict:
    return production.reach()


def cancel(order_id: str) -> dict:
    return production.reach()


class Warehouse:
    def count(self, item: str) -> dict:
        return production.reach()


def make_fee_tool(base: int):
    def fee(weight_kg: int) -> int:
        return base + 50 * weight_kg

    return fee
