"""lm-eval's command line, for a task file that names none of lm-eval's own tasks.

At each start, lm-eval reads the files of all its tasks into an index. There are over ten thousand of them, and a
server would sit idle on its GPUs meanwhile.
"""

import runpy
from functools import partialmethod
from importlib import import_module


def main() -> None:
    # The class takes this option, but the command line has no flag for it.
    manager = import_module("lm_eval.tasks").TaskManager
    manager.__init__ = partialmethod(manager.__init__, include_defaults=False)
    runpy.run_module("lm_eval", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main()
