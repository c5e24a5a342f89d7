"""Ask about an image or a PDF, on a model that takes them: python examples/images.py FILE"""

import os
import sys

from ai_sdk import Attachment, ReactAgentBuilder

MODEL = os.environ.get("OPENAI_MODEL", "openai/gpt-6.2-sol")

agent = ReactAgentBuilder("reader").with_model(MODEL).build()
execution = agent.execute("What does this show?", attachments=[Attachment.from_path(sys.argv[1])])
print(execution.status, execution.final_output)
