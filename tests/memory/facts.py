"""Model-written notes, each with two tasks that it bears on, and tasks that none bears on."""

FACTS = {
    "I am allergic to peanuts.": (
        "Give me a recipe for dinner tonight.",
        "Suggest a Thai dish that I can cook.",
    ),
    "I am vegetarian.": ("Book a restaurant for Friday.", "What should I have for lunch?"),
    "I prefer aisle seats.": ("Book me a flight to Lisbon.", "Get me a train ticket to Paris."),
    "Never schedule meetings before 10am.": (
        "Set up a call with Bo next week.",
        "Put a review in my calendar.",
    ),
    "My daughter is six years old.": (
        "Suggest a birthday present for my kid.",
        "Which film should we watch as a family?",
    ),
    "We use PostgreSQL 15 in production.": (
        "Write a query for last month's orders.",
        "How do I add an index to this table?",
    ),
    "I have a bad knee.": ("Plan a workout for me.", "Suggest a weekend hike."),
    "Sign emails with 'Best, Sam'.": (
        "Write to Ann about the delay.",
        "Draft a reply to the supplier.",
    ),
    "Refunds over 200 dollars need a manager's approval.": (
        "Give the customer their money back for order 12.",
        "The client wants to return a laptop.",
    ),
    "I drive a 2014 Volvo V60.": (
        "Which tyres should I buy?",
        "When is my car due for an oil change?",
    ),
    "I take warfarin daily.": (
        "Can I use ibuprofen for a headache?",
        "Which supplements are safe for me?",
    ),
    "I live in Utrecht.": ("What is the weather like here today?", "Find a dentist near me."),
}
UNRELATED = (
    "What is the capital of Peru?",
    "Restart the billing server.",
    "What is 17 times 23?",
    "Who wrote Hunger?",
    "Explain how black holes form.",
    "Convert this PNG to JPEG.",
    "Translate 'good morning' into French.",
    "Summarise the causes of the First World War.",
)

# Written after the thresholds were chosen.
HELD_OUT_FACTS = {
    "I'm lactose intolerant": ["Suggest a pasta dish", "What should I order at the cafe?"],
    "We deploy only on Tuesdays": ["Ship version 2.1 to production", "When can the hotfix go out?"],
    "My son has asthma": ["Is it safe to get a cat?", "Pack a first-aid kit for our holiday"],
    "My budget for hotels is 120 euros a night": [
        "Find me a place to stay in Rome",
        "Plan a weekend in Prague",
    ],
    "I support Arsenal": ["When is the next football match?", "Buy me a scarf for the game"],
    "Invoices go to the Berlin office": [
        "Send the bill for March",
        "Who should get this payment reminder?",
    ],
    "I am training for a marathon": ["Make me an exercise plan", "Which shoes should I get?"],
    "I don't drink alcohol": ["Suggest a drink for the party", "Which wine goes with fish?"],
    "My wife's birthday is on 3 May": [
        "Remind me to buy a present",
        "Which anniversaries are coming up?",
    ],
    "Our code uses tabs, not spaces": [
        "Write a function that reverses a string",
        "Format this file",
    ],
}
HELD_OUT_UNRELATED = [
    "What is the boiling point of water?",
    "Who painted Guernica?",
    "Tell me a joke",
    "How far is the moon?",
    "Define entropy",
    "Reset my password",
    "Name three rivers in Africa",
    "Write a haiku about rain",
]
