"""Worlds in other styles than the hard suite's, to see what carries over.

Their results are JSON, sentences or bare values, and their tools are named in other ways.
The SDK was tuned on "tuning" and never on "unseen", which is only for measuring.
"""

from ai_sdk.evals.suites.hard import DOMAINS, Domain, Kind, Lookup

# fmt: off
CLINIC = Domain(
    "clinic",
    {
        "name": "@ @", "patient_id": "P####", "age": "##.#", "doctor_id": "DR-##@", "ward": "@",
        "room": "###", "doctor": "@ @", "pager": "#####", "insurer": "@ Mutual",
    },
    (
        Lookup("search_patients", "Search for a patient by full name.", "name",
               '{{"id": "{patient_id}", "name": "{name}"}}'),
        Lookup("patient_chart", "Return the chart of a patient.", "patient_id",
               '{{"age": {age}, "attending": "{doctor_id}", "ward": "{ward}"}}'),
        Lookup("staff_directory", "Look up a doctor in the staff directory.", "doctor_id",
               '{{"name": "{doctor}", "pager": "{pager}"}}'),
        Lookup("ward_info", "Information about a ward.", "ward", '{{"room": {room}}}'),
        Lookup("billing", "Billing details for a patient.", "patient_id",
               '{{"insurer": "{insurer}"}}'),
    ),
    (
        Kind("age", ("How old is {name}?", "What is the age of the patient {name}?"),
             "search_patients patient_chart", "age"),
        Kind("pager", ("What is the pager number of {name}'s doctor?",
                       "I need to page the doctor who treats {name}. What number?"),
             "search_patients patient_chart staff_directory", "pager"),
        Kind("room", ("In which room is patient {patient_id}?",
                       "Which room do I go to for patient {patient_id}?"),
             "patient_chart ward_info", "room"),
    ),
)

HARBOUR = Domain(
    "harbour",
    {
        "container": "CN####", "vessel": "@", "captain": "@ @", "berth": "B###",
        "depth": "##.#", "port": "@", "licence": "L####",
    },
    (
        Lookup("locate_container", "Find out which vessel carries a container.", "container",
               "Container {container} is aboard the {vessel}."),
        Lookup("vessel_details", "Get details of a vessel.", "vessel",
               "The {vessel} is commanded by {captain} and lies at berth {berth}."),
        Lookup("berth_depth", "Get the water depth at a berth.", "berth", "{depth} metres"),
        Lookup("home_port", "Get the home port of a captain.", "captain", "{port}"),
        Lookup("weather", "Get the forecast for a port.", "port", "Calm, with fog."),
    ),
    (
        Kind("captain", ("Who is the captain of the ship carrying {container}?",
                         "{container} is on a ship. Who commands it?"),
             "locate_container vessel_details", "captain"),
        Kind("depth", ("How deep is the water where the {vessel} is moored?",
                       "What is the depth at the berth of the {vessel}?"),
             "vessel_details berth_depth", "depth"),
        Kind("home port", ("What is the home port of the captain who has container {container}?",
                           "Where is the captain carrying {container} based?"),
             "locate_container vessel_details home_port", "port"),
    ),
)

PRESS = Domain(
    "press",
    {
        "title": "The @ Letters", "isbn": "97-######", "author": "@ @", "year": "1###",
        "agency": "@ and Sons", "city": "@", "digits": "####", "shelf": "S-{digits}",
        "copies": "###",
    },
    (
        Lookup("find_book", "Find a book by its title. Returns its ISBN.", "title", "{isbn}"),
        Lookup("book_record", "Fetch the catalogue record for an ISBN.", "isbn",
               "author={author}; shelf={shelf}"),
        Lookup("author_bio", "Fetch an author's biography.", "author",
               "{author} was born in {year} and is represented by {agency}."),
        Lookup("count_copies", "How many copies stand on a shelf.", "shelf", "{copies} copies",
               "digits", "shelves are plain numbers here, such as 1200"),
        Lookup("agency_office", "The city in which an agency has its office.", "agency", "{city}"),
    ),
    (
        Kind("author", ('Who wrote "{title}"?', "Who is the author of {title}?"),
             "find_book book_record", "author"),
        Kind("born", ("In what year was the author of {title} born?",
                      'When was the writer of "{title}" born?'),
             "find_book book_record author_bio", "year"),
        Kind("copies", ("How many copies are on the shelf of ISBN {isbn}?",
                        "Count the copies on the shelf where {isbn} stands."),
             "book_record count_copies", "copies"),
    ),
)

SCHOOL = Domain(
    "school",
    {
        "pupil": "@ @", "class_code": "C###", "teacher": "@ @", "login": "t####", "route": "R###",
        "driver": "@ @", "seats": "###", "locker": "####",
    },
    (
        Lookup("bus_route", "Look up a bus route.", "route",
               '{{"driver": "{driver}", "seats": {seats}}}'),
        Lookup("lookup_pupil", "Look up a pupil in the register.", "pupil",
               '{{"class": "{class_code}", "bus_route": "{route}"}}'),
        Lookup("get_locker", "Get the locker of a pupil.", "pupil", '{{"locker": {locker}}}'),
        Lookup("get_class", "Get the details of a class.", "class_code",
               '{{"teacher": "{teacher}", "size": 24}}'),
        Lookup("staff_login", "Get the login of a member of staff.", "teacher",
               '{{"login": "{login}"}}'),
    ),
    (
        Kind("teacher", ("Who teaches {pupil}?", "Who is the teacher of the pupil {pupil}?"),
             "lookup_pupil get_class", "teacher"),
        Kind("driver", ("Who drives the bus that {pupil} takes?",
                        "{pupil} goes to school by bus. Who is the driver?"),
             "lookup_pupil bus_route", "driver"),
        Kind("login", ("What is the login of the teacher of {pupil}?",
                       "Find the login for whoever teaches {pupil}."),
             "lookup_pupil get_class staff_login", "login"),
    ),
)

ESTATE = Domain(
    "estate",
    {
        "wine": "@ Reserve", "lot": "LT-####", "vineyard": "@", "altitude": "###",
        "cooper": "@ @", "barrel": "BR###", "village": "@", "score": "##.#",
    },
    (
        Lookup("describe_vineyard", "Describe a vineyard.", "vineyard",
               "It lies {altitude} m above sea level, near {village}."),
        Lookup("find_wine", "Find a wine in the cellar book.", "wine",
               "This wine was bottled from lot {lot}."),
        Lookup("read_reviews", "Read what critics said of a wine.", "wine",
               "Critics gave it {score} points."),
        Lookup("show_lot", "Show where a lot was grown and aged.", "lot",
               "Grown in the {vineyard} vineyard, aged in barrel {barrel}."),
        Lookup("barrel_info", "Who made a barrel.", "barrel", "Made by {cooper}."),
    ),
    (
        Kind("vineyard", ("Which vineyard does {wine} come from?",
                          "Where were the grapes for {wine} grown?"),
             "find_wine show_lot", "vineyard"),
        Kind("cooper", ("Who made the barrel of lot {lot}?",
                        "Lot {lot} was aged in a barrel. Who was the cooper?"),
             "show_lot barrel_info", "cooper"),
        Kind("altitude", ("At what altitude were the grapes for {wine} grown?",
                          "How high up is the vineyard behind {wine}?"),
             "find_wine show_lot describe_vineyard", "altitude"),
    ),
)

INSURER = Domain(
    "insurer",
    {
        "claim_number": "CL####", "digits": "#####", "policy": "POL{digits}", "excess": "###",
        "holder": "@ @", "postcode": "Z####", "assessor": "@ @", "office": "@",
    },
    (
        Lookup("fetch_customer", "Returns a customer's address.", "holder", "postcode: {postcode}"),
        Lookup("fetch_policy", "Returns the terms of a policy.", "policy",
               "holder: {holder}\nexcess: {excess} pounds", "digits", "drop the letters 'POL'"),
        Lookup("fetch_claim", "Returns a claim.", "claim_number",
               "status: open\npolicy: {policy}\nassessor: {assessor}"),
        Lookup("fetch_assessor", "Returns where an assessor works.", "assessor", "{office}"),
    ),
    (
        Kind("office", ("Which office does the assessor of claim {claim_number} work in?",
                        "Where is the assessor for {claim_number} based?"),
             "fetch_claim fetch_assessor", "office"),
        Kind("excess", ("What is the excess on claim {claim_number}?",
                        "How much excess applies to {claim_number}?"),
             "fetch_claim fetch_policy", "excess"),
        Kind("postcode", ("What is the postcode of the customer who made claim {claim_number}?",
                          "Give me the postcode of the policy holder for {claim_number}."),
             "fetch_claim fetch_policy fetch_customer", "postcode"),
    ),
)

GARAGE = Domain(
    "garage",
    {
        "plate": "KX###", "job_id": "J####", "mechanic": "@ @", "part_no": "PN-####",
        "shelf": "S###", "owner": "@ @", "mobile": "07######", "bay": "B###",
    },
    (
        Lookup("parts_stock", "Check the stores for a part.", "part_no", "Kept on shelf {shelf}."),
        Lookup("find_vehicle", "Find a vehicle by its number plate.", "plate",
               "owner={owner}; open_job={job_id}"),
        Lookup("read_job", "Read a repair job.", "job_id",
               "mechanic={mechanic}; part={part_no}; urgent=no"),
        Lookup("contact_details", "Contact details of a vehicle's owner.", "owner",
               "mobile={mobile}"),
        Lookup("rota", "Today's rota.", "mechanic", "{mechanic} is in bay {bay} until five."),
    ),
    (
        Kind("mechanic", ("Who is repairing {plate}?", "Which mechanic has the car {plate}?"),
             "find_vehicle read_job", "mechanic"),
        Kind("mobile", ("How can I ring the owner of {plate}?",
                        "What is the mobile number of whoever owns {plate}?"),
             "find_vehicle contact_details", "mobile"),
        Kind("shelf", ("On which shelf is the part that {plate} needs?",
                       "Where do we keep the part for the repair of {plate}?"),
             "find_vehicle read_job parts_stock", "shelf"),
    ),
)

THEATRE = Domain(
    "theatre",
    {
        "play": "@", "director": "@ @", "venue": "@ Hall", "capacity": "###", "agency": "@ Talent",
        "fee": "###", "street": "@ Street", "person_name": "{director}",
    },
    (
        Lookup("get_programme", "Get the programme notes of a play.", "play",
               "{play} is directed by {director} and staged at {venue}."),
        Lookup("venue_facts", "Facts about a venue.", "venue",
               '{{"capacity": {capacity}, "address": "{street}"}}'),
        Lookup("find_agent", "Find the agency that represents a person.", "person_name",
               "{agency}"),
        Lookup("agency_terms", "Get an agency's terms.", "agency", "Booking fee: {fee} euros."),
        Lookup("list_reviews", "List the reviews of a play.", "play", "There are two, both kind."),
    ),
    (
        Kind("capacity", ("How many people can watch {play} at once?",
                          "What is the capacity of the venue of {play}?"),
             "get_programme venue_facts", "capacity"),
        Kind("street", ("At what address is {play} staged?", "I am going to {play}. Which street?"),
             "get_programme venue_facts", "street"),
        Kind("agency", ("Which agency represents the director of {play}?",
                        "Who represents the person who directs {play}?"),
             "get_programme find_agent", "agency"),
    ),
)

LAB = Domain(
    "lab",
    {
        "sample_id": "SM####", "digits": "####", "batch": "B-{digits}", "instrument": "@",
        "technician": "@ @", "badge": "#####", "drift": "#.##", "freezer": "F###",
    },
    (
        Lookup("query_sample", "Query the sample database.", "sample_id",
               "- batch: {batch}\n- freezer: {freezer}\n- state: thawed"),
        Lookup("query_batch", "Query a processing batch.", "batch",
               "- instrument: {instrument}\n- technician: {technician}", "digits",
               "expected digits only, without 'B-'"),
        Lookup("calibration", "Latest calibration of an instrument.", "instrument",
               "- drift: {drift} percent"),
        Lookup("personnel", "Personnel file.", "technician", "- badge: {badge}"),
        Lookup("freezer_log", "Temperatures of a freezer.", "freezer", "- alarms: none"),
    ),
    (
        Kind("technician", ("Who processed sample {sample_id}?",
                            "Which technician handled {sample_id}?"),
             "query_sample query_batch", "technician"),
        Kind("drift", ("What is the drift of the instrument that measured {sample_id}?",
                       "How far has the machine used for sample {sample_id} drifted?"),
             "query_sample query_batch calibration", "drift"),
        Kind("badge", ("What is the badge number of the technician of sample {sample_id}?",
                       "Give me the badge of whoever processed {sample_id}."),
             "query_sample query_batch personnel", "badge"),
    ),
)
# fmt: on

SUITES = {
    "hard": DOMAINS,
    "tuning": (CLINIC, HARBOUR, PRESS, SCHOOL, ESTATE, INSURER),
    "unseen": (GARAGE, THEATRE, LAB),
}
