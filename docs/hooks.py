"""MkDocs hooks that let one set of pages serve both a git host and the site.

A page may link to a file outside docs/, such as a test. The site gets a plain-text copy of that
file. If there is no such file, the link is left for MkDocs to refuse.
"""

import re
from pathlib import Path

from mkdocs.structure.files import File, InclusionLevel

_LINK_OUTSIDE = re.compile(r"(?<=\]\()\.\./([^)#]+)(?=\))")


def on_files(files, config):
    root = Path(config.docs_dir).parent
    pages = files.documentation_pages()
    for path in {path for page in pages for path in _LINK_OUTSIDE.findall(page.content_string)}:
        if (root / path).is_file():
            content, included = (root / path).read_bytes(), InclusionLevel.INCLUDED
            files.append(File.generated(config, _copy(path), content=content, inclusion=included))
    return files


def on_page_markdown(markdown, files, **_):
    def to_copy(link):
        return _copy(link[1]) if files.get_file_from_path(_copy(link[1])) else link[0]

    # A git host nests a list under "1." at three spaces, and Python-Markdown at four.
    markdown = re.sub(r"^   (?=- )", "    ", markdown, flags=re.M)
    return _LINK_OUTSIDE.sub(to_copy, markdown)


def _copy(path):
    return f"source/{path.removeprefix('.')}.txt"
