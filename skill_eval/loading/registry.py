from skill_eval.formats import comet, plugin_eval, skillci, skival
from skill_eval.loading import native, unrecognized
from skill_eval.loading.format import Format

FORMATS: dict[str, Format] = {
    "plugin-eval": plugin_eval.find,
    "skillci": skillci.find,
    "skival": skival.find,
    "comet": comet.find,
    # After the others, since it takes any YAML or JSON in an evals folder that they leave.
    "skill": native.find,
    "stray": unrecognized.find,
}
