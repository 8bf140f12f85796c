# shellcheck shell=bash disable=SC2154 # holding.py puts the `_sg_` settings in front
# Appended to the library, in the copy of the checkout that a hosted script runs from. The script does its own set-up
# and starts its server. Where it would measure, it is held until sweepgate ends it.

# sweepgate samples the power itself.
start_gpu_monitor() { :; }
stop_gpu_monitor() { :; }

# Runs one of the library's own waits. From now on the server's log is shown, for triage and for the watch on hangs.
_sg_wait() {
    { set +x; } 2>/dev/null
    local original=$1 words=() log='' pid='' quiet_log=$_sg_held_file.quiet
    shift
    if [[ ${_sg_is_waiting:-} ]]; then
        "$original" "$@" # one wait calls the other
        return
    fi
    while (($#)); do
        case $1 in
        --server-log | --log) log=$2 words+=("$1" "$quiet_log") && shift ;; # the library would show it a second time
        --server-pid | --pid) pid=$2 words+=("$1" "$2") && shift ;;
        *) words+=("$1") ;;
        esac
        shift
    done
    : >"$quiet_log"
    _sg_pids+=("$pid")
    if [[ ${_sg_followed_pids:-} == *" $pid "* ]]; then log=; fi # a side process has a log of its own
    if [[ $log ]]; then (_sg_follow "$log" &); fi
    (_sg_is_waiting=1 "$original" "${words[@]}") || _sg_exit_with "$pid"
}

# Ends the script as its server has ended, once that server's last words have been shown.
_sg_exit_with() {
    local code=1
    : >"$_sg_held_file.ending"
    # The script's clean-up would give each process up to a minute. sweepgate ends them all, once it knows.
    # shellcheck disable=SC2329,SC2317 # the script's trap calls it
    stop_background_process_tree() { :; }
    if ! kill -0 "$1" 2>/dev/null; then wait "$1" 2>/dev/null && code=0 || code=$?; fi
    sleep 0.3
    exit "$code"
}

_sg_hold() {
    { set +x; } 2>/dev/null
    local pid name
    # The harness would see only what is exported. The library reads the others either way.
    for name in MODEL MODEL_NAME "${!EVAL_@}" REPLAY_CMD AIPERF_FAILED_REQUEST_THRESHOLD "${!AIPERF_@}"; do
        if [[ $name != AIPERF_* || $name == *_THRESHOLD || $(declare -p "$name") =~ ^declare\ -[a-zA-Z]*x ]]; then
            printf '%s\0' "$name=${!name:-}"
        fi
    done >"$_sg_held_file.variables"
    printf '%s\0' "$@" >"$_sg_held_file.new"
    mv "$_sg_held_file.new" "$_sg_held_file"
    while true; do
        for pid in "${_sg_pids[@]}"; do kill -0 "$pid" 2>/dev/null || _sg_exit_with "$pid"; done
        # With one server there is no need to poll, which would start a process beside it many times a second.
        if ((${#_sg_pids[@]} == 1)); then wait "$pid" 2>/dev/null || true; fi
        if kill -0 "$pid" 2>/dev/null; then sleep 0.5; fi
    done
}

# sweepgate brings its own harness. But the library may install another program on the way, which the script runs.
_sg_install_if_needed() {
    local tool
    while read -r -d ' ' tool; do
        if [[ $tool ]] && ! command -v "$tool" >/dev/null; then _sg_lacks_tool=1; fi
    done <<<"$_sg_tools "
    if [[ ${_sg_lacks_tool:-} ]]; then "$@"; fi
}

# The library's function must still name the traces, but sweepgate has fetched them already.
_sg_without_download() {
    # shellcheck disable=SC2329,SC2317 # the library may call it
    hf() { :; }
    AIPERF_HF_CLI=$(type -P true) "$@" # by its path, because the install checks that it is there
    unset -f hf
}

# Has the library's function $1 run through $2, which gets the name of the original and its arguments.
_sg_wrap() {
    local text
    if text=$(declare -f "$1") && [[ $text != *"$2"* ]]; then
        eval "_sg_original_$text"
        eval "$1() { $2 _sg_original_$1 \"\$@\"; }"
    fi
}

_sg_wrap wait_for_server_ready _sg_wait
_sg_wrap wait_for_ready _sg_wait
if [[ $_sg_skips_install ]]; then _sg_wrap install_agentic_deps _sg_install_if_needed; fi
if [[ $_sg_skips_traces ]]; then _sg_wrap resolve_trace_source _sg_without_download; fi
run_benchmark_serving() { :; }
eval "$_sg_held_function() { _sg_hold $_sg_held_function \"\$@\"; }"
