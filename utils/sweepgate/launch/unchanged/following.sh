# shellcheck shell=bash
# Put in front of holding.sh and of sides.sh.

# Shows a log as it grows, until the script ends. Slurm may lose track of an orphan, and then holds the node for a
# minute while that has the job's output open. Not every `tail` has these options.
_sg_follow() {
    tail --pid=$$ -s 0.1 -n +1 -F "$1" || tail -s 0.1 -n +1 -F "$1" || tail -n +1 -F "$1"
} 2>/dev/null
