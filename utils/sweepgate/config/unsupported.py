"""The scenarios that a config may have and that sweepgate does not run."""

from typing import Any

from sweepgate.base.findings import did_you_mean
from sweepgate.config.master import SCENARIOS, Config
from sweepgate.config.recipe_names import recipe_path

_VIDEO = "video-generation"


def unsupported_scenarios(written: Any) -> tuple[str, ...]:
    """Their names in a config as it is written."""
    scenarios = written.get("scenarios") if isinstance(written, dict) else None
    if not isinstance(scenarios, dict):
        return ()
    return tuple(name for name, items in scenarios.items() if _is_unsupported(name, items))


def unsupported_recipes(written: Any, config: Config) -> list[str]:
    """The recipe files that those scenarios name. Their entries are not validated, so any form may occur."""
    entries = []
    for scenario in unsupported_scenarios(written):
        for item in written["scenarios"][scenario]:
            if isinstance(item, dict) and isinstance(item.get("search-space"), list):
                entries += item["search-space"]

    paths = []
    for entry in entries:
        if isinstance(entry, dict) and isinstance(entry.get("srt-recipe"), str):
            file = entry["srt-recipe"].partition(":")[0]
            paths.append(recipe_path(file, config.srt_recipe_dir, multinode=config.multinode))
    return list(dict.fromkeys(paths))


def without_unknown_scenarios(written: Any) -> Any:
    """The config as `Config` can validate it. This is a copy, because an alias may share the mapping."""
    unknown = set(unsupported_scenarios(written)) - {_VIDEO}
    if not unknown:
        return written
    kept = {name: items for name, items in written["scenarios"].items() if name not in unknown}
    return written | {"scenarios": kept}


def _is_unsupported(name: str, items: Any) -> bool:
    """A new kind of scenario has the form of one, and a name unlike ours. Anything else is a mistake, and refused."""
    spelling = name.replace("_", "-")
    if spelling in SCENARIOS or not items or not isinstance(items, list):
        return False
    if spelling == _VIDEO:
        return True
    for item in items:
        if not isinstance(item, dict) or "search-space" not in item or "isl" in item:
            return False
    first_word = spelling.lower().partition("-")[0]
    starts_like_ours = any(scenario.startswith(f"{first_word}-") for scenario in SCENARIOS)
    return not starts_like_ours and not did_you_mean(spelling, SCENARIOS)
