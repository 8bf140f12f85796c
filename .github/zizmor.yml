rules:
  unpinned-uses:
    config:
      policies:
        # GitHub's own actions are pinned to release tags. Their commits could not be verified against GitHub.
        actions/*: ref-pin
  self-repository:
    # `$/` would take the action from the pull request's commit. It must come from the default branch's checkout.
    disable: true
