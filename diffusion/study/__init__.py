"""The study: arms, their runs under each seed, and the report. The library never imports it."""
