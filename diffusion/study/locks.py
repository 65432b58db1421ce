"""Set aside a dvc.lock that was cut short, as by Ctrl-C while DVC wrote it.

DVC then runs every stage again, and each finds its finished work in the store.
"""

from pathlib import Path

from dvc.dvcfile import Lockfile
from dvc.exceptions import DvcException
from dvc.repo import Repo


def set_aside_damaged_lock(folder: Path) -> bool:
    lock = folder / "dvc.lock"
    with Repo(str(folder)) as repo:
        try:
            Lockfile(repo, str(lock)).load()
        except DvcException:
            lock.replace(folder / "dvc.lock.damaged")
            return True
    return False


if __name__ == "__main__" and set_aside_damaged_lock(Path.cwd()):
    print("dvc.lock was damaged, and is now dvc.lock.damaged. No finished run is lost.")
