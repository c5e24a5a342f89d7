"""Takes the package from the checkout above. A source archive has its own copy."""

from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class PackageAbove(BuildHookInterface):
    def initialize(self, version, build_data):
        if not Path(self.root, "ai_sdk").exists():
            build_data["force_include"][str(Path(self.root).parent / "ai_sdk")] = "ai_sdk"
