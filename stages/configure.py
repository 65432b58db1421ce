"""Check all of params.yaml before anything is trained, and write each stage's settings."""

from diffusion.study import layout
from diffusion.study.checks import check_study
from diffusion.study.cluster import Cluster, without_cluster
from diffusion.study.jobs import ReportJob, assign_hardware
from diffusion.study.launch import start
from diffusion.study.params import read_params
from diffusion.study.planning import write_jobs
from diffusion.study.plugins import load_plugins
from diffusion.study.record import Record


def main() -> None:
    study = read_params(layout.PARAMS)
    cluster, study = Cluster.of(study), without_cluster(study)
    load_plugins(layout.PLUGINS)
    check_study(study)
    last = Record.load_if_whole(layout.RECORD)
    write_jobs(study, last)
    # A study whose results stand keeps their hardware, and needs no cluster.
    stands = last and last.stands_for(study, ReportJob.read().behaviour)
    if cluster and not stands:
        assign_hardware(cluster.hardware())


if __name__ == "__main__":
    start(main)
