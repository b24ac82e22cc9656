"""Runs a command that ends when its parent does, even by SIGKILL: the parent holds our standard input."""

import os
import threading


def _exit_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    from likewise_cli.main import main

    main()
