"""Tells whether a note on a run states a rule, where whoever wrote it did not give its `reach`."""

import re

# A clause that opens so is an order. "It never sent the email" only describes one run.
_ALWAYS = re.compile(
    r"""(?:^|[.;:,!-]\s*|\b(?:please|must|should|we|and|but|to)\s+)(?:always|never)\s(?!\w+ed\b)
    |\b(?:from\ now\ on|going\ forward|in\ (?:the\ )?future|as\ a\ rule|at\ all\ times
        |immer|niemals|ab\ sofort|künftig|toujours|désormais|siempre|a\ partir\ de\ ahora|sempre
        |d'ora\ in\ poi|altijd|voortaan|zawsze|alltid|daima|her\ zaman|selalu|luôn
        |всегда|впредь|завжди|πάντα|دائما|תמיד|항상|앞으로)\b
    |(?:^|[.;:,!]\s*)(?:nie|ne\ (?:\w+\ )?jamais|jamais|nunca|nooit|nigdy|никогда)\b
    |总是|總是|始终|一律|永远|务必|以后|以後|今后|必ず|常に|今後|いつも|हमेशा|เสมอ""",
    re.I | re.X,
)
_RULE = re.compile(
    r"""\b(?:must|should|shall|do\ not|don['\u2019]t|only|whenever|prefers?|policy|rule
        |muss|müssen|soll(?:en|te)?|darf|dürfen|doi(?:t|vent)|faut|deben?|devem?|devono|moet(?:en)?
        |долж\w+|нужно|нельзя)\b|必须|必須|应该|不要|不得|べき|ください|해야""",
    re.I | re.X,
)
_ABOUT_ONE_RUN = re.compile(
    r"^(?:it|that|this|these|those)\b|\b(?:should(?:n't|\ not)?\ have|was|were|did(?:n't)?"
    r"|the\ (?:answer|result|total))\b",
    re.I | re.X,
)


def holds_always(feedback: str) -> bool:
    return _ALWAYS.search(feedback) is not None


def is_rule(feedback: str) -> bool:
    """Whether a mark's note speaks of runs to come, and not only of the marked one."""
    sentences = re.split(r"(?<=[.!?;])\s+", feedback)
    return holds_always(feedback) or any(
        _RULE.search(sentence) and not _ABOUT_ONE_RUN.search(sentence) for sentence in sentences
    )
