"""The commands that write a report: `compare`, and `report`."""

from argparse import Namespace
from pathlib import Path

from diffusion.cli.commands import prepare, value_range
from diffusion.core.files import require_new_folder
from diffusion.core.hardware import choose_hardware
from diffusion.metrics import check_judge
from diffusion.settings import DataSettings, FeatureSettings, validated
from diffusion.sources import Images, load_dataset
from diffusion.study import layout
from diffusion.study.gathering import gather_galleries
from diffusion.study.outside import score_sets, sets_of
from diffusion.study.params import parse_yaml
from diffusion.study.record import OutsideSamples, Record
from diffusion.study.report.results import Results
from diffusion.study.report.writing import write_results

_Scored = tuple[Record, dict[str, dict[str, Images]]]


def run(arguments: Namespace) -> None:
    require_new_folder(arguments.out)
    prepare(arguments)
    if arguments.command == "compare":
        record, galleries = _compared(arguments)
    else:
        record, galleries = _recorded(arguments.study)
    record.save(arguments.out / layout.RECORD)
    write_results(Results(record), arguments.out, galleries, arguments.pdf)


def _recorded(folder: Path) -> _Scored:
    record = Record.load(folder / layout.RECORD)
    try:
        return record, gather_galleries(record.study, folder) if record.study else {}
    except FileNotFoundError:
        return record, {}


def _compared(arguments: Namespace) -> _Scored:
    sets, given = sets_of(arguments.arms), vars(arguments)
    source = {key: given[key] for key in ("size", "channels")} | {"path": str(arguments.real)}
    source |= {"name": "folder", "splits": parse_yaml(arguments.splits, "--splits")}
    chosen = {"judges": [parse_yaml(judge, "--judge") for judge in arguments.judge]}
    features = validated(FeatureSettings, chosen if arguments.judge else {})
    for judge in features.judges:
        check_judge(judge)
    settings = validated(OutsideSamples, {key: given[key] for key in OutsideSamples.model_fields})
    hardware = choose_hardware(arguments.device.lower())
    ends = value_range(arguments)
    dataset = load_dataset(validated(DataSettings, source), layout.downloads())
    return score_sets(sets, dataset, features, settings, hardware, ends)
