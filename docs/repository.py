"""An MkDocs hook: the README, the changelog and the data cards become pages, and links to them keep working."""

import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parent.parent
MOVED = {"index.md": "README.md", "changelog.md": "CHANGELOG.md", "LICENSE": "LICENSE"}


def on_files(files, config):
    cards = [
        path.relative_to(ROOT).as_posix() for glob in ("*.md", "*/*.csv") for path in ROOT.glob(f"datasets/{glob}")
    ]
    for address, source in (MOVED | {card: card for card in cards}).items():
        files.append(File.generated(config, address, abs_src_path=str(ROOT / source)))
    return files


def on_page_markdown(markdown, page, **_):
    if "/" in page.file.src_uri:
        return markdown.replace("](../docs/", "](../")
    markdown = re.sub(r"\]\((docs/|\.\./)", "](", markdown)
    for address, source in MOVED.items():
        markdown = markdown.replace(f"]({source}", f"]({address}")
    return markdown
