"""The comment that asks the author of a changed recipe to keep it in line with the engine's published ones."""

from sweepgate.config.policy import Policy
from sweepgate.config.tree import Tree
from sweepgate.github.codeowners import CodeOwners
from sweepgate.github.touched import TouchedConfig, engine_words
from sweepgate.render.tables import plain

# These keep the comment within GitHub's limit on its length.
_MOST_CONFIGS = 50
_LONGEST_KEY = 200


def recipe_reminder(policy: Policy, configs: list[TouchedConfig], default_branch: Tree) -> str | None:
    """The reminder as Markdown, or None if the policy knows no published recipes for these configs' engines."""
    links = _recipe_links(policy, configs)
    if not links:
        return None

    lines = [
        f"This changes a recipe. Please keep it in line with the engine's published recipes: {', '.join(links)}.",
        "",
    ]
    suites = _suite_lines(policy)
    if suites:
        lines.append("Add a label to run a suite as well:")
        lines.extend(suites)
        lines.append("")
    lines.append("Touched configs and their owners:")
    lines.extend(_owner_lines(configs, default_branch))
    return "\n".join(lines)


def _recipe_links(policy: Policy, configs: list[TouchedConfig]) -> list[str]:
    engines = engine_words(configs)
    links = []
    for engine, url in policy.recipes.items():
        if engine in engines:
            links.append(f"[{plain(engine)}](<{url}>)")
    return links


def _suite_lines(policy: Policy) -> list[str]:
    lines = []
    for name, suite in policy.suites.items():
        if suite.labels:
            labels = " or ".join(suite.labels)
            lines.append(f"- {plain(name)}: {plain(labels)}")
    return lines


def _owner_lines(configs: list[TouchedConfig], default_branch: Tree) -> list[str]:
    code_owners = CodeOwners.read(default_branch)
    lines = []
    for config in configs[:_MOST_CONFIGS]:
        key = plain(config.key[:_LONGEST_KEY])
        # CODEOWNERS knows the files by their place on the default branch, whichever layout the change has.
        paths = [default_branch.in_repository(path) for path in config.files]
        owners = " ".join(code_owners.owners_of(paths))
        lines.append(f"- {key}: {owners or 'no owner'}")

    left_out = len(configs) - _MOST_CONFIGS
    if left_out > 0:
        lines.append(f"- and {left_out} more")
    return lines
