"""Gather all the runs into the record, and write the summary, the report and the figures."""

import gc
from pathlib import Path

from diffusion.study import layout
from diffusion.study.gathering import gather_galleries, gather_record
from diffusion.study.jobs import ReportJob
from diffusion.study.launch import start
from diffusion.study.report.results import Results
from diffusion.study.report.writing import write_results


def main() -> None:
    gc.disable()  # The figures' many objects all live to the end, so there is nothing to collect.
    job = ReportJob.read()
    results = Results(gather_record(job))
    results.record.save(layout.RECORD)
    write_results(results, Path(), gather_galleries(job.study))


if __name__ == "__main__":
    start(main)
