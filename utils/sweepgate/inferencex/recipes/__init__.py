"""srt-slurm recipes: from a file and a point to the one variant that serves it, and to what that starts."""
