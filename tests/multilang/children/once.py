from pathlib import Path


def first_time():
    """True once in a working directory, however often the child is restarted."""
    was_done = Path("done").exists()
    Path("done").touch()
    return not was_done
