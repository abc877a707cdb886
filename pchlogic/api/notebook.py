"""`%load_ext pchlogic` gives the cell magic `%%pch`."""

from typing import Any

from pchlogic.api.objects import Model, Results, Theory
from pchlogic.errors import InputError
from pchlogic.kernel import budget
from pchlogic.questions.answers import Options
from pchlogic.views.terminal import printable


def load_ipython_extension(shell: Any) -> None:
    from IPython.core import magic_arguments
    from IPython.core.error import UsageError
    from IPython.display import display

    known: dict[str, Model] = {}

    parser = magic_arguments.MagicArgumentParser("%%pch")
    parser.add_argument("name", nargs="?")
    parser.add_argument("--after")
    parser.add_argument("--values", type=int)
    parser.add_argument("--timeout", type=float, default=Options.timeout)

    def pch(line: str, cell: str) -> Results | Theory:
        """%%pch [NAME] [--after NAME] [--values K] [--timeout SECONDS]

        Run the cell as a .pch file, which may name the models of earlier cells. NAME keeps its theory in
        a Python variable, and --after goes on from such a theory.
        """
        flags = parser.parse_args(line.split())
        start = (
            shell.user_ns.get(flags.after)
            if flags.after
            else Theory(models=known.values(), values=flags.values)
        )
        if not isinstance(start, Theory):
            raise UsageError(f"{flags.after} holds no theory")
        try:
            theory = start.extend(cell)
            known.update(theory.models)
            if flags.name:
                shell.user_ns[flags.name] = theory
            return theory.run(timeout=flags.timeout) or theory
        except InputError as error:
            raise UsageError(printable(str(error))) from None
        except budget.Interrupted as stop:
            display(stop.finished)
            raise

    shell.register_magic_function(pch, "cell")
