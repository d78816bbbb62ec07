"""The tools of τ-bench's retail world. A `mocks.star` stands alone, so the first five are in airline.star too."""

def calculate(world, expression):
    if not re.fullmatch(r"[0-9+\-*/(). ]*", expression):
        fail("invalid characters in expression")
    return str(round(float(arithmetic(expression)), 2))

def think(world, thought):
    return ""

def transfer_to_human_agents(world, summary):
    return "Transfer successful"

def get_user_details(world, user_id):
    return lookup(world, "user", user_id)

def lookup(world, entity, id):
    return world.get(entity, id) or fail(entity + " not found")

def get_order_details(world, order_id):
    return lookup(world, "order", order_id)

def get_product_details(world, product_id):
    return lookup(world, "product", product_id)

def list_all_product_types(world):
    return dict(sorted([(product["name"], id) for id, product in world.all("product").items()]))

def find_user_id_by_email(world, email):
    wanted = email.lower()
    for id, user in world.all("user").items():
        if user["email"].lower() == wanted:
            return id
    fail("user not found")

def find_user_id_by_name_zip(world, first_name, last_name, zip):
    wanted = (first_name.lower(), last_name.lower())
    for id, user in world.all("user").items():
        if user["address"]["zip"] == zip and (user["name"]["first_name"].lower(), user["name"]["last_name"].lower()) == wanted:
            return id
    fail("user not found")

def order_in(world, order_id, status, action):
    order = lookup(world, "order", order_id)
    if order["status"] != status:
        fail("non-%s order cannot be %s" % (status, action))
    return order

def save(world, order):
    world.put("order", order["order_id"], order)
    return order

def payment_method(world, order, method_id):
    return world.get("user", order["user_id"])["payment_methods"].get(method_id) or fail("payment method not found")

def require_balance(method, amount, purpose):
    if method["source"] == "gift_card" and method["balance"] < amount:
        fail("insufficient gift card balance to pay for the " + purpose)

def transact(world, order, kind, amount, method_id):
    """Records a payment or a refund, and moves a gift card's balance to match."""
    order["payment_history"].append({"transaction_type": kind, "amount": amount, "payment_method_id": method_id})
    user = world.get("user", order["user_id"])
    method = user["payment_methods"].get(method_id)
    if method and method["source"] == "gift_card":
        method["balance"] = round(method["balance"] + (amount if kind == "refund" else -amount), 2)
        world.put("user", order["user_id"], user)

def first_not_held(order, item_ids):
    held = [item["item_id"] for item in order["items"]]
    for id in item_ids:
        if item_ids.count(id) > held.count(id):
            return id
    return None

def item_of(order, item_id):
    return [item for item in order["items"] if item["item_id"] == item_id][0]

def replacements(world, order, item_ids, new_item_ids):
    """The variant that replaces each item, and what they cost more in all."""
    missing = first_not_held(order, item_ids)
    if missing != None:
        fail(missing + " not found")
    if len(item_ids) != len(new_item_ids):
        fail("the number of items to be exchanged should match")
    variants, difference = [], 0
    for old_id, new_id in zip(item_ids, new_item_ids):
        item = item_of(order, old_id)
        variant = world.get("product", item["product_id"])["variants"].get(new_id)
        if not variant or not variant["available"]:
            fail("new item %s not found or available" % new_id)
        variants.append(variant)
        difference += variant["price"] - item["price"]
    return variants, difference

def cancel_pending_order(world, order_id, reason):
    order = order_in(world, order_id, "pending", "cancelled")
    for payment in order["payment_history"].copy():
        transact(world, order, "refund", payment["amount"], payment["payment_method_id"])
    order.update(status = "cancelled", cancel_reason = reason)
    return save(world, order)

def modify_pending_order_address(world, order_id, **address):
    order = order_in(world, order_id, "pending", "modified")
    order["address"].update(address)
    return save(world, order)

def modify_user_address(world, user_id, **address):
    user = lookup(world, "user", user_id)
    user["address"].update(address)
    world.put("user", user_id, user)
    return user

def modify_pending_order_payment(world, order_id, payment_method_id):
    order = order_in(world, order_id, "pending", "modified")
    method = payment_method(world, order, payment_method_id)
    if [entry["transaction_type"] for entry in order["payment_history"]] != ["payment"]:
        fail("there should be exactly one payment for a pending order")
    paid = order["payment_history"][0]
    if paid["payment_method_id"] == payment_method_id:
        fail("the new payment method should be different from the current one")
    require_balance(method, paid["amount"], "order")
    transact(world, order, "payment", paid["amount"], payment_method_id)
    transact(world, order, "refund", paid["amount"], paid["payment_method_id"])
    return save(world, order)

def modify_pending_order_items(world, order_id, item_ids, new_item_ids, payment_method_id):
    order = order_in(world, order_id, "pending", "modified")
    variants, difference = replacements(world, order, item_ids, new_item_ids)
    require_balance(payment_method(world, order, payment_method_id), difference, "new item")
    transact(world, order, "payment" if difference > 0 else "refund", abs(difference), payment_method_id)
    for old_id, new_id, variant in zip(item_ids, new_item_ids, variants):
        item_of(order, old_id).update(item_id = new_id, price = variant["price"], options = variant["options"])
    order["status"] = "pending (item modified)"
    return save(world, order)

def exchange_delivered_order_items(world, order_id, item_ids, new_item_ids, payment_method_id):
    order = order_in(world, order_id, "delivered", "exchanged")
    difference = round(replacements(world, order, item_ids, new_item_ids)[1], 2)
    require_balance(payment_method(world, order, payment_method_id), difference, "price difference")
    order.update(
        status = "exchange requested",
        exchange_items = sorted(item_ids),
        exchange_new_items = sorted(new_item_ids),
        exchange_payment_method_id = payment_method_id,
        exchange_price_difference = difference,
    )
    return save(world, order)

def return_delivered_order_items(world, order_id, item_ids, payment_method_id):
    order = order_in(world, order_id, "delivered", "returned")
    method = payment_method(world, order, payment_method_id)
    if method["source"] != "gift_card" and payment_method_id != order["payment_history"][0]["payment_method_id"]:
        fail("payment method should be either the original payment method or a gift card")
    if first_not_held(order, item_ids) != None:
        fail("some item not found")
    order.update(status = "return requested", return_items = sorted(item_ids), return_payment_method_id = payment_method_id)
    return save(world, order)
