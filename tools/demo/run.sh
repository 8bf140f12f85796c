#!/usr/bin/env bash
# run.sh FOLDER
# What `make demo` does: it measures a recipe, changes one flag, measures again and compares.
# It works on a copy of project/ in a new folder under FOLDER, and fails unless the verdict names the slower first token.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
recipe=benchmarks/single_node/srt-slurm-recipes/smollm2.yaml

heading() { printf '\n# %s\n' "$*"; }
show() {
    echo "\$ $*"
    "$@"
}

mkdir -p "$1"
copy=$(mktemp -d "$1/XXXX")
cp -R "$here/project/." "$copy"
cd "$copy"
# Under a git hook, these would lead git to the checkout and not to the copy.
# shellcheck disable=SC2046
unset $(git rev-parse --local-env-vars)
git init --quiet --initial-branch main
git add --all --force
git -c user.name=Demo -c user.email=demo@example.org -c commit.gpgsign=false -c core.hooksPath=/dev/null \
    commit --quiet --message "Serve SmolLM2"

heading "1. Measure the recipe as it is."
show sweepgate run smollm2 --output runs/before

heading "2. Let a batch hold only 2 tokens, so that a prompt of 32 takes 16 steps and not one."
changed=$(sed 's/cb-max-batch-tokens: 512/cb-max-batch-tokens: 2/' "$recipe")
echo "$changed" >"$recipe"
echo '$ git diff'
git --no-pager diff --no-ext-diff

heading "3. Measure it again."
show sweepgate run smollm2 --output runs/after

heading "4. Compare the two."
sides=(--base runs/before --head runs/after)
# `compare` exits with 1 for a verdict of `worse`, which is how it stops a pull request. Here we expect that.
show sweepgate compare "${sides[@]}" 2>&1 || [[ $? == 1 ]]
comparison=$(sweepgate compare "${sides[@]}" --format json 2>/dev/null) || [[ $? == 1 ]]

heading "5. Draw them."
echo '$ sweepgate report runs/after --base runs/before'
report=$(sweepgate report runs/after --base runs/before)
echo "$report"

echo
python3 "$here/expect.py" <<<"$comparison"
echo "Open $PWD/$report in a browser."
