"""What every other part stands on: findings, files, text, git, processes, ports and GPUs."""
