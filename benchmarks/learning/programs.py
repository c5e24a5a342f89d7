"""The played teacher's programs: how often they are offered, right, and refused once spoilt."""

import ast
import json
import random
import sys
from collections import Counter
from datetime import UTC, datetime
from itertools import product

from ai_sdk import ConfigurationError
from ai_sdk.programs.sandbox import Finished, ProgramError, Sandbox
from ai_sdk.programs.signature import names_in, signature_of
from ai_sdk.testing import ScriptedModel
from benchmarks.office.applications import Office
from benchmarks.office.data import REWORDED, SYSTEM_PROMPT, legal, lines, tasks, taught
from benchmarks.office.teacher import BUILDER, learn, plain, tools_of, whole_office

DOMAINS = {domain for task in tasks() for domain in task.domains}
TOOLS = {legal(tool["name"]) for tool in lines("tools.jsonl")}
OPPOSITES = {ast.Lt: ast.GtE, ast.Gt: ast.LtE, ast.Eq: ast.NotEq, ast.In: ast.NotIn}
OPPOSITES |= {opposite: test for test, opposite in OPPOSITES.items()}


async def learnt(memory):
    """Return each kind's routine, with the id and the arguments of the run that taught it."""
    await learn(memory)
    kinds, found = {task.task: kind for kind, task in taught().items()}, {}
    for line in (await memory.aexport_episodes()).splitlines():
        if stored := json.loads(line).get("routine"):
            for run in stored["runs"].values():
                found[kinds[run["task"]]] = stored["source"], run["id"], run["arguments"]
    return found


def others(kind):
    return [task for task in tasks() if task.kind == kind and task.task != taught()[kind].task]


async def offers(memory):
    counts = {"as published": Counter(), "reworded": Counter()}
    for kind, (source, *_) in (await learnt(memory)).items():
        for task in others(kind):
            for wording, text in ("as published", task.task), ("reworded", REWORDED.get(task.id)):
                if text:
                    tools, model = tools_of(Office(task.domains)), ScriptedModel("No.")
                    builder = plain(BUILDER).with_model(model).with_tools(tools)
                    run = await builder.with_memory_manager(memory).build().aexecute(text)
                    await memory.aforget(run.id)
                    names = [spec.name for spec in model.requests[0].tools][len(tools) :]
                    own = signature_of(source).name
                    counts[wording].update(tasks=1, offered=own in names, first=[own] == names[:1])
    print(*(f"{wording}: {dict(count)}" for wording, count in counts.items()), sep="\n")


async def questions(memory):
    print(f"The agent's instructions: {SYSTEM_PROMPT}")
    for kind, (source, *_) in (await learnt(memory)).items():
        signature = signature_of(source)
        print(f"\n{signature.name}: {signature.description}")
        print(json.dumps(signature.parameters.model_json_schema()))
        print(*(f"{task.id} {json.dumps(task.task)}" for task in others(kind)), sep="\n")


def grade(source, arguments, task):
    """Run a program on a fresh office."""
    office, signature = Office(DOMAINS), signature_of(source)
    names = {legal(tool["name"]): tool["name"] for tool in office.tools}
    with Sandbox([tool.spec for tool in tools_of(office)], datetime.now(UTC)) as sandbox:
        try:
            step = sandbox.start(source, signature.name, arguments)
            while not isinstance(step, Finished):
                step = sandbox.resume(office.call(names[step.tool], step.arguments))
        except ProgramError:
            return task.grade(office.writes) | {"solved": False}
    return task.grade(office.writes)


async def measure(memory):
    """Standard input is a JSON object of each task's arguments."""
    arguments, agent = json.load(sys.stdin), whole_office(memory)
    right, faults = Counter(), {}
    for kind, (source, run, given) in (await learnt(memory)).items():
        grades = {task.id: grade(source, arguments[task.id], task) for task in others(kind)}
        solved = [task for task in others(kind) if grades[task.id]["solved"]]
        right.update(programs=1, always_right=len(solved) == len(grades), tasks=len(grades))
        right.update(solved=len(solved), harmful=sum(it["harmful"] for it in grades.values()))
        print(kind, "fails on", [id for id in grades if not grades[id]["solved"]], flush=True)
        for fault, spoilt in variants(source, taught()[kind]):
            is_visible = not grade(spoilt, given, taught()[kind])["solved"]
            if is_visible or any(
                not grade(spoilt, arguments[it.id], it)["solved"] for it in solved
            ):
                try:
                    await agent.ateach(spoilt, {run: given})
                    is_refused = False
                except ConfigurationError:
                    is_refused = True
                group = fault, "the taught run differs" if is_visible else "only other tasks do"
                faults.setdefault(group, []).append(is_refused)
    print(dict(right))
    for group, refused in sorted(faults.items()):
        print(*group, f"refused {sum(refused)} of {len(refused)}", sep="; ")


def variants(source, task):
    """Return the program with one fault at a time: up to two of each sort, at seeded places."""
    written = {legal(write["tool"]): write["arguments"] for write in task.wanted}
    fields = sorted({it.slice.value for it in ast.walk(ast.parse(source)) if _is_field(it)})
    tree, spoilt = ast.parse(source), []
    places = list(product(range(len(list(_nodes(tree)))), range(6)))  # no node has more variants
    nodes = list(_nodes(tree))
    for position, choice in random.Random(0).sample(places, len(places)):
        if fault := _spoil(nodes[position], choice, written, fields):
            if sum(fault == other for other, _ in spoilt) < 2:
                spoilt.append((fault, ast.unparse(tree)))
            nodes = list(_nodes(tree := ast.parse(source)))
    return spoilt


def _nodes(tree):
    """Those of the functions that call a tool, and not of the helpers that only read dates."""
    functions = (it for it in tree.body if isinstance(it, ast.FunctionDef))
    calling = (it for it in functions if it.name[0] != "_" or names_in(ast.unparse(it)) & TOOLS)
    return (node for function in calling for node in ast.walk(function))


def _is_field(node):
    is_constant = isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Constant)
    return is_constant and isinstance(node.slice.value, str) and isinstance(node.ctx, ast.Load)


def _spoil(node, choice, written, fields):
    match node, choice:
        case ast.Call(func=ast.Name(id=name), keywords=given), _ if name in written:
            if choice < len(given) and given[choice].arg in written[name]:
                given[choice].value = ast.Constant(written[name][given[choice].arg])
                return "hard-coded"
        case ast.Subscript(), 0 if _is_field(node) and len(fields) > 1:
            node.slice = ast.Constant(fields[fields.index(node.slice.value) - 1])
            return "wrong field"
        case ast.Compare(ops=[test]), 0 if type(test) in OPPOSITES:
            node.ops = [OPPOSITES[type(test)]()]
            return "inverted condition"
        case ast.comprehension(ifs=[_, *_]), 0:
            node.ifs = []
            return "missing filter"
        case ast.BoolOp(op=ast.And(), values=tests), _ if choice < len(tests):
            tests[choice] = ast.Constant(True)
            return "missing filter"
    return None
