"""The wire formats: OpenAI's Chat Completions and Responses, and Anthropic's Messages.

Chat Completions is the common tongue. Options and token counts are kept in its words, and the
other two translate from and to them.
"""
