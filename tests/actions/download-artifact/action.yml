name: download stand-in
description: Copies artifacts out of $STANDIN_ARTIFACTS. As in the real action, a lone one gets no folder of its own.
inputs: { name: { default: "" }, pattern: { default: "" }, path: { default: "." } }
runs:
  using: composite
  steps:
    - shell: bash
      env: { WANTED: "${{ inputs.name || inputs.pattern }}", FOLDER: "${{ inputs.path }}" }
      run: |
        mkdir -p "$FOLDER"
        mapfile -t found < <(compgen -G "$STANDIN_ARTIFACTS/$WANTED")
        if ((${#found[@]} == 1)); then found=("${found[0]}/."); fi
        if ((${#found[@]})); then cp -r "${found[@]}" "$FOLDER"; fi
