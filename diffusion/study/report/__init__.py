"""From a study's record to its verdict, summary, report and figures. Nothing here runs a model."""
