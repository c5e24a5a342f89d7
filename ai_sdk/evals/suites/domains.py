"""The hard suite's three worlds: their facts, their tools and their kinds of question."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Lookup:
    """A tool that finds the record whose `key` it is given, and words its `reply` from it.

    Attributes:
        accepts: The fact that it wants instead of `key`, which only its `complaint` tells.
    """

    name: str
    description: str
    key: str
    reply: str
    accepts: str = ""
    complaint: str = ""


@dataclass(frozen=True)
class Kind:
    """A question in two wordings, the tools that lead to its answer, and the fact it asks for.

    Attributes:
        answer: None if there is no answer.
        missing: The tool that has no record for this kind's subjects.
    """

    name: str
    wordings: tuple[str, str]
    route: str
    answer: str | None
    missing: str = ""


@dataclass(frozen=True)
class Domain:
    """In `facts`, # is a digit, @ an invented name, and {fact} an earlier fact."""

    name: str
    facts: Mapping[str, str]
    lookups: tuple[Lookup, ...]
    kinds: tuple[Kind, ...]


# fmt: off
SHOP = Domain(
    "shop",
    {
        "customer": "@ @", "order_id": "A###", "price": "###", "digits": "###",
        "parcel_id": "PX-{digits}", "weight": "##.#", "depot": "@", "manager": "@ @",
        "points": "###", "review_id": "R###",
    },
    (
        Lookup("get_loyalty", "A customer's loyalty account.", "customer",
               "points: {points}, last review: {review_id}"),
        Lookup("find_order", "A customer's latest order.", "customer", "order: {order_id}"),
        Lookup("get_depot", "A depot's manager.", "depot", "manager: {manager}"),
        Lookup("get_order", "An order's price and parcel.", "order_id",
               "price: {price} euros, parcel: {parcel_id}"),
        Lookup("get_review", "The text of a review.", "review_id", "This review was removed."),
        Lookup("track_parcel", "A parcel's weight and depot.", "parcel_id",
               "weight: {weight} kg, depot: {depot}",
               "digits", "leave out 'PX-' and give only the digits"),
    ),
    (
        Kind("order price",
             ("What is the price of the latest order of {customer}?",
              "How much did {customer} pay for their latest order?"),
             "find_order get_order", "price"),
        Kind("parcel weight",
             ("What is the weight of the parcel of order {order_id}?",
              "How heavy is the parcel for order {order_id}?"),
             "get_order track_parcel", "weight"),
        Kind("depot manager",
             ("Who manages the depot that holds the parcel of {customer}?",
              "Name the manager of the depot where the parcel for {customer} is."),
             "find_order get_order track_parcel get_depot", "manager"),
        Kind("parcel colour",
             ("What colour is the parcel of order {order_id}?",
              "Tell me the colour of the parcel for order {order_id}."),
             "get_order track_parcel", None),
    ),
)

ZOO = Domain(
    "zoo",
    {
        "animal": "@", "enclosure": "E###", "area": "###", "keeper": "@ @",
        "extension": "####", "diet_code": "D###", "feed": "@", "supplier": "@ Farms",
        "town": "@", "sponsor": "@ @",
    },
    (
        Lookup("get_keeper", "A keeper's phone extension.", "keeper",
               "phone extension: {extension}"),
        Lookup("get_sponsor", "Who sponsors an animal.", "animal", "sponsor: {sponsor}"),
        Lookup("get_animal", "An animal's enclosure and diet.", "animal",
               "enclosure: {enclosure}, diet: {diet_code}"),
        Lookup("get_supplier", "A supplier's town.", "supplier", "town: {town}"),
        Lookup("get_enclosure", "An enclosure's area and keeper.", "enclosure",
               "area: {area} m2, keeper: {keeper}"),
        Lookup("get_diet", "A diet's feed and supplier.", "diet_code",
               "feed: {feed}, supplier: {supplier}"),
    ),
    (
        Kind("enclosure area",
             ("What is the area of the enclosure of the otter {animal}?",
              "How large is the enclosure where the otter {animal} lives?"),
             "get_animal get_enclosure", "area"),
        Kind("keeper extension",
             ("What is the phone extension of the keeper of the lynx {animal}?",
              "On which extension can I phone the keeper of the lynx {animal}?"),
             "get_animal get_enclosure get_keeper", "extension"),
        Kind("supplier town",
             ("In which town is the supplier of the feed for the tapir {animal}?",
              "Name the town of the supplier that feeds the tapir {animal}."),
             "get_animal get_diet get_supplier", "town"),
        Kind("lost keeper",
             ("What is the phone extension of the keeper of the lynx {animal}?",
              "On which extension can I phone the keeper of the lynx {animal}?"),
             "get_animal get_enclosure get_keeper", None, missing="get_keeper"),
    ),
)

SERVERS = Domain(
    "servers",
    {
        "ticket_id": "T###", "service": "@", "version": "#.##", "host": "node###",
        "address": "{host}.lan", "rack": "K###", "room": "@ Hall", "door_code": "####",
        "team": "@", "on_call": "@ @",
    },
    (
        Lookup("get_room", "A room's door code.", "room", "door code: {door_code}"),
        Lookup("get_service", "A service's host and team.", "service",
               "host: {host}, team: {team}"),
        Lookup("search_logs", "Search the logs.", "service", "No log lines were kept."),
        Lookup("get_host", "A host's kernel and rack.", "host",
               "kernel: {version}, rack: {rack}", "address", "add '.lan' to the end of the host"),
        Lookup("get_ticket", "The service of a ticket.", "ticket_id", "service: {service}"),
        Lookup("get_team", "Who is on call in a team.", "team", "on call: {on_call}"),
        Lookup("get_rack", "The room of a rack.", "rack", "room: {room}"),
    ),
    (
        Kind("service on call",
             ("Who is on call for the service {service}?",
              "Name the person on call for the {service} service."),
             "get_service get_team", "on_call"),
        Kind("ticket on call",
             ("Who is on call for the problem in ticket {ticket_id}?",
              "Name the person on call who should handle ticket {ticket_id}."),
             "get_ticket get_service get_team", "on_call"),
        Kind("host kernel",
             ("Which kernel runs on the host of the service {service}?",
              "What is the kernel version of the machine that hosts {service}?"),
             "get_service get_host", "version"),
        Kind("door code",
             ("What is the door code of the room with the host behind ticket {ticket_id}?",
              "Which door code gets me to the machine that ticket {ticket_id} is about?"),
             "get_ticket get_service get_host get_rack get_room", "door_code"),
    ),
)
# fmt: on

DOMAINS = (SHOP, ZOO, SERVERS)
