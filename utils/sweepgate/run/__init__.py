"""The life of a job: drivers, back ends, schedulers and failure triage."""
