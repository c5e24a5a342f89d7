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
