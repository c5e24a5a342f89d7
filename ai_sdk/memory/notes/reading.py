"""What can be told from a note's wording: whether it is a rule, and what it gives the value of."""

import re

# A clause that opens so is an order. "It never sent the email" only describes one run.
_ALWAYS = re.compile(
    r"""(?:^|[.;:,!-]\s*|\b(?:please|must|should|we|and|but|to)\s+)(?:always|never)\s(?!\w+ed\b)
    |\b(?:from\ now\ on|going\ forward|in\ (?:the\ )?future|as\ a\ rule|every\ time|at\ all\ times
        |immer|niemals|ab\ sofort|künftig|toujours|désormais|siempre|a\ partir\ de\ ahora|sempre
        |d'ora\ in\ poi|altijd|voortaan|zawsze|alltid|daima|her\ zaman|selalu|luôn
        |всегда|впредь|завжди|πάντα|دائما|תמיד|항상|앞으로)\b
    |(?:^|[.;:,!]\s*)(?:nie|ne\ (?:\w+\ )?jamais|jamais|nunca|nooit|nigdy|никогда)\b
    |总是|總是|始终|一律|永远|务必|以后|以後|今后|必ず|常に|今後|いつも|हमेशा|เสมอ""",
    re.I | re.X,
)
_RULE = re.compile(
    r"""\b(?:must|should|shall|do\ not|don['\u2019]t|only|every|whenever|prefers?|policy|rule
        |muss|müssen|soll(?:en|te)?|darf|dürfen|doi(?:t|vent)|faut|deben?|devem?|devono|moet(?:en)?
        |долж\w+|нужно|нельзя)\b|必须|必須|应该|不要|不得|べき|ください|해야""",
    re.I | re.X,
)
_ABOUT_ONE_RUN = re.compile(
    r"^(?:it|that|this|these|those)\b|\b(?:should(?:n't|\ not)?\ have|was|were|did(?:n't)?"
    r"|the\ (?:answer|result|total))\b",
    re.I | re.X,
)
_FACT = re.compile(
    r"""(?P<subject>.{1,80}?)
    (?:\s(?:is|are|ist|lautet|est|es|è)(?:\s(?:now|jetzt|maintenant|ahora))?\s
        |\s(?:has\ )?changed\ to\s|\s?[:=]\s|现在是|是|は
        |\s(?:now\s|just\s|have\s|has\s)*
        (?:(?P<home>lives?\ in|moved\ to)|(?P<work>works?\ (?:at|for)))\s)
    (?P<value>[^;\n]{1,80}?)(?:\snow)?[.!\u3002]?""",
    re.I | re.X,
)
# Of these there is one at a time. Of allergies, children or languages there may be several.
_ONE_AT_A_TIME = re.compile(
    r"""\b(?:address|name|number|time\ ?zone|birthday|budget|limit|price|rate|deadline|favou?rite
        |preferred|default|adresse|dirección|indirizzo)\b|地址|电话|邮箱|住所|電話""",
    re.I | re.X,
)
_ONE_PERSON = re.compile(r"\b(?:manager|boss)$", re.I)
_SUBJECT_NOISE = re.compile(
    r"\b(?:the|new|current|now|from now on|update|actually)\b|\W|新的?", re.I
)
_SPEAKER = re.compile(r"\b(?:i|my|(?:the )?user(?:['\u2019]s)?)\b", re.I)
_FIGURE = re.compile(r"\W?\d[\d .,:/()-]*+\S*|[^\s@]+@\S+")


def holds_always(feedback: str) -> bool:
    return _ALWAYS.search(feedback) is not None


def is_rule(feedback: str) -> bool:
    """Whether a mark's note speaks of runs to come, and not only of the marked one."""
    sentences = re.split(r"(?<=[.!?;])\s+", feedback)
    return holds_always(feedback) or any(
        _RULE.search(sentence) and not _ABOUT_ONE_RUN.search(sentence) for sentence in sentences
    )


def subject_of(text: str) -> str | None:
    """What the note gives the one value of, such as "my address". `None` when in doubt."""
    if not (fact := _FACT.fullmatch(text)) or re.search(r"[.!?]\s|\s(?:and|but)\s", fact["value"]):
        return None
    subject = _SUBJECT_NOISE.sub("", _SPEAKER.sub("me", fact["subject"])).casefold()
    if fact["home"] or fact["work"]:
        return f"{subject}/{'home' if fact['home'] else 'work'}"
    if _ONE_AT_A_TIME.search(" ".join(fact["subject"].split()[-3:])):
        return subject
    if _ONE_PERSON.search(fact["subject"]) and fact["value"].istitle():  # not "is vegan"
        return f"{subject}/person"
    is_figure = " " in fact["subject"] and _FIGURE.fullmatch(fact["value"])
    return f"{subject}/figure" if is_figure else None
