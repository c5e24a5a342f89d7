"""The runs that are taught. Each kind's first has these model-written look-ups before its writes."""

# ruff: noqa: E501

from benchmarks.office.applications import Office

_LAST_DAY, _NOW = "2023-11-29", "2023-11-30 00:00:00"


def address(name):
    return "company_directory.find_email_address", {"name": name}


def metric(tool, since):
    return f"analytics.{tool}", {"time_min": since, "time_max": _LAST_DAY}


def events(**arguments):
    return "calendar.search_events", arguments


def day(date, **arguments):
    return events(**arguments, time_min=f"{date} 00:00:00", time_max=f"{date} 23:59:59")


def customers(name):
    return "customer_relationship_manager.search_customers", {"customer_name": name}


def emails(query, **arguments):
    return "email.search_emails", {"query": query, **arguments}


def cards(**arguments):
    return "project_management.search_tasks", arguments


def cards_of(person, **arguments):
    return [
        address(person.split(".")[0]),
        cards(assigned_to_email=f"{person}@atlas.com", **arguments),
    ]


# fmt: off
LOOK_UPS = {
    "analytics/0": [],
    "analytics/10": [],
    "analytics/20": [],
    "analytics/31": [metric("engaged_users_count", "2023-10-24")],
    "analytics/80": [("analytics.get_average_session_duration", {"time_min": "2023-11-20", "time_max": "2023-11-27"})],
    "analytics/90": [metric("total_visits_count", "2023-11-25"), metric("engaged_users_count", "2023-11-25")],
    "calendar/0": [day("2023-12-13")],
    "calendar/10": [day("2023-12-19")],
    "calendar/20": [day("2023-12-04", query="kofi")],
    "calendar/30": [events(query="Year-End Performance Assessment", time_min=_NOW)],
    "calendar/80": [events(query="raj", time_min=_NOW)],
    "calendar/90": [events(query="board of directors conclave", time_min=_NOW)],
    "customer_relationship_manager/0": [customers("Cameron Anderson")],
    "customer_relationship_manager/10": [customers("Casey White")],
    "customer_relationship_manager/20": [address("Nadia")],
    "customer_relationship_manager/30": [customers("Dakota Wilson"), address("Raj")],
    "email/40": [emails("chenwei Update on Supply Chain Enhancement Workshop", date_min="2023-11-20", date_max="2023-11-26"), address("carlos")],
    "email/50": [emails("Task Update on Add authentication for email notification"), address("olga")],
    "email/60": [emails("fatima"), address("kofi")],
    "email/70": [emails("Update on feedback discussion"), address("amir"), address("akira")],
    "project_management/2": cards_of("yuki.tanaka", list_name="In Progress"),
    "project_management/10": [address("fatima")],
    "project_management/23": cards_of("jinsoo.kim", list_name="Backlog"),
    "project_management/30": cards_of("luis.ortiz", list_name="In Review"),
    "multi_domain/43": [emails("kofi", date_min="2023-11-26"), address("kofi")],
    "multi_domain/50": [events(query="amir", time_min="2023-11-28 00:00:00", time_max=_NOW), address("amir")],
    "multi_domain/61": [events(query="akira", time_min=_NOW, time_max="2023-12-04 23:59:59"), address("akira")],
    "multi_domain/70": cards_of("jinsoo.kim", list_name="Backlog"),
    "multi_domain/100": [metric("get_average_session_duration", "2023-10-08"), day("2023-12-01"), address("luis")],
    "multi_domain/111": [metric("total_visits_count", "2023-10-11"), address("anaya")],
    "multi_domain/120": [metric("get_average_session_duration", "2023-11-27"), cards(list_name="Completed", board="Front end")],
    "multi_domain/135": [metric("get_average_session_duration", "2023-11-28"), metric("total_visits_count", "2023-11-28"), address("olga")],
    "multi_domain/180": [metric("engaged_users_count", "2023-11-06"), address("Raj")],
    "multi_domain/190": [metric("engaged_users_count", "2023-09-04"), address("anaya"), day("2023-12-01")],
}
# fmt: on
ANSWER = "Done."


def calls_of(task):
    return LOOK_UPS[task.id] + [(write["tool"], write["arguments"]) for write in task.wanted]


def steps_of(task):
    """Each call with its result."""
    office = Office(task.domains)
    return [(name, arguments, office.call(name, arguments)) for name, arguments in calls_of(task)]
