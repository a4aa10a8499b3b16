"""Hatchling's build hook: an editable install's .pth file holds only ASCII.

Hatchling writes the checkout's path in UTF-8, but Python 3.11 reads .pth files in the locale's encoding.
Under GBK, an interpreter whose checkout has a Chinese path then fails to start.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class EditablePathHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict) -> None:
        if version == "editable":
            self.temporary_directory = TemporaryDirectory()
            path = Path(self.temporary_directory.name, "_bplab.pth")
            # Editors and type checkers follow a plain path, but do not execute an import line.
            line = self.root if self.root.isascii() else f"import sys; sys.path.append({self.root!a})"
            path.write_text(f"{line}\n", encoding="ascii")
            build_data["force_include_editable"] = {str(path): path.name}
