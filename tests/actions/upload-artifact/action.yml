name: upload stand-in
description: Keeps a folder under $STANDIN_ARTIFACTS.
inputs: { name: { required: true }, path: { required: true } }
runs:
  using: composite
  steps:
    - shell: bash
      env: { ARTIFACT: "${{ inputs.name }}", FOLDER: "${{ inputs.path }}" }
      run: test ! -e "$STANDIN_ARTIFACTS/$ARTIFACT" && cp -r "$FOLDER" "$STANDIN_ARTIFACTS/$ARTIFACT"
