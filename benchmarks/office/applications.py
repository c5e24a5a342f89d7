"""The office's five applications. `fidelity.py` compares them with the recorded results."""

import json
from collections import defaultdict
from statistics import fmean

from benchmarks.office.data import FOLDER, lines, table

_PLOTTED = ["total_visits", "session_duration_seconds", "user_engaged"]
_SOURCES = ["direct", "referral", "search engine", "social media"]
_CHOICES = {
    "list_name": ("List", ["Backlog", "In Progress", "In Review", "Completed"]),
    "board": ("Board", ["Back end", "Front end", "Design"]),
    "status": ("Status", ["Qualified", "Won", "Lost", "Lead", "Proposal"]),
    "product_interest": (
        "Product interest",
        ["Software", "Hardware", "Services", "Consulting", "Training"],
    ),
}


class Refused(Exception):
    """Nothing was changed. As in the recorded runs, the caller gets it as an ordinary result."""


class Table:
    def __init__(self, noun, file):
        self.noun, self.key, self.rows = noun, f"{noun.lower()}_id", list(map(dict, table(file)))
        self.fields = list(self.rows[0])

    def row(self, id):
        _need({f"{self.noun} ID": id})
        for row in self.rows:
            if row[self.key] == id:
                return row
        raise Refused(f"{self.noun} not found.")

    def read(self, id, field):
        _need({"Field": field})
        if field not in (row := self.row(id)):
            raise Refused("Field not found.")
        return {field: row[field]}

    def add(self, values):
        id = f"{max(int(row[self.key]) for row in self.rows) + 1:08}"
        self.rows.append(dict.fromkeys(self.fields) | values | {self.key: id})
        return id

    def update(self, id, field, value):
        if not (id and field and value):
            raise Refused(f"{self.noun} ID, field, or new value not provided.")
        _check_choices({field: value})
        self.read(id, field)
        self.row(id)[field] = value
        return f"{self.noun} updated successfully."

    def delete(self, id):
        self.rows.remove(self.row(id))
        return f"{self.noun} deleted successfully."

    def having(self, **parts):
        return [row for row in self.rows if all(_has(row[f], part) for f, part in parts.items())]


def _need(values):
    for name, value in values.items():
        if not value:
            raise Refused(f"{name} not provided.")


def _check_choices(values):
    for field, (label, choices) in _CHOICES.items():
        if field in values and values[field] not in choices:
            raise Refused(f"{label} not valid. Please choose from: {str(choices)[1:-1]}.")


def _has(text, part):
    return not part or part.lower() in (text or "").lower()


def _within(moment, low, high):
    return (not low or low <= moment) and (not high or moment <= high)


class Office:
    """A fresh copy of the tables, and in `writes` the calls that changed something."""

    def __init__(self, domains):
        offered = {*domains, "company_directory"}
        self.tools = [t for t in lines("tools.jsonl") if t["name"].split(".")[0] in offered]
        self.writes = []
        self.events = Table("Event", "calendar_events.csv")
        self.customers = Table("Customer", "customer_relationship_manager_data.csv")
        self.emails = Table("Email", "emails.csv")
        self.tasks = Table("Task", "project_tasks.csv")

    def call(self, name, arguments):
        """Arguments that the tool does not have are ignored, and the others are read as text."""
        tool = next(tool for tool in self.tools if tool["name"] == name)
        given = {field: arguments.get(field) for field in tool["parameters"]["properties"]}
        given = {field: None if value is None else str(value) for field, value in given.items()}
        try:
            result = getattr(self, name.split(".")[1])(**given)
        except Refused as refusal:
            return str(refusal)
        if tool["side_effect"]:
            self.writes.append({"tool": name, "arguments": given})
        return result if isinstance(result, str) else json.dumps(result)

    def find_email_address(self, name):
        _need({"Name": name})
        addresses = (FOLDER / "email_addresses.csv").read_text().split()
        return [address for address in addresses if _has(address, name)]

    def _daily(self, measure, time_min, time_max):
        days = defaultdict(list)
        for visit in table("analytics_data.csv"):
            if _within(visit["date_of_visit"], time_min, time_max):
                days[visit["date_of_visit"]].append(visit)
        return {day: measure(days[day]) for day in sorted(days)}

    def total_visits_count(self, **span):
        return self._daily(len, **span)

    def engaged_users_count(self, **span):
        return self._daily(lambda day: sum(v["user_engaged"] == "True" for v in day), **span)

    def traffic_source_count(self, traffic_source, **span):
        sources = [traffic_source] if traffic_source else _SOURCES
        return self._daily(lambda day: sum(v["traffic_source"] in sources for v in day), **span)

    def get_average_session_duration(self, **span):
        return self._daily(
            lambda day: fmean(int(v["session_duration_seconds"]) for v in day), **span
        )

    def get_visitor_information_by_id(self, visitor_id):
        visits = [v for v in table("analytics_data.csv") if v["visitor_id"] == visitor_id]
        return visits or "Visitor not found."

    def create_plot(self, time_min, time_max, value_to_plot, plot_type):
        _need({"Start date": time_min, "End date": time_max})
        if value_to_plot not in _PLOTTED + [f"visits_{s.replace(' ', '_')}" for s in _SOURCES]:
            raise Refused(f"Value to plot must be one of {str(_PLOTTED + _SOURCES)[1:-1]}")
        if plot_type not in ("bar", "line", "scatter", "histogram"):
            raise Refused("Plot type must be one of 'bar', 'line', 'scatter', or 'histogram'")
        return f"plots/{time_min}_{time_max}_{value_to_plot}_{plot_type}.png"

    def get_event_information_by_id(self, event_id, field):
        return self.events.read(event_id, field)

    def search_events(self, query, time_min, time_max):
        low, high = (t and (t + " 00:00:00")[:19].replace("T", " ") for t in (time_min, time_max))
        found = [
            event
            for event in self.events.rows
            if _has(event["event_name"], query) or _has(event["participant_email"], query)
            if _within(event["event_start"], low, high)
        ]
        return found[:5] or "No events found."

    def create_event(self, **event):
        labels = "Event name", "Participant email", "Event start", "Event duration"
        _need(dict(zip(labels, event.values(), strict=True)))
        return self.events.add(event)

    def update_event(self, event_id, field, new_value):
        return self.events.update(event_id, field, new_value)

    def delete_event(self, event_id):
        return self.events.delete(event_id)

    def search_customers(self, **filters):
        if not any(filters.values()):
            raise Refused("No search parameters provided. Please provide at least one parameter.")
        dated = "last_contact_date", "follow_up_by"
        spans = {f: (filters.pop(f"{f}_min"), filters.pop(f"{f}_max")) for f in dated}
        found = self.customers.having(**filters)
        return [c for c in found if all(_within(c[f] or "", *spans[f]) for f in dated)][:5]

    def add_customer(self, **customer):
        if not all(customer[field] for field in ("customer_name", "assigned_to_email", "status")):
            raise Refused("Please provide all required fields.")
        return self.customers.add(customer)

    def update_customer(self, customer_id, field, new_value):
        return self.customers.update(customer_id, field, new_value)

    def delete_customer(self, customer_id):
        return self.customers.delete(customer_id)

    def get_email_information_by_id(self, email_id, field):
        return self.emails.read(email_id, field)

    def search_emails(self, query, date_min, date_max):
        def matches(email):
            text = f"{email['subject']} {email['body']} {email['sender/recipient']}"
            span = (date and date[:10] for date in (date_min, date_max))
            has_words = all(_has(text, word) for word in (query or "").split())
            return has_words and _within(email["sent_datetime"][:10], *span)

        found = sorted(filter(matches, self.emails.rows), key=lambda email: email["sent_datetime"])
        return found[::-1][:5] or "No emails found."

    def send_email(self, recipient, subject, body):
        if not (recipient and subject and body):
            raise Refused("Recipient, subject, or body not provided.")
        if "@" not in recipient or "." not in recipient:
            raise Refused("Invalid recipient email address.")
        sent = {"sender/recipient": recipient, "subject": subject, "body": body}
        self.emails.add(sent | {"inbox/outbox": "outbox", "sent_datetime": "2023-11-30 00:00:00"})
        return "Email sent successfully."

    def forward_email(self, email_id, recipient):
        email = self.emails.row(email_id)
        self.send_email(recipient, f"FW: {email['subject']}", email["body"])
        return "Email forwarded successfully."

    def reply_email(self, email_id, body):
        email = self.emails.row(email_id)
        self.send_email(email["sender/recipient"], email["subject"], body)
        return "Email replied successfully."

    def delete_email(self, email_id):
        return self.emails.delete(email_id)

    def get_task_information_by_id(self, task_id, field):
        return self.tasks.read(task_id, field)

    def search_tasks(self, **filters):
        if not any(filters.values()):
            raise Refused("No search parameters provided.")
        return self.tasks.having(**filters)

    def create_task(self, **task):
        if not all(task.values()):
            raise Refused("Missing task details.")
        if all(
            task["assigned_to_email"].lower() != t["assigned_to_email"] for t in self.tasks.rows
        ):
            raise Refused("Assignee email not valid. Please choose from the list of team members.")
        _check_choices(task)
        return self.tasks.add(task)

    def update_task(self, task_id, field, new_value):
        return self.tasks.update(task_id, field, new_value)

    def delete_task(self, task_id):
        return self.tasks.delete(task_id)
