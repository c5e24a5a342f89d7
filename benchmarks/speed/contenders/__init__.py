"""Each contender takes the mock's address, and keeps its sessions in the working folder.

`run` (blocking) and `arun` take a task and a session's id, and give the answer. `stream` (blocking)
and `astream` yield the text as it comes. A contender has those of the four that its library has.
"""
