def refund_invoice(world, invoice_id, note = None):
    invoice = world.get("invoice", invoice_id)
    if not invoice:
        fail("invoice not found", code = "not_found")
    if invoice["status"] != "paid":
        fail("invoice is not paid")
    if days_between(invoice["issued_on"], world.now()) > 90:
        fail("invoice is too old to refund")

    invoice["status"] = "refunded"
    if note:
        invoice["note"] = note
    world.put("invoice", invoice_id, invoice)

    user = world.get("user", invoice["user_id"])
    user["balance"] = round(user["balance"] + invoice["amount"], 2)
    world.put("user", user["id"], user)
    world.notify("email", {"to": user["email"], "text": "We refunded ${:,.2f}.".format(invoice["amount"])})
    return invoice
