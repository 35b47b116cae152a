from skill_eval.formats import comet, native, plugin_eval, skillci, skival, strays
from skill_eval.formats.base import Format

FORMATS: dict[str, Format] = {
    "plugin-eval": plugin_eval.find,
    "skillci": skillci.find,
    "skival": skival.find,
    "comet": comet.find,
    # After the others, since it takes any YAML or JSON in an evals folder that they leave.
    "skill": native.find,
    "stray": strays.find,
}
