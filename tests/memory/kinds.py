"""Model-written kinds of task for measuring recall without a language model.

A kind is three wordings of one question. Memory holds a run in the first; the others are
paraphrases. Kinds of one domain share their subjects, and some differ by a single word.
"""

# ruff: noqa: E501

import random
from collections.abc import Iterator

from ai_sdk import Execution, ReasoningTrace

TUNING = {
    "library": """
        Who borrowed {title}? | Which member has {title} on loan? | Find the borrower of {title}.
        Who wrote {title}? | Name the author of {title}. | {title} was written by whom?
        When is {title} due back? | What is the due date for {title}? | By when must {title} be returned?
        How much does {person} owe in fines? | What are {person}'s outstanding fines? | Total up the late fees of {person}.
        What is the phone number of the member who borrowed {title}? | Give me the phone of whoever borrowed {title}. | I need to call the borrower of {title}, what's their number?
        What is the address of the member who borrowed {title}? | Where does the borrower of {title} live? | Get the home address for whoever has {title} on loan.
    """,
    "servers": """
        Enable backups on {host} | Turn on backups for {host}. | Please enable the backups of {host}
        Disable backups on {host} | Turn off backups for {host}. | Please disable the backups of {host}
        How much free disk does {host} have? | Check the disk space left on {host}. | Is {host} running out of disk?
        How much free memory does {host} have? | Check the RAM left on {host}. | Is {host} running out of memory?
        Who is on call for the team that owns {host}? | Which on-call engineer covers {host}? | {host} is down, who is on call?
        Which team owns {host}? | Who is the owner of {host}? | Tell me the team responsible for {host}.
    """,
    "clinic": """
        Who is the doctor of {person}? | Which doctor treats {person}? | Name {person}'s physician.
        In which room does the doctor of {person} work? | What room is {person}'s doctor in? | Find the room number of the physician treating {person}.
        Book an appointment for {person} on {date} | Schedule {person} for a visit on {date}. | {person} needs an appointment on {date}, please book it
        Cancel an appointment for {person} on {date} | Call off the visit of {person} on {date}. | {person} can't make the appointment on {date}, please cancel it
        What is {person} allergic to? | List the allergies of {person}. | Does {person} have any allergies?
        What medication does {person} take? | List the prescriptions of {person}. | Which drugs is {person} on?
    """,
    "freight": """
        What is the weight of container {code}? | How heavy is container {code}? | How much does {code} weigh?
        What is the destination of container {code}? | Where is container {code} going? | Which port is {code} headed to?
        Who is the captain of the ship that carries container {code}? | Name the captain of the vessel with container {code} on board. | Container {code} is on a ship; who commands it?
        What is the flag of the ship that carries container {code}? | Under which flag does the vessel with container {code} sail? | Container {code} is on a ship; which flag does it fly?
        How many ships arrive at {place} on {date}? | Count the arrivals at {place} on {date}. | Number of vessels arriving in {place} on {date}?
        How many ships leave from {place} on {date}? | Count the departures from {place} on {date}. | Number of vessels leaving {place} on {date}?
    """,
}
HELD_OUT = {
    "school": """
        Who teaches the class of {person}? | Which teacher does {person} have? | Name the teacher of {person}'s class.
        What is the highest grade of {person}? | What's the best mark {person} got? | Show {person}'s top grade.
        What is the lowest grade of {person}? | What's the worst mark {person} got? | Show {person}'s poorest grade.
        How many days was {person} absent? | Count the absences of {person}. | How often did {person} miss school?
        What is the email of the guardian of {person}? | Give me the email address of {person}'s guardian. | How do I email the parent of {person}?
        Which bus does {person} take? | What is the bus route of {person}? | Find the school bus for {person}.
    """,
    "bank": """
        Freeze the card of {person} | Please block {person}'s card. | {person} lost their card, freeze it
        Replace the card of {person} | Send {person} a new card. | {person} needs a replacement card
        What is the balance of account {code}? | How much money is in account {code}? | Check the balance on {code}.
        What is the interest rate of account {code}? | How much interest does account {code} earn? | Check the rate on {code}.
        Who manages the branch that holds account {code}? | Name the branch manager for account {code}. | Account {code} belongs to a branch; who runs it?
        Transfer {amount} from {person} to account {code} | Send {amount} of {person}'s money to account {code}. | {person} wants to move {amount} into {code}
    """,
    "farm": """
        Which crop grows in the field {place}? | What is planted in field {place}? | Tell me the crop of the {place} field.
        When was the field {place} last watered? | Date of the latest watering of field {place}? | When did we last irrigate {place}?
        When was the field {place} last harvested? | Date of the latest harvest of field {place}? | When did we last bring in the harvest from {place}?
        Who supplies the seed for the crop in the field {place}? | Name the seed supplier for field {place}. | Where do we buy the seed that is sown in {place}?
        Which tractor does {person} drive? | What tractor is assigned to {person}? | Find {person}'s tractor.
        When is the next service of the tractor that {person} drives? | When does {person}'s tractor need servicing? | Next maintenance date for the tractor of {person}?
    """,
    "music": """
        Who produced the album {title}? | Name the producer of {title}. | {title} was produced by whom?
        Who mixed the album {title}? | Name the mixing engineer of {title}. | {title} was mixed by whom?
        How long is the album {title}? | What is the running time of {title}? | Total length of the album {title}?
        In which city is the label that released {title}? | Where is the record label of {title} based? | Find the home city of the label behind {title}.
        Add {title} to the playlist of {person} | Put {title} on {person}'s playlist. | {person} wants {title} added to their playlist
        Remove {title} from the playlist of {person} | Take {title} off {person}'s playlist. | {person} wants {title} removed from their playlist
    """,
}
_WORDS = {
    "person": (
        "Amara Okafor, Boris Lindqvist, Chen Wei, Dolores Vega, Emil Baker, Fatima Noor, "
        "Grace Hill, Hiro Tanaka, Ingrid, Jamal, Rose, Mark"
    ),
    "title": (
        "Silent Harbour, Winter Garden, Broken Compass, Paper Moons, Salt, Iron Orchard, "
        "Midnight Ferry, Glass Rivers, Hunger, Little Fires"
    ),
    "place": "Valparaiso, Long Acre, Gdansk, Mombasa, Oak Hollow, Busan, Stony Brook, Cork",
    "host": "Atlas, Web-3, Kestrel, Db-Main, Orion, Cache-12, Bluebird, Vault",
    "code": "KX-2041, MSCU7781, 55012, AB-17, Z9931, 7730-02, QF-884, T100",
    "date": "2031-03-04, March 9, Friday, 12/05/2031, Monday, 3 June",
    "amount": "$40, 250 euros, $1200.50, 75",
}
VALUES = {name: text.split(", ") for name, text in _WORDS.items()}


def kinds_of(domains: dict[str, str]) -> Iterator[tuple[str, str, list[str]]]:
    """Each kind's domain, name and wordings."""
    for domain, text in domains.items():
        for number, line in enumerate(text.strip().splitlines()):
            yield domain, f"{domain}-{number}", line.strip().split(" | ")


def draw(rng: random.Random) -> dict[str, str]:
    return {name: rng.choice(options) for name, options in VALUES.items()}


def solved(id: str, wording: str, values: dict[str, str]) -> Execution:
    """A successful run that passed the task's values to a tool."""
    arguments = {name: value for name, value in values.items() if f"{{{name}}}" in wording}
    traces = [
        ReasoningTrace(step=1, action="look_up", action_input=arguments, observation="found"),
        ReasoningTrace(step=2, answer="found"),
    ]
    return Execution(
        id=id,
        session_id=id,
        task=wording.format(**values),
        status="completed",
        final_output="found",
        confidence=0.9,
        traces=traces,
    )
