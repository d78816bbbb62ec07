"""The tools of τ-bench's airline world. A `mocks.star` stands alone, so the first five are in retail.star too."""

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

BAG_FEE = 50
INSURANCE_FEE = 30

def list_all_airports(world):
    return dict(
        SFO = "San Francisco",
        JFK = "New York",
        LAX = "Los Angeles",
        ORD = "Chicago",
        DFW = "Dallas",
        DEN = "Denver",
        SEA = "Seattle",
        ATL = "Atlanta",
        MIA = "Miami",
        BOS = "Boston",
        PHX = "Phoenix",
        IAH = "Houston",
        LAS = "Las Vegas",
        MCO = "Orlando",
        EWR = "Newark",
        CLT = "Charlotte",
        MSP = "Minneapolis",
        DTW = "Detroit",
        PHL = "Philadelphia",
        LGA = "LaGuardia",
    )

def get_reservation_details(world, reservation_id):
    # τ-bench's own wording.
    return world.get("reservation", reservation_id) or fail("user not found")

def available(world, date, shown = None, **route):
    """The flights of a route that can be booked on `date`, each merged with its entry for the day `shown`."""
    flights = []
    for flight in world.find("flight", **route):
        days = flight.pop("dates")
        if date in days and days[date]["status"] == "available":
            flights.append(flight | days[shown or date])
    return flights

def search_direct_flight(world, origin, destination, date):
    return available(world, date, origin = origin, destination = destination)

def search_onestop_flight(world, origin, destination, date):
    pairs = []
    for first in available(world, date, origin = origin):
        arrival = first["scheduled_arrival_time_est"]
        onward_date = add_time(date, days = 1) if "+1" in arrival else date

        # After an overnight flight, τ-bench checks the next day but shows the first day's seats and prices.
        for second in available(world, onward_date, shown = date, origin = first["destination"], destination = destination):
            if arrival <= second["scheduled_departure_time_est"]:
                pairs.append([first | {"date": date}, second | {"date": onward_date}])
    return pairs

def priced(world, leg, cabin, passengers):
    number, date = leg["flight_number"], leg["date"]
    flight = world.get("flight", number) or fail("flight %s not found" % number)
    day = flight["dates"].get(date) or fail("flight %s not found on date %s" % (number, date))
    if day["status"] != "available":
        fail("flight %s not available on date %s" % (number, date))
    if day["available_seats"][cabin] < len(passengers):
        fail("not enough seats on flight " + number)
    return leg | {"price": day["prices"][cabin], "origin": flight["origin"], "destination": flight["destination"]}

def fares(legs, passengers):
    return sum([leg["price"] for leg in legs]) * len(passengers)

def save(world, reservation):
    world.put("reservation", reservation["reservation_id"], reservation)
    return reservation

def book_reservation(world, user_id, origin, destination, flight_type, cabin, flights, passengers, payment_methods, total_baggages, nonfree_baggages, insurance):
    user = lookup(world, "user", user_id)
    legs = [priced(world, leg, cabin, passengers) for leg in flights]
    total = fares(legs, passengers) + (INSURANCE_FEE * len(passengers) if insurance == "yes" else 0) + BAG_FEE * nonfree_baggages

    wallet = user["payment_methods"]
    for payment in payment_methods:
        method = wallet.get(payment["payment_id"]) or fail("payment method %s not found" % payment["payment_id"])
        if method["source"] in ("gift_card", "certificate") and method["amount"] < payment["amount"]:
            fail("not enough balance in payment method " + payment["payment_id"])
    paid = sum([payment["amount"] for payment in payment_methods])
    if paid != total:
        fail(f"payment amount does not add up, total price is {total}, but paid {paid}")
    for payment in payment_methods:
        method = wallet.get(payment["payment_id"]) or fail("payment method %s not found" % payment["payment_id"])
        if method["source"] == "gift_card":
            method["amount"] -= payment["amount"]
        elif method["source"] == "certificate":
            wallet.pop(payment["payment_id"])

    id = ([id for id in ("HATHAT", "HATHAU") if not world.get("reservation", id)] + ["HATHAV"])[0]
    user["reservations"].append(id)
    world.put("user", user_id, user)
    return save(world, dict(
        reservation_id = id,
        user_id = user_id,
        origin = origin,
        destination = destination,
        flight_type = flight_type,
        cabin = cabin,
        flights = legs,
        passengers = passengers,
        payment_history = payment_methods,
        created_at = "2024-05-15T15:00:00",
        total_baggages = total_baggages,
        nonfree_baggages = nonfree_baggages,
        insurance = insurance,
    ))

def charge(world, reservation, payment_id, amount):
    user = world.get("user", reservation["user_id"])
    method = user["payment_methods"].get(payment_id) or fail("payment method not found")
    if method["source"] == "certificate":
        fail("certificate cannot be used to update reservation")
    if method["source"] == "gift_card":
        if method["amount"] < amount:
            fail("gift card balance is not enough")
        method["amount"] -= amount
        world.put("user", reservation["user_id"], user)
    if amount != 0:
        reservation["payment_history"].append({"payment_id": payment_id, "amount": amount})

def update_reservation_flights(world, reservation_id, cabin, flights, payment_id):
    reservation = lookup(world, "reservation", reservation_id)
    passengers = reservation["passengers"]
    kept = {(leg["flight_number"], leg["date"]): leg for leg in reversed(reservation["flights"]) if cabin == reservation["cabin"]}
    legs = []
    for leg in flights:
        old = kept.get((leg["flight_number"], leg["date"]))
        legs.append(leg | {key: old[key] for key in ("price", "origin", "destination")} if old else priced(world, leg, cabin, passengers))
    charge(world, reservation, payment_id, fares(legs, passengers) - fares(reservation["flights"], passengers))
    reservation["flights"] = legs
    return save(world, reservation)

def update_reservation_baggages(world, reservation_id, total_baggages, nonfree_baggages, payment_id):
    reservation = lookup(world, "reservation", reservation_id)
    charge(world, reservation, payment_id, BAG_FEE * max(0, nonfree_baggages - reservation["nonfree_baggages"]))
    reservation.update(total_baggages = total_baggages, nonfree_baggages = nonfree_baggages)
    return save(world, reservation)

def update_reservation_passengers(world, reservation_id, passengers):
    reservation = lookup(world, "reservation", reservation_id)
    if len(passengers) != len(reservation["passengers"]):
        fail("number of passengers does not match")
    reservation["passengers"] = passengers
    return save(world, reservation)

def cancel_reservation(world, reservation_id):
    reservation = lookup(world, "reservation", reservation_id)
    reservation["payment_history"] += [{"payment_id": paid["payment_id"], "amount": -paid["amount"]} for paid in reservation["payment_history"]]
    reservation["status"] = "cancelled"
    return save(world, reservation)

def send_certificate(world, user_id, amount):
    user = lookup(world, "user", user_id)
    for id in ("certificate_3221322", "certificate_3221323", "certificate_3221324"):
        if id not in user["payment_methods"]:
            user["payment_methods"][id] = {"source": "certificate", "amount": amount, "id": id}
            world.put("user", user_id, user)
            return f"Certificate {id} added to user {user_id} with amount {amount}."
    return None
