from ai_sdk.toolkits.knowledge.documents import Passage, check_size, read_passages

__all__ = ["Passage", "check_size", "read_passages"]
