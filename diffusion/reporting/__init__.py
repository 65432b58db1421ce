"""From each run's scores to the study's verdict, summary and report."""
