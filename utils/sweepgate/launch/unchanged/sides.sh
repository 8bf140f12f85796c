# shellcheck shell=bash disable=SC2154 # holding.py sets `_sg_held_file`
# Sourced ahead of a hosted script that has side processes. sides.py has turned each `COMMAND > LOG &` of theirs into
#
#   _sg_next_job LOG NAME...; { { COMMAND > LOG; } > >(_sg_label) 2>&1 & _sg_watch; } & _sg_job_started
#
# So the script's `$!` is a watcher that lives as long as the process does. base/sides.py describes the frames.

# Docker and srun carry two streams in pieces of any size, which would mix frames up. 97 gets past any redirection.
exec 2>&1 97>&1
declare -A _sg_runs_of_line
_sg_followed_pids=' '

# Chooses the name of the job that the calling line is about to start. After the last name, that one is used again.
_sg_next_job() {
    { local - && set +x; } 2>/dev/null
    local line=${BASH_SOURCE[1]}:${BASH_LINENO[0]} run
    _sg_side_log=$1
    shift
    run=$((${_sg_runs_of_line[$line]:-0} + 1))
    _sg_runs_of_line[$line]=$run
    if ((run > $#)); then run=$#; fi
    _sg_side=${!run%\?} _sg_may_finish=
    if [[ ${!run} == *\? ]]; then _sg_may_finish=1; fi
}

_sg_job_started() {
    if [[ $_sg_side && $_sg_side_log ]]; then _sg_followed_pids+="$! "; fi
} 2>/dev/null

_sg_label() {
    { set +x; } 2>/dev/null
    local label=$'\036'"sweepgate-side $_sg_side" line
    if [[ -z $_sg_side ]]; then exec cat; fi
    # bash reads a pipe byte by byte, which is slow for a router that logs every request. Not every grep can do this.
    LC_ALL=C grep -aH --line-buffered --label="$label" '' >&97 2>/dev/null && return
    while IFS= read -r line; do printf '%s:%s\n' "$label" "$line" >&97; done
}

_sg_watch() {
    { set +ex; } 2>/dev/null
    local pid=$! code
    # Whoever ends the watcher means to end the process.
    trap '{ kill "$pid"; wait "$pid"; } 2>/dev/null; exit' TERM HUP
    if [[ $_sg_side && $_sg_side_log && $_sg_side_log != /dev/* ]]; then
        (_sg_follow "$_sg_side_log" | _sg_label &)
    fi
    wait "$pid" 2>/dev/null
    code=$?
    trap '' TERM HUP
    # Once the server is gone, the script's own clean-up may well end the others.
    if [[ -z $_sg_side || -e $_sg_held_file.ending || ($code == 0 && $_sg_may_finish) ]]; then exit "$code"; fi
    sleep 0.3 # for its last words
    printf '\036sweepgate-exit %s:%d\n' "$_sg_side" "$code" >&97
    exit "$code"
}
