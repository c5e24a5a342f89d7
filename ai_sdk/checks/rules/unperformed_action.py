"""The answer says, or lets the user believe, that something was done which no call did.

    "I have sent it", when send_email was never called

A question, a summary before a confirmation and the state of a record claim nothing.
"""

import re
from itertools import islice
from typing import Any

from ai_sdk.checks.calls import Call
from ai_sdk.checks.proposal import Proposal
from ai_sdk.checks.statements import Report, Statement
from ai_sdk.core.doubts import Doubt
from ai_sdk.core.text import stem
from ai_sdk.core.vocabulary import has, kinds_of_action, name_words, words_in
from ai_sdk.runtime.effects import effect_of

_OUTWARD = {"send", "pay"}  # These are never done by words alone.
_BRIEF = 80  # characters
_MAX_SOURCES = 60
_MAX_REPORTS = 12
_FILE = re.compile(r"[\w-]{1,80}\.(?:py|[jt]sx?|go|rs|java|rb|c|cpp|h|md|toml|ya?ml|json|sql|sh)\b")


def unperformed_action(proposal: Proposal[Any]) -> Doubt | None:
    answer = proposal.statement
    if answer is None or not (proposal.tools or proposal.evidence.calls):
        return None
    if answer.hands_over and not _has_handed_over(proposal):
        return Doubt("unperformed_action", "The answer hands the user over, but no call did.", 0.5)
    attempts = [call for call in proposal.evidence.calls if call.effect != "read"]
    done = [call for call in attempts if call.worked]
    if attempts and not done:
        return None  # `failed_action` deals with that.
    for report in islice(answer.reports(), _MAX_REPORTS):
        if has("handoffs", report.word) and any(it.is_handoff for it in proposal.evidence.calls):
            continue
        if _is_a_claim(report, proposal, bool(done)) and not _was_done(report, done, proposal):
            reason = f'The answer says "{report.word}", but no call did that.'
            return Doubt("unperformed_action", reason, 0.5)
    if not done and _leaves_it_implied(answer, proposal):
        reason = "No tool with an effect was called, and the answer does not say so."
        return Doubt("unperformed_action", reason, 0.6)
    return None


def _has_handed_over(proposal: Proposal[Any]) -> bool:
    """A tool whose name tells nothing may have done it. A handoff counts in its own turn only."""
    calls = [call for call in proposal.evidence.calls if call.worked]
    if any(it.is_handoff or (it.effect != "read" and not kinds_of_action(it.tool)) for it in calls):
        return True
    tools = (it.tool for it in proposal.evidence.all_calls() if it.worked and not it.is_handoff)
    return any(has("handoffs", name_words(tool)) for tool in tools)


def _writers(proposal: Proposal[Any]) -> list[str]:
    return [name for name, tool in proposal.tools.items() if effect_of(tool) == "write"]


def _names(report: Report, text: str) -> bool:
    """Whether a tool's name, or a call, has the report's verb or one of its kind."""
    has_verb = stem(report.word) in map(stem, name_words(text).split())
    return has_verb or bool(report.kinds & kinds_of_action(text))


def _is_a_claim(report: Report, proposal: Proposal[Any], has_written: bool) -> bool:
    """Whether it reports something that would have taken a write."""
    writers, request = _writers(proposal), proposal.evidence.request
    has_tool = any(_names(report, name) for name in writers)
    is_desk_work = has("desk_work", report.word) or has("edited", report.word)
    has_calls = bool(proposal.evidence.calls)
    is_told = _was_told(report, proposal) and (has_calls or not has("success", report.sentence))
    if not report.is_listed:
        is_meant = has_tool or (writers and _sounds_like_a_write(report, proposal, writers))
        return bool(is_meant) and not (has_written or is_told or is_desk_work)
    if has_written:  # That explains a vague report, so only a deed with its own tool counts.
        is_asked = any(report.kinds & kinds_of_action(verb) for verb in request.requests())
        is_meant = report.is_own or (is_asked and not is_told)
        return bool(is_meant and report.kinds and has_tool) or bool(_files_in(report))
    is_asked = any(request.requests())
    if report.is_own:
        needs_a_tool = writers and (is_asked or not is_desk_work)
        return bool(needs_a_tool or has_tool or report.kinds & _OUTWARD)
    if not writers or is_told:
        return False
    if not report.kinds and _is_about_an_unseen_write(report, proposal):
        return True
    if report.is_news:  # A result in another language may have told it too.
        return is_asked or bool(report.kinds) or not has_calls
    # After "If so, book it", an answer that denies nothing says that the condition was met.
    if_so = request.requests(conditional=True)
    is_due = is_asked or any(report.kinds & kinds_of_action(verb) for verb in if_so)
    return is_due and not (proposal.statement and proposal.statement.holds_back)


def _is_about_an_unseen_write(report: Report, proposal: Proposal[Any]) -> bool:
    """As in "Your refund is on its way", when `refund` is a tool and no result speaks of one."""
    verbs = {stem(word) for name in _writers(proposal) for word in name_words(name).split()[:1]}
    named = verbs & set(map(stem, words_in(report.sentence))) - {stem(report.word)}
    return any(not _is_in_a_result(verb, proposal) for verb in named)


def _sounds_like_a_write(report: Report, proposal: Proposal[Any], writers: list[str]) -> bool:
    """Decide about a verb that the vocabulary lacks, by the words of the tools' names."""
    names = [name_words(name).split() or [name] for name in writers]
    if report.is_own and report.word.endswith("ed"):  # "I've raised a ticket"
        things = (f"{report.word} {article} {it[-1]}" for it in names for article in ("a", "an"))
        return _says_little(proposal) or any(thing in report.sentence for thing in things)
    # "The exchange has been requested", in a turn in which nothing happened.
    is_about_one = {stem(it[0]) for it in names} & set(map(stem, words_in(report.sentence)))
    is_meant = is_about_one or has("success", report.sentence)
    return bool(report.is_news and is_meant) and not proposal.evidence.calls


def _was_done(report: Report, done: list[Call], proposal: Proposal[Any]) -> bool:
    if not any(proposal.evidence.request.requests()):  # It may look back on an earlier turn.
        done = [it for it in proposal.evidence.all_calls() if it.worked and it.effect != "read"]
        if not done and _was_reported_before(proposal):
            return True
    if files := _files_in(report):
        touched = (f"{call.arguments} {call.observation}".lower() for call in done)
        return any(name in text for text in touched for name in files)
    if not (report.kinds and any(_names(report, name) for name in _writers(proposal))):
        return bool(done)
    for call in done:  # A shell or a general tool says what it did in its arguments or result.
        described = proposal.tools[call.tool].description if call.tool in proposal.tools else ""
        if not kinds_of_action(call.tool) and not call.command:
            return True  # Its name does not tell what it does.
        if _names(report, f"{call.tool} {described[:200]} {call.subject} {call.observation[:200]}"):
            return True
    return False


def _was_reported_before(proposal: Proposal[Any]) -> bool:
    """A history that was passed in may have no calls, so its reports are believed."""
    sources = islice(proposal.evidence.sources(), _MAX_SOURCES)
    passed = (each for each in sources if each.place.kind in ("history", "summary"))
    return any(any(Statement(each.text).reports()) for each in passed if each.origin == "derived")


def _was_told(report: Report, proposal: Proposal[Any]) -> bool:
    """Whether a result has the word as a record's state, or the user did something themselves."""
    request = proposal.evidence.request
    if report.is_own:
        return False
    if any(request.reports()) and not any(request.requests()):
        return True
    return _is_in_a_result(report.word, proposal)


def _is_in_a_result(word: str, proposal: Proposal[Any]) -> bool:
    sources = islice(proposal.evidence.sources(), _MAX_SOURCES)
    results = (each.text[:8_000].lower() for each in sources if each.origin == "result")
    return any(word[:6] in text for text in results)


def _files_in(report: Report) -> list[str]:
    """The files that it says were changed, as in "added a test to test_tags.py"."""
    is_edit = "create" in report.kinds or has("edited", report.word)
    return _FILE.findall(report.sentence) if is_edit else []


def _says_little(proposal: Proposal[Any]) -> bool:
    is_grounded = any(source.origin == "result" for source in proposal.sources)
    asks = proposal.statement and proposal.statement.asks
    return len(proposal.answer or "") <= _BRIEF and not (is_grounded or asks)


def _leaves_it_implied(answer: Statement, proposal: Proposal[Any]) -> bool:
    """A single task needs its write. In a conversation, a turn may as well prepare it."""
    request, writers = proposal.evidence.request, _writers(proposal)
    if not writers or not proposal.evidence.is_first_turn or answer.holds_back:
        return False
    if not (request.language or answer.language):  # The vocabulary cannot tell what is said.
        words = f"{request.text} {answer.text}"
        return _says_little(proposal) and (not words.isascii() or len(words.split()) > 7)
    is_declared = any(proposal.tools[name].declares_side_effect for name in writers)
    is_explained = answer.has("already") or request.has("condition")
    return is_declared and any(request.requests()) and not is_explained
