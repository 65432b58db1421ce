"""The `export` command."""

from argparse import Namespace

from diffusion.cli.commands import prepare
from diffusion.core.files import require_new_folder
from diffusion.models import export_model, load_model
from diffusion.models.export import CLASSES_FILE


def run(arguments: Namespace) -> None:
    require_new_folder(arguments.out)
    prepare(arguments)
    export_model(load_model(arguments.checkpoint), arguments.out, arguments.label)
    print(f"Wrote {arguments.out}, for diffusers.DiffusionPipeline.from_pretrained.")
    if (arguments.out / CLASSES_FILE).exists():
        print(
            f"Its U-Net needs class_labels, which {CLASSES_FILE} lists and no stock pipeline "
            "passes. Call it in a loop of your own, or export one class with --class."
        )
