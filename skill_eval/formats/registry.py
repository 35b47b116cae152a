from skill_eval.formats import comet, native, plugin_eval, skillci, skival
from skill_eval.formats.base import Format

FORMATS: dict[str, Format] = {
    "plugin-eval": plugin_eval.find,
    "skillci": skillci.find,
    "skival": skival.find,
    "comet": comet.find,
    # Last, since it takes any YAML or JSON in an evals folder that the others leave.
    "skill": native.find,
}
