"""The follow-up studies. Each folder is a record: params, scores, report and figures."""
