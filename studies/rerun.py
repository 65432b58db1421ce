"""Rerun follow-up studies and replace their records: `python -m studies.rerun NAME...`."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from diffusion.core.errors import StudyError, one_line_errors
from diffusion.core.files import write_bytes
from diffusion.study import layout
from diffusion.study.gathering import gather_galleries
from diffusion.study.new_study import create_study
from diffusion.study.params import read_params
from diffusion.study.record import Record
from diffusion.study.report.results import Results
from diffusion.study.report.writing import write_results

ROOT = Path(__file__).parent.parent
_KEPT_PICTURES = "real", "samples", "by_class", "class_names"
"""The others are mostly noise, which would add megabytes to the repository for each study."""


def rerun(folder: Path, scratch: Path = ROOT / layout.SCRATCH) -> None:
    """Run it in a new study that shares `scratch`, and with that the store and the downloads."""
    describe = ["git", "describe", "--always", "--dirty", "--exclude=*"]
    commit = subprocess.run(describe, cwd=ROOT, capture_output=True, text=True).stdout.strip()
    scratch.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=scratch) as place:
        create_study(study := Path(place))
        shutil.copyfile(folder / layout.PARAMS, study / layout.PARAMS)
        # The store's keys follow the last record's sketches, so this shares the main study's runs.
        write_bytes(study / layout.RECORD, (ROOT / layout.RECORD).read_bytes())
        (study / layout.SCRATCH).symlink_to(scratch.resolve())
        if subprocess.run([sys.executable, "-m", "dvc", "repro"], cwd=study).returncode:
            raise StudyError(f"{folder.name} failed, and its record is as it was")
        keep_results(study, folder, commit or None)


def keep_results(study: Path, folder: Path, commit: str | None) -> None:
    record = Record.load(study / layout.RECORD).model_copy(update={"commit": commit})
    record.save(folder / layout.RECORD)
    galleries = {
        arm: {kind: images for kind, images in gallery.items() if kind in _KEPT_PICTURES}
        for arm, gallery in gather_galleries(read_params(folder / layout.PARAMS), study).items()
    }
    write_results(Results(record), folder, galleries)


if __name__ == "__main__":
    with one_line_errors():
        folders = [ROOT / "studies" / name for name in sys.argv[1:]]
        for unknown in (folder for folder in folders if not (folder / layout.PARAMS).exists()):
            raise StudyError(f"there is no studies/{unknown.name}/params.yaml")
        for folder in folders:
            rerun(folder)
