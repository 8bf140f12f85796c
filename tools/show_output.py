"""Fill in what the commands of the docs print: `python tools/show_output.py [PAGE ...]`."""

import sys
from pathlib import Path

from shown_output.pages import all_pages, with_output


def main() -> None:
    pages = [Path(name).resolve() for name in sys.argv[1:]] or all_pages()
    for page in pages:
        page.write_text(with_output(page))


if __name__ == "__main__":
    main()
